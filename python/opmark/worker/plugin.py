"""A user's file of plain functions, or one implementation in an operator file, as a backend."""

from __future__ import annotations

import concurrent.futures
import functools
import itertools
import threading
from typing import Any, Callable

import numpy as np

from . import user_files
from .buffers import bytes_of, empty_like, numpy_dtype, span_of, strides_of
from .gpu import wanted_index
from .hosted import Case, Kernel, UnsupportedError, WrongResultError, grouped
from .protocol import POISON_NAN, POISON_NUMBER

Array = np.ndarray[Any, Any]


def _finished(result: Any) -> Any:
    """Waits for work that a function has only started."""
    if isinstance(result, concurrent.futures.Future):
        return result.result()
    if isinstance(result, threading.Thread):
        result.join()
        return None
    return result.block_until_ready() if hasattr(result, "block_until_ready") else result


def _check_form(returned: Any, out: Any) -> None:
    if returned.shape != out.shape or returned.dtype != out.dtype:
        forms = [f"{each.dtype} {tuple(each.shape)}" for each in (returned, out)]
        raise WrongResultError("it returned {}, not {}".format(*forms))


class _NumPy:
    """How a plug-in gets its tensors. The other kinds differ only in these steps."""

    def tensors(self, case: Case) -> list[Any]:
        case.require_numpy_dtype()
        return case.inputs + case.outputs

    def new_like(self, out: Any, poison: int | None) -> Any:
        array = empty_like(out)
        if poison:
            bytes_of(array, span_of(array.shape, strides_of(array)) * array.itemsize).fill(poison)
        return array

    def deliver(self, returned: Any, out: Any) -> None:
        array = np.asarray(returned)
        if np.may_share_memory(array, out):
            return  # a view of `out`, as a NumPy call with out= returns
        if array.dtype == np.uint64 and out.dtype == np.int64:
            array = array.view(np.int64)  # NumPy's sum of unsigned integers, with the same bits
        _check_form(array, out)
        np.copyto(out, array)

    def as_numpy(self, result: Any) -> Array:
        return np.asarray(result)

    def set_threads(self, count: int) -> int | None:
        return None


class _Torch(_NumPy):
    def __init__(self) -> None:
        from .adapters import torch as adapter

        self.adapter = adapter

    def tensors(self, case: Case) -> list[Any]:
        from .adapters.torch.tensors import tensors

        return tensors(case)

    def new_like(self, out: Any, poison: int | None) -> Any:
        tensor = out.new_empty_strided(out.shape, out.stride())
        if poison:
            tensor.untyped_storage().fill_(poison)
        return tensor

    def deliver(self, returned: Any, out: Any) -> None:
        if not hasattr(returned, "data_ptr"):
            raise WrongResultError(f"it returned {type(returned).__name__}, not a tensor")
        if returned.data_ptr() != out.data_ptr():
            _check_form(returned, out)
            out.copy_(returned)

    def as_numpy(self, result: Any) -> Array:
        return self.adapter.as_numpy(result)

    def set_threads(self, count: int) -> int | None:
        return self.adapter.set_threads(count)


class _CudaArrays(_NumPy):
    def tensors(self, case: Case) -> list[Any]:
        if case.fresh:
            raise UnsupportedError("out=fresh on a GPU needs TENSORS = 'torch'")
        return case.on_gpu

    def deliver(self, returned: Any, out: Any) -> None:
        pointer = getattr(returned, "__cuda_array_interface__", {"data": (None,)})["data"][0]
        if pointer != out.pointer:
            raise WrongResultError("it returned a result, but must write into its outputs")


_KINDS = {"numpy": _NumPy, "torch": _Torch, "cuda": _CudaArrays}


def _deliver(kind: _NumPy, returned: Any, out: Any) -> None:
    if returned is None or returned is out or out is None:
        return
    if not isinstance(out, list):
        kind.deliver(returned, out)
    elif len(returned) != len(out):
        raise WrongResultError(f"it returned a list of {len(returned)} tensors, not {len(out)}")
    else:
        for entry, place in zip(returned, out):
            _deliver(kind, entry, place)


