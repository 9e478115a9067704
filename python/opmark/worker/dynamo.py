"""Keeps torch.compile at its best, for whichever backend uses it.

Dynamo, its front end, keeps 8 versions of a function and then runs it eagerly, with no error. It
also learns from one case's shapes how to compile the next. Nothing here imports PyTorch.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from types import ModuleType

from .import_hook import after_import

_CONFIG = "torch._dynamo.config"


def _lift_limits(config: ModuleType) -> None:
    """By their old names, which every PyTorch 2 knows."""
    for name in ("cache_size_limit", "accumulated_cache_size_limit"):
        if hasattr(config, name):
            setattr(config, name, sys.maxsize)


def _share_sleef(_: ModuleType) -> None:
    """Inductor's vector code calls SLEEF, and expects PyTorch to export it. conda's PyTorch links
    it as a separate library. Inductor's trial of vector code then fails to load, in a process of
    its own, and it quietly generates scalar code."""
    library = os.path.join(sys.prefix, "lib", "libsleef.so")
    if os.path.exists(library):
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {library}".strip()


@functools.cache  # a fork inherits the hook
def adjust_on_import() -> None:
    """A plug-in may import PyTorch as late as in a call, and no variable sets these limits."""
    after_import(_CONFIG, _lift_limits)
    after_import("torch._inductor.cpu_vec_isa", _share_sleef)


def forget() -> None:
    """Drops what was compiled, so that a case's code and time do not depend on earlier cases."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
