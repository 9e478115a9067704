"""Arrays that share the worker's memory on the GPU."""

from __future__ import annotations

from functools import partial
from typing import Any

import cupy

from ...buffers import address
from ...hosted import Case, Kernel, UnsupportedError
from .._types import Array, Function


def on_device(case: Case, array: Array) -> Any:
    """For a view of one of the case's tensors, the same view on the GPU. Otherwise a copy."""
    for tensor in case.on_gpu:
        offset = address(array) - address(tensor.host)
        if 0 <= offset < tensor.size:
            memory = cupy.cuda.UnownedMemory(tensor.pointer, tensor.size, tensor, tensor.gpu.index)
            start = cupy.cuda.MemoryPointer(memory, offset)
            return cupy.ndarray(array.shape, array.dtype, start, array.strides)
    return cupy.asarray(array)


def require_dtypes(case: Case) -> None:
    case.require_numpy_dtype()
    if "bfloat16" in case.dtypes and int(cupy.__version__.partition(".")[0]) < 14:
        raise UnsupportedError("CuPy has no bfloat16 before version 14")


def kernel(case: Case, function: Function) -> Kernel:
    """From a function of the inputs that returns new arrays."""
    require_dtypes(case)
    inputs = [on_device(case, array) for array in case.inputs]
    return Kernel(partial(function, *inputs), allocates=True, own_layout=True)
