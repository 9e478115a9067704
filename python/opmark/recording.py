"""Records the calls that a PyTorch model makes, as a suite for `opmark run`."""

import importlib
import os
import sys
from contextlib import AbstractContextManager

# The command has its own copy of the recorder, and a script that it runs must use that one.
_UNDER_COMMAND = "opmark_worker.recording.blocks"


def record(
    path: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> AbstractContextManager[None]:
    """Records every PyTorch operator that is called within a `with` block.

    The file is `model.yaml` by default. It replaces an earlier recording, but any other file only
    with `overwrite`. Under `opmark record`, only the blocks count, and `path` may be left out.
    """
    blocks = sys.modules.get(_UNDER_COMMAND) or importlib.import_module(
        ".worker.recording.blocks", __package__
    )
    block: AbstractContextManager[None] = blocks.record(path, overwrite=overwrite)
    return block
