"""Loading a user's Python file, and calling its functions."""

from __future__ import annotations

import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Callable


def load(path: str) -> ModuleType:
    file = Path(path).resolve()
    sys.path.insert(0, str(file.parent))
    # A cached .pyc records its source's time in whole seconds, and could hide a quick edit.
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location("opmark_plugin", file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def named_by(function: Callable[..., object], params: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a case that a function asks for.

    Those with a dot in their name are opmark's own, and those that describe tensors are dicts.
    """
    wanted = inspect.signature(function).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in wanted.values())
    return {
        name: value
        for name, value in params.items()
        if name != "out" and "." not in name and not isinstance(value, dict)
        if takes_any or name in wanted
    }


def operator_name(module: ModuleType) -> str:
    return str(getattr(module, "OPERATOR", Path(module.__file__ or "").stem))


def implementations(module: ModuleType) -> dict[str, Callable[..., object]]:
    listed = getattr(module, "IMPLEMENTATIONS", ())
    return dict(listed) if isinstance(listed, dict) else {each.__name__: each for each in listed}
