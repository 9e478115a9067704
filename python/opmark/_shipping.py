"""Sends functions and their arguments to the workers. worker/functions/parcel.py opens them."""

import contextlib
import functools
import inspect
import linecache
import marshal
import operator
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle
import numpy as np

from . import _compiled
from ._command import Error

Function = Callable[..., Any]

_SUFFIX = ".opmark-function.py"
# This keeps the command from taking the file for a module file, whatever names the pickle holds.
_FIRST_LINE = b"FUNCTION_PICKLE: the rest of this file\n"


def _name_of(function: Any) -> str:
    if isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        return _name_of(function.func)
    function = getattr(function, "_orig_mod", function)  # of a compiled module
    return str(getattr(function, "__name__", None) or type(function).__name__)


def labelled(functions: Mapping[str, Function] | Sequence[Function]) -> dict[str, Function]:
    """The command takes labels for equal if they differ only in letter case, or in - and _."""
    pairs = (
        [(str(label), each) for label, each in functions.items()]
        if isinstance(functions, Mapping)
        else [(_name_of(each), each) for each in functions]
    )
    found: dict[str, Function] = {}
    taken: set[str] = set()
    for name, function in pairs:
        if not callable(function):
            raise TypeError(f"{function!r:.80} is not callable; pass the function, not its result")
        name = name.replace("@", " at ") or "function"  # the command reads @ as naming a Python
        label, number = name, 1
        while (key := label.lower().replace("-", "_")) in taken:
            label = f"{name}#{(number := number + 1)}"
        taken.add(key)
        found[label] = function
    return found


def parameters_of(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(getattr(function, "forward", function)).parameters
    except (TypeError, ValueError):
        return {}


def _argument_names(function: Function, count: int, keywords: Mapping[str, Any]) -> list[str]:
    """For messages."""
    names = [
        name
        for name, each in parameters_of(function).items()
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) and name not in keywords
    ]
    return (names + [f"args[{k}]" for k in range(len(names), count)])[:count]


def _with_strides(array: "np.ndarray[Any, Any]") -> tuple[Any, ...]:
    """NumPy would pickle a contiguous copy, on which a function can take another time."""
    ends = [(length - 1) * step for length, step in zip(array.shape, array.strides, strict=True)]
    offset = -sum(end for end in ends if end < 0)
    memory = np.zeros(sum(map(abs, ends)) + array.itemsize, np.uint8)
    layout = array.shape, array.dtype, memory, offset, array.strides
    np.ndarray(*layout)[...] = array
    return np.ndarray, layout


def _can_be_imported(module: ModuleType) -> bool:
    """A module that is being imported would run its call of opmark again."""
    spec = module.__spec__
    if not spec or getattr(spec, "_initializing", False):
        return False
    package = sys.modules.get(spec.name.partition(".")[0])
    found = PathFinder.find_spec(spec.name.partition(".")[0])
    is_installed = "-packages" in (spec.origin or "") or not spec.has_location
    return is_installed or (
        found is not None and found.origin == getattr(package, "__file__", None)
    )


def _is_on_gpu(value: Any) -> bool:
    try:
        return bool(type(value).__dlpack_device__(value)[0] == 2)  # DLPack's number for CUDA
    except (AttributeError, BufferError):
        return False


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It notes the devices of tensors, and the source files of the functions that it sends."""

    def __init__(self, file: IO[bytes], shipment: "Shipment") -> None:
        super().__init__(file)
        self.shipment = shipment

    def reducer_override(self, value: Any) -> Any:
        is_array = type(value) is np.ndarray and not value.dtype.hasobject
        if is_array and value.size and not value.flags.forc:
            return _with_strides(value)
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            self.shipment.devices.add(str(value.device))
            if not value.is_leaf and value.layout == sys.modules["torch"].strided:
                # It would arrive as a leaf, which no function may update in place.
                return operator.getitem, (value.detach().requires_grad_(), ...)
        elif _is_on_gpu(value):  # its work would be timed as if it were done on return
            raise TypeError(f"on a GPU, only PyTorch's tensors can be timed, not {type(value)}")
        if isinstance(value, CodeType):  # cloudpickle would drop its file's name
            self.shipment.note_source(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, FunctionType | type):
            self.shipment.note_module(value.__module__)
        usual = super().reducer_override(value)
        is_imported = usual is NotImplemented and isinstance(value, FunctionType)
        return usual if is_imported else _compiled.reduced(value) or usual


def _culprit(function: Function) -> str:
    """Where a function is defined, and which of its variables cannot be pickled."""
    function = inspect.unwrap(getattr(function, "func", function))
    if not isinstance(function, FunctionType):
        return ""
    used = inspect.getclosurevars(function)
    place = f'\n  File "{function.__code__.co_filename}", line {function.__code__.co_firstlineno}'
    for name, value in {**used.globals, **used.nonlocals}.items():
        try:
            cloudpickle.dumps(value)
        except Exception:
            return (
                f"{place}: it uses `{name}`, a {type(value).__name__}. Create that inside the "
                "function, or define the function in a module that can be imported."
            )
    return place


class Shipment(contextlib.ExitStack):
    """The files of one call of the harness, in a folder that the caller removes."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.devices: set[str] = set()
        self.sources: dict[str, Any] = {}
        self.modules_seen = set(cloudpickle.list_registry_pickle_by_value()) | {"__main__"}

    def note_source(self, file: str) -> None:
        """A notebook's cells are in no file, but tracebacks and Triton need their text."""
        if file in linecache.cache and not os.path.exists(file):
            lines = linecache.getlines(file)
            self.sources[file] = (sum(map(len, lines)), None, lines, file)

    def note_module(self, name: str) -> None:
        """What a worker could not import is sent by value."""
        if name in sys.modules and name not in self.modules_seen:
            self.modules_seen.add(name)
            if name not in sys.stdlib_module_names and not _can_be_imported(sys.modules[name]):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])

    @contextlib.contextmanager
    def _sending(self, name: str, what: str, value: Any) -> Iterator[_Pickler]:
        with (self.folder / name).open("wb") as file:
            try:
                file.write(_FIRST_LINE if name.endswith(_SUFFIX) else b"")
                yield _Pickler(file, self)
            except OSError:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}{_culprit(value)}"
                raise Error(f"{what} cannot be sent to a worker: {cause}") from error

    def add_function(self, number: int, label: str, function: Function) -> Path:
        with self._sending(f"{number}{_SUFFIX}", label, function) as pickler:
            pickler.dump(function)
        return self.folder / f"{number}{_SUFFIX}"

    @property
    def device(self) -> str:
        gpus = sorted(each for each in self.devices if each.startswith("cuda"))
        if len(gpus) > 1:
            raise Error(f"opmark times one GPU, but the tensors are on {' and '.join(gpus)}")
        return gpus[0] if gpus else "cpu"

    def add_arguments(
        self,
        first: Function,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        case: Mapping[str, Any],
    ) -> None:
        """Comes last, as it also stores what the workers must know to load the functions."""
        with self._sending("arguments", "the arguments", None) as pickler:
            pickler.dump((tuple(args), dict(kwargs)))
        torch = sys.modules.get("torch")
        context = {
            "path": [os.path.abspath(each) for each in sys.path],
            "sources": self.sources,
            "names": _argument_names(first, len(args), kwargs),
            "device": self.device,
            **case,
            "torch": torch
            and {
                "grad": torch.is_grad_enabled(),
                "dtype": str(torch.get_default_dtype()).removeprefix("torch."),
                "matmul": torch.get_float32_matmul_precision(),
            },
        }
        (self.folder / "context").write_bytes(pickle.dumps(context))
