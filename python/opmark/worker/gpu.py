"""Memory and a stopwatch on a GPU, through the table of tool/gpu/gpu.h."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import weakref
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any, Callable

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
        ("check_clock", _function(POINTER(c_int))),
        ("memory_in_use", _function(POINTER(c_size_t))),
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
        description = c_char_p()
        _check(self.table.open(index, byref(description)))
        self.memory_bytes: int = json.loads(description.value or b"")["memory_bytes"]

    def is_broken(self) -> bool:
        return bool(self.table.wait())

    def begin_batch(self, cold: bool, blocked: bool) -> None:
        _check(self.table.begin_batch(cold, blocked))

    def end_batch(self) -> float:
        """Nanoseconds; negative if a call waited for the device, and so for the blocking kernel."""
        nanoseconds = c_double()
        _check(self.table.end_batch(byref(nanoseconds)))
        return nanoseconds.value

    def time_once(self, call: Callable[[], object], blocked: bool = True) -> float:
        """Nanoseconds, for an adapter that chooses among methods."""
        self.begin_batch(False, blocked)
        try:
            call()
        finally:
            nanoseconds = self.end_batch()
        return nanoseconds if nanoseconds >= 0 else self.time_once(call, blocked=False)

    def is_throttled(self) -> bool:
        throttled = c_int()
        _check(self.table.check_clock(byref(throttled)))
        return bool(throttled.value)

    def memory_in_use(self) -> int:
        """By all processes. 0 after a kernel has failed."""
        size = c_size_t()
        self.table.memory_in_use(byref(size))
        return size.value


class GpuArray:
    """The GPU's copy of a host array, for whatever knows `__cuda_array_interface__`. It has
    the same margins."""

    def __init__(self, gpu: Gpu, host: np.ndarray[Any, Any], size: int) -> None:
        memory, page = c_void_p(), mmap.PAGESIZE
        self.margins = page, page + -size % page
        failure = gpu.table.allocate(byref(memory), size + sum(self.margins))
        if failure:
            raise MemoryError(f"a tensor needs {size} bytes on the GPU; {failure.decode()}")
        weakref.finalize(self, gpu.table.release, memory)
        self.gpu, self.host, self.size, self.pointer = gpu, host, size, (memory.value or 0) + page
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

    def upload_margins(self) -> None:
        before, after = self.margins
        self.upload(-before, before)
        self.upload(self.size, after)

    def download(self) -> None:
        before, size = self.margins[0], self.size + sum(self.margins)
        _check(self.gpu.table.transfer(address(self.host) - before, self.pointer - before, size))

    def copy_from(self, other: GpuArray) -> None:
        _check(self.gpu.table.transfer(self.pointer, other.pointer, self.size))
