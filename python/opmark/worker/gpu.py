"""Memory and a stopwatch on a GPU, through the table of tool/gpu/gpu.h."""

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np

from .buffers import address
from .protocol import GPU_INDEX_VARIABLE, GPU_MODULE_VARIABLE


class GpuError(Exception):
    """CUDA has refused something."""


def _function(*parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(c_char_p, *parameters)


class _Table(ctypes.Structure):
    _fields_ = (
        ("open", _function(c_int, POINTER(c_char_p))),
        ("allocate", _function(POINTER(c_void_p), c_size_t)),
        ("release", ctypes.CFUNCTYPE(None, c_void_p)),
        ("transfer", _function(c_void_p, c_void_p, c_size_t)),
        ("wait", _function()),
        ("begin_batch", _function(c_int, c_int)),
        ("end_batch", _function(POINTER(c_double))),
    )


def _check(failure: bytes | None) -> None:
    if failure:
        raise GpuError(failure.decode())


def wanted_index() -> int | None:
    index = os.environ.get(GPU_INDEX_VARIABLE)
    return None if index is None else int(index)


class Gpu:
    def __init__(self, index: int) -> None:
        self.index = index
        self.table = _Table.in_dll(ctypes.CDLL(os.environ[GPU_MODULE_VARIABLE]), "opmark_gpu")
        _check(self.table.open(index, byref(c_char_p())))

    def is_broken(self) -> bool:
        return bool(self.table.wait())

    def begin_batch(self, cold: bool, blocked: bool) -> None:
        _check(self.table.begin_batch(cold, blocked))

    def end_batch(self) -> float:
        """Nanoseconds; negative if a call waited for the device, and so for the blocking kernel."""
        nanoseconds = c_double()
        _check(self.table.end_batch(byref(nanoseconds)))
        return nanoseconds.value


class GpuArray:
    """The GPU's copy of a host array, for whatever knows `__cuda_array_interface__`."""

    def __init__(self, gpu: Gpu, host: np.ndarray[Any, Any], size: int) -> None:
        memory = c_void_p()
        failure = gpu.table.allocate(byref(memory), size)
        if failure:
            raise MemoryError(f"a tensor needs {size} bytes on the GPU; {failure.decode()}")
        weakref.finalize(self, gpu.table.release, memory)
        self.gpu, self.host, self.size, self.pointer = gpu, host, size, memory.value or 0
        self.shape, self.dtype = host.shape, host.dtype
        self.__cuda_array_interface__ = {
            "version": 2,
            "data": (self.pointer, False),
            "shape": host.shape,
            "strides": host.strides,
            "typestr": "<i2" if host.dtype.name == "bfloat16" else host.dtype.str,
        }

    def upload(self, offset: int, size: int) -> None:
        _check(self.gpu.table.transfer(self.pointer + offset, address(self.host) + offset, size))

    def download(self) -> None:
        _check(self.gpu.table.transfer(address(self.host), self.pointer, self.size))

    def copy_from(self, other: GpuArray) -> None:
        _check(self.gpu.table.transfer(self.pointer, other.pointer, self.size))
