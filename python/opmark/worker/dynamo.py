"""Keeps torch.compile compiling, for whichever backend uses it.

Dynamo, its front end, keeps 8 versions of a function and then runs it eagerly, with no error. It
also learns from one case's shapes how to compile the next. Nothing here imports PyTorch.
"""

from __future__ import annotations

import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType

_CONFIG = "torch._dynamo.config"


def _lift_limits(config: ModuleType) -> None:
    """By their old names, which every PyTorch 2 knows."""
    for name in ("cache_size_limit", "accumulated_cache_size_limit"):
        if hasattr(config, name):
            setattr(config, name, sys.maxsize)


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _lift_limits(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == _CONFIG else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def lift_limits_on_import() -> None:
    """A plug-in may import PyTorch as late as in a call, and no variable sets these limits."""
    if not any(isinstance(each, _Finder) for each in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def forget() -> None:
    """Drops what was compiled, so that a case's code and time do not depend on earlier cases."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
