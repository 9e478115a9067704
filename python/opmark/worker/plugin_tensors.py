"""The kinds of tensors that a plug-in can ask for, and how its results reach the outputs."""

from __future__ import annotations

import concurrent.futures
import threading
from typing import Any

import numpy as np

from .aten_call import AtenCall
from .buffers import bytes_of, empty_like, span_of, strides_of
from .hosted import Case, UnsupportedError, WrongResultError

Array = np.ndarray[Any, Any]


def finished(result: Any) -> Any:
    """Waits for work that a function has only started."""
    if isinstance(result, concurrent.futures.Future):
        return result.result()
    if isinstance(result, threading.Thread):
        result.join()
        return None
    if isinstance(result, (tuple, list)) and result and hasattr(result[0], "block_until_ready"):
        return type(result)(map(finished, result))
    return result.block_until_ready() if hasattr(result, "block_until_ready") else result


def _check_form(returned: Any, out: Any) -> None:
    if returned.shape != out.shape or returned.dtype != out.dtype:
        forms = [f"{each.dtype} {tuple(each.shape)}" for each in (returned, out)]
        raise WrongResultError("it returned {}, not {}".format(*forms))


class NumPyTensors:
    """How a plug-in gets its tensors. The other kinds differ only in these steps."""

    def tensors(self, case: Case) -> list[Any]:
        case.require_numpy_dtype()
        return case.inputs + case.outputs

    def aten_arguments(self, call: AtenCall, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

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

    def as_described(self, case: Case, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return outputs

    def is_view_of_input(self, result: Any, case: Case) -> bool:
        array = self.as_numpy(result)
        return any(np.may_share_memory(array, x) for x in case.inputs)

    def set_threads(self, count: int) -> int | None:
        return None


class TorchTensors(NumPyTensors):
    def __init__(self) -> None:
        from .adapters import torch as adapter

        self.adapter = adapter

    def tensors(self, case: Case) -> list[Any]:
        from .adapters.torch.tensors import tensors

        return tensors(case)

    def aten_arguments(self, call: AtenCall, arguments: dict[str, Any]) -> dict[str, Any]:
        from .adapters.torch.aten import device_name
        from .aten_torch import torch_arguments

        return torch_arguments(call, arguments, device_name())

    def new_like(self, out: Any, poison: int | None) -> Any:
        tensor = out.new_empty_strided(out.shape, out.stride())
        if poison:
            tensor.untyped_storage().fill_(poison)
        return tensor

    def deliver(self, returned: Any, out: Any) -> None:
        if isinstance(returned, (int, float, complex)):
            returned = out.new_tensor(returned)
        if not hasattr(returned, "data_ptr"):
            raise WrongResultError(f"it returned {type(returned).__name__}, not a tensor")
        if returned.data_ptr() != out.data_ptr():
            _check_form(returned, out)
            out.copy_(returned)

    def as_numpy(self, result: Any) -> Array:
        return self.adapter.as_numpy(result)

    def as_described(self, case: Case, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        from .adapters.torch.on_gpu import as_on_cpu

        return as_on_cpu(case, outputs) if case.gpu else outputs

    def is_view_of_input(self, result: Any, case: Case) -> bool:
        if not case.on_gpu or not hasattr(result, "data_ptr"):
            return super().is_view_of_input(result, case)
        inputs = case.on_gpu[: len(case.inputs)]
        return any(0 <= result.data_ptr() - x.pointer < x.size for x in inputs)

    def set_threads(self, count: int) -> int | None:
        return self.adapter.set_threads(count)


class _CudaArrays(NumPyTensors):
    def tensors(self, case: Case) -> list[Any]:
        if case.fresh:
            raise UnsupportedError("out=fresh on a GPU needs TENSORS = 'torch'")
        return case.on_gpu

    def deliver(self, returned: Any, out: Any) -> None:
        pointer = getattr(returned, "__cuda_array_interface__", {"data": (None,)})["data"][0]
        if pointer != out.pointer:
            raise WrongResultError("it returned a result, but must write into its outputs")


KINDS = {"numpy": NumPyTensors, "torch": TorchTensors, "cuda": _CudaArrays}


def deliver(kind: NumPyTensors, returned: Any, out: Any) -> None:
    if returned is None or returned is out or out is None:
        return
    if not isinstance(out, list):
        kind.deliver(returned, out)
    elif len(returned) != len(out):
        raise WrongResultError(f"it returned a list of {len(returned)} tensors, not {len(out)}")
    else:
        for entry, place in zip(returned, out):
            deliver(kind, entry, place)
