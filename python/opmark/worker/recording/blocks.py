"""`with opmark.record(...)`. Under `opmark record`, the blocks decide what is recorded."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Callable

from .output import Output, say

if TYPE_CHECKING:
    from .tally import Recording

# Set by the command. It is called as each block starts, and gives the command's recording.
join_command: Callable[[], Recording] | None = None


def _save(recording: Recording, output: Output, unfinished: str | None) -> None:
    contents = recording.contents()
    if not contents.total_ns:
        say(f"the block called no PyTorch operator, so {output.name} was not written")
    elif unfinished:
        say(output.write(contents, unfinished))
    else:
        output.write(contents, None)


@contextlib.contextmanager
def record(
    path: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> Iterator[None]:
    output = None if path is None and join_command else Output(path or "model.yaml")
    if output and not (overwrite or output.is_free() or output.holds_recording()):
        raise FileExistsError(
            f"{output.name} exists and is no recording; pass overwrite=True to replace it"
        )
    try:
        from .observer import observing
        from .tally import Recording
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"opmark.record needs PyTorch: `pip install {error.name}`", name=error.name
        ) from None
    own, pid, unfinished = Recording("A block"), os.getpid(), None
    try:
        with observing(*([own] if output else []), *([join_command()] if join_command else [])):
            yield
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            unfinished = f"the block ended early, with {type(error).__name__}"
        raise
    finally:
        if output and os.getpid() == pid:
            _save(own, output, unfinished)
