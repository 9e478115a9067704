"""A user's file of plain functions over NumPy arrays, as a backend."""

from __future__ import annotations

import concurrent.futures
import functools
import importlib.util
import sys
import threading
from pathlib import Path
from typing import Any, Callable

import numpy as np

from .hosted import Case, Kernel, WrongResultError


def _finished(result: Any) -> object:
    """Waits for work that a function has only started."""
    if isinstance(result, concurrent.futures.Future):
        return result.result()
    if isinstance(result, threading.Thread):
        result.join()
        return None
    return result.block_until_ready() if hasattr(result, "block_until_ready") else result


def _deliver(result: object, outputs: list[np.ndarray[Any, Any]]) -> None:
    """Copies what a function returned, a view included, to where it should have written it."""
    result = _finished(result)
    if result is None:
        return
    for returned, out in zip(result if isinstance(result, tuple) else (result,), outputs):
        array = np.asarray(returned)
        if np.may_share_memory(array, out):
            continue  # a view of `out`, as a NumPy call with out= returns
        if array.dtype == np.uint64 and out.dtype == np.int64:
            array = array.view(np.int64)  # NumPy's sum of unsigned integers, with the same bits
        if array.shape != out.shape or array.dtype != out.dtype:
            raise WrongResultError(
                f"it returned {array.dtype} {array.shape}, not {out.dtype} {out.shape}"
            )
        np.copyto(out, array)


def _prepare(function: Callable[..., object], case: Case) -> Kernel:
    case.require_numpy_dtype()
    if case.fresh:
        forms = [(out.shape, out.dtype) for out in case.outputs]

        def call_fresh() -> object:
            outputs = [np.empty(*form) for form in forms]
            for out in outputs if case.poisons else ():
                out.reshape(-1).view(np.uint8).fill(0xFF)
            _deliver(function(*case.inputs, *outputs, **case.keywords), outputs)
            return tuple(outputs)

        return Kernel(call_fresh)

    bound = functools.partial(function, *case.inputs, *case.outputs, **case.keywords)
    first = case.outputs[0]

    def call() -> None:
        result = bound()
        if result is not None and result is not first:
            _deliver(result, case.outputs)

    return Kernel(call)


class Plugin:
    def __init__(self, path: str) -> None:
        file = Path(path).resolve()
        sys.path.insert(0, str(file.parent))
        # A cached .pyc is keyed on whole seconds, and could outlive a quick edit.
        sys.dont_write_bytecode = True
        spec = importlib.util.spec_from_file_location("opmark_plugin", file)
        if spec is None or spec.loader is None:
            raise ImportError(f"{path} is not a Python file")
        self.module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.module)
        self.VERSION = str(getattr(self.module, "__version__", ""))
        self.OPERATORS = {
            name: functools.partial(_prepare, value)
            for name, value in vars(self.module).items()
            if callable(value) and not name.startswith("_")
        }

    def set_threads(self, count: int) -> int | None:
        in_force = self.module.set_threads(count) if hasattr(self.module, "set_threads") else None
        return None if in_force is None else int(in_force)

    def as_numpy(self, result: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        return result
