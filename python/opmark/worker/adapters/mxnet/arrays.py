"""NDArrays that share the worker's arrays, and kernels that wait for MXNet's engine."""

from __future__ import annotations

import ctypes
from typing import Any, Callable

import mxnet as mx

from ...gpu import GpuArray
from ...hosted import Case, Kernel, UnsupportedError
from .._row_major import stored
from .._types import Array, Function

_dlpack = mx.ndarray.ndarray  # the module that has DLPack's structs
_dlpack.DLDataType.TYPE_MAP["int8"] = (0, 8, 1)  # from_numpy's table leaves it out

_DTYPES = ("bool", "int8", "uint8", "int32", "int64", "float16", "float32", "float64")
_MOST_ELEMENTS = 2 ** (63 if mx.runtime.Features().is_enabled("INT64_TENSOR_SIZE") else 31) - 2


def _on_gpu(like: Array, memory: GpuArray) -> Any:
    """What from_numpy does, for device type 2. Without a deleter, MXNet frees nothing."""
    tensor = _dlpack.DLTensor(
        memory.pointer,
        _dlpack.DLContext(2, memory.gpu.index),
        like.ndim,
        _dlpack.DLDataType.TYPE_MAP[like.dtype.name],
        like.ctypes.shape_as(ctypes.c_int64),
    )
    managed, handle = _dlpack.DLManagedTensor(tensor), mx.base.NDArrayHandle()
    mx.base.check_call(
        mx.base._LIB.MXNDArrayFromDLPackEx(ctypes.byref(managed), True, ctypes.byref(handle))
    )
    return mx.nd.NDArray(handle)


def _shared(case: Case, number: int) -> Any:
    array = (case.inputs + case.outputs)[number]
    if array.size == 0:
        return mx.nd.empty(array.shape, dtype=array.dtype)
    if case.on_gpu:
        return _on_gpu(stored(array), case.on_gpu[number])
    # Not from_dlpack: MXNet would call NumPy's deleter without the GIL.
    return mx.nd.from_numpy(stored(array), zero_copy=True)


def inputs(case: Case) -> list[Any]:
    """The inputs, with their axes in the order in which they are stored."""
    if max(array.size for array in case.inputs + case.outputs) > _MOST_ELEMENTS:
        raise UnsupportedError("this MXNet was built without INT64_TENSOR_SIZE")
    if any(array.dtype.name not in _DTYPES for array in case.inputs):
        raise UnsupportedError(f"MXNet's {case.op} takes no {case.dtypes[0]}")
    moved = [
        array for array in case.inputs if case.op == "transpose" or not array.flags.c_contiguous
    ]
    if any(array.dtype == bool or array.ndim > 6 for array in moved):
        raise UnsupportedError("MXNet transposes neither bool nor more than 6 axes")
    return [_shared(case, k) for k in range(len(case.inputs))]


def outputs(case: Case) -> list[Any]:
    return [_shared(case, len(case.inputs) + k) for k in range(len(case.outputs))]


def waiting(call: Callable[[], Any], **options: Any) -> Kernel:
    """Waits for the results: when a call returns, MXNet may only have queued the work."""

    def finished() -> object:
        result = call()
        results = tuple(result) if isinstance(result, list) else (result,)
        for array in results:
            array.wait_to_read()
        return results

    return Kernel(finished, **options)


def kernel(case: Case, operator: Function, **options: Any) -> Kernel:
    """A kernel from an operator that takes the stored inputs, these options and out=."""
    arrays, out = inputs(case), None if case.fresh else outputs(case)
    return waiting(lambda: operator(*arrays, out=out, **options))


def backward_kernel(
    case: Case, variables: list[Any], forward: Callable[[], Any], grad: Any, **options: Any
) -> Kernel:
    """Records the forward pass once; a call is autograd's backward pass alone."""
    gradients = outputs(case)
    mx.autograd.mark_variables(variables, gradients)
    with mx.autograd.record():
        head = forward()
    head.wait_to_read()
    if case.fresh:
        return waiting(lambda: mx.autograd.grad(head, variables, grad, True), **options)

    def into_given() -> list[Any]:
        head.backward(grad, retain_graph=True)
        return gradients

    return waiting(into_given, **options)