def _prepare(
    kind: _NumPy,
    function: Callable[..., object],
    by_name: bool,
    last_method: Callable[[], object] | None,
    case: Case,
) -> Kernel:
    tensors, count = kind.tensors(case), len(case.inputs)
    keywords = user_files.named_by(function, case.params) if by_name else case.keywords
    inputs = grouped(case.specs[:count], tensors)
    given = grouped(case.specs[count:], tensors[count:])
    updated = {spec.name: inputs[spec.name] for spec in case.specs if spec.updated}
    updated_ids = {id(each) for each in updated.values() if each is not None}

    def deliver(result: Any, outputs: dict[str, Any]) -> None:
        """Copies what a function returned, a view included, to where it should have written it."""
        result = _finished(result)
        if not isinstance(result, dict):
            results = result if isinstance(result, tuple) else (result,)
            others = [each for each in results if id(each) not in updated_ids]
            result = dict(zip([*outputs, *updated], others))
        for name, returned in result.items():
            if name not in outputs and name not in updated:
                raise WrongResultError(f"it returned '{name}', which is no output")
            _deliver(kind, returned, outputs[name] if name in outputs else updated[name])

    poisons = itertools.cycle((POISON_NUMBER, POISON_NAN))  # either can be a right answer
    arguments, output_specs, mapped = [*inputs.values()], case.specs[count:], tensors[count:]
    is_plain = not any(spec.in_list or spec.absent for spec in output_specs)

    def call_fresh() -> object:
        poison = next(poisons) if case.poisons else None
        flat = mapped if case.uses_given else [kind.new_like(out, poison) for out in mapped]
        outputs = flat if is_plain else grouped(output_specs, flat).values()
        result = function(*arguments, *outputs, **keywords)
        if result is not None:
            deliver(result, grouped(output_specs, flat))
        return tuple(flat)

    bound = functools.partial(function, *arguments, *given.values(), **keywords)
    first = next(iter({**given, **updated}.values()))

    def call() -> None:
        result = bound()
        if result is not None and result is not first:
            deliver(result, given)

    def method() -> str | None:
        name = last_method() if last_method else None
        return None if name is None else str(name)

    return Kernel(call_fresh if case.fresh else call, own_layout=True, method=method)


class Plugin:
    def __init__(self, name: str) -> None:
        path, _, chosen = (name, "", "") if name.lower().endswith(".py") else name.rpartition(":")
        numpy_dtype("bfloat16")  # from here on NumPy knows that name, in the user's code too
        self.module = module = user_files.load(path)
        self.VERSION = str(getattr(module, "__version__", ""))
        functions = {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("_")}
        tensors = getattr(module, "TENSORS", "numpy")
        if chosen:
            listed = user_files.implementations(module)
            if chosen not in listed:
                raise ValueError(f"IMPLEMENTATIONS has no '{chosen}', only: {', '.join(listed)}")
            functions = {user_files.operator_name(module): listed[chosen]}
            tensors = getattr(listed[chosen], "tensors", tensors)
        tensors = str(tensors).lower()
        if tensors not in _KINDS:
            raise ValueError(f"TENSORS is '{tensors}', but must be one of: {', '.join(_KINDS)}")
        if tensors == ("cuda" if wanted_index() is None else "numpy"):
            raise ValueError(f"TENSORS is '{tensors}', which does not suit this --device")
        self.kind = _KINDS[tensors]()
        self.ON_GPU = (
            self.kind.adapter.ON_GPU if isinstance(self.kind, _Torch) else tensors == "cuda"
        )
        last_method = getattr(module, "last_method", None)
        self.OPERATORS = {
            name: functools.partial(_prepare, self.kind, function, bool(chosen), last_method)
            for name, function in functions.items()
        }

    def set_threads(self, count: int) -> int | None:
        in_force = self.kind.set_threads(count)
        if hasattr(self.module, "set_threads"):
            in_force = self.module.set_threads(count)
        return None if in_force is None else int(in_force)

    def as_numpy(self, result: Any) -> Array:
        return self.kind.as_numpy(result)
