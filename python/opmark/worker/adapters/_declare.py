"""How an adapter says which operators it has: by marking the functions that prepare them."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from typing import Callable

from ..hosted import Case, Kernel

Prepare = Callable[[Case], Kernel]

_declared: dict[str, list[tuple[str, Prepare]]] = {}  # by the name of the module


def implements(*operators: str) -> Callable[[Prepare], Prepare]:
    """Marks a function that prepares cases of these operators. `case.op` tells them apart."""

    def declare(prepare: Prepare) -> Prepare:
        _declared.setdefault(prepare.__module__, []).extend((name, prepare) for name in operators)
        return prepare

    return declare


def declared_in(adapter: str) -> dict[str, Prepare]:
    """The operators of a module, or of all the modules of a package, which this imports."""
    folder = getattr(sys.modules[adapter], "__path__", [])
    modules = [adapter, *(found.name for found in pkgutil.iter_modules(folder, adapter + "."))]
    operators: dict[str, Prepare] = {}
    for module in modules:
        importlib.import_module(module)
        for name, prepare in _declared.get(module, []):
            if name in operators:
                raise ValueError(f"{module} implements {name}, which the adapter has already")
            operators[name] = prepare
    return operators
