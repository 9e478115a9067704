"""Loading a user's Python file, and calling its functions."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import itertools
import os
import sys
import traceback
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, cast

_FRAMES, _LONGEST_MESSAGE = 6, 1600
_LIBRARIES = (os.path.dirname(os.__file__), *(each for each in sys.path if "-packages" in each))
_numbers = itertools.count()


def parse(path: str) -> ast.Module:
    """From the bytes, so that Python itself deals with the encoding and the line ends."""
    file = Path(path).resolve()
    tree: Any = compile(file.read_bytes(), file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    return cast("ast.Module", tree)


def load(path: str, tree: ast.Module | None = None) -> ModuleType:
    """Runs the file, or `tree` in its place. Each call makes a new module."""
    file = Path(path).resolve()
    sys.path[:] = [str(file.parent), *(each for each in sys.path if each != str(file.parent))]
    # A cached .pyc records its source's time in whole seconds, and could hide a quick edit.
    sys.dont_write_bytecode = True
    name = f"opmark_plugin{next(_numbers) or ''}"
    spec = ModuleSpec(name, SourceFileLoader(name, str(file)), origin=str(file))
    spec.has_location = True
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(tree or parse(path), file, "exec", dont_inherit=True), vars(module))
    except SystemExit as stop:  # it would end the worker without a word
        error = ImportError(f"the file calls exit({stop.code!r}) when it is imported")
        raise error.with_traceback(stop.__traceback__) from None
    return module


def explain(error: BaseException, note: str = "") -> str:
    """The exception, then the end of its traceback. The user's own frames come before those of
    libraries, which can be many, and the worker's are left out."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "opmark_worker" not in frame.filename and not frame.filename.startswith("<frozen")
    ]
    own = [k for k, frame in enumerate(frames) if not frame.filename.startswith(_LIBRARIES)]
    last = range(len(frames))[-2 if own else -_FRAMES :]
    shown = [frames[k] for k in sorted({*own, *last})[-_FRAMES:]]
    head, *rest = "".join(traceback.format_exception_only(type(error), error)).strip().split("\n")
    message = "\n".join([head + note, *rest])
    if len(message) > _LONGEST_MESSAGE:  # a compiler's output, for instance
        message = (
            f"{message[: _LONGEST_MESSAGE // 4]} [...] {message[-_LONGEST_MESSAGE * 3 // 4 :]}"
        )
    return "\n".join([message, "".join(traceback.format_list(shown))]).strip()[:3000]


def is_answer(path: str) -> bool:
    """Whether a plug-in is an answer to a module file, or a folder of them."""
    file = Path(path)
    return file.is_dir() or (file.is_file() and b"ModelNew" in file.read_bytes())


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
