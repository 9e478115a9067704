"""Acts on a module as soon as the user's code imports it, without importing it any earlier."""

from __future__ import annotations

import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Callable

Action = Callable[[ModuleType], None]


class _Loader(importlib.machinery.SourceFileLoader):
    action: Action

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self.action(module)


class _Finder:
    def __init__(self, name: str, action: Action) -> None:
        self.name, self.action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != self.name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.origin:
            spec.loader = loader = _Loader(name, spec.origin)
            loader.action = self.action
        return spec


def after_import(name: str, action: Action) -> None:
    """Calls `action` with the module of that name: at once, if it has been imported."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, action))
