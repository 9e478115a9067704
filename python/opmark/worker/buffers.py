"""Tensors in the worker's own memory, laid out as the native worker lays them out."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
from typing import Any

import numpy as np

HUGE_PAGE = 2 << 20
HUGE_TENSOR = 2 * HUGE_PAGE
_FENCE = 1 << 20

_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype(np.uint16)
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def address(array: np.ndarray[Any, Any]) -> int:
    return int(array.ctypes.data)


def allocate(spec: dict[str, Any]) -> np.ndarray[Any, Any]:
    """Aligned to a page, and on huge pages from 4 MiB on, where NumPy asks for them too.

    On either side is a margin, which the command watches, and then a fence that no access survives.
    """
    size, page = spec["bytes"], mmap.PAGESIZE
    alignment = HUGE_PAGE if size >= HUGE_TENSOR else page
    lead, room = _FENCE + page, page + size + -size % page + page
    mapping = mmap.mmap(-1, room + 2 * _FENCE + alignment - page, flags=mmap.MAP_PRIVATE)
    start = address(np.frombuffer(mapping, np.uint8))
    offset = lead + -(start + lead) % alignment
    for fence in (offset - lead, offset - page + room):
        _mprotect(start + fence, _FENCE, 0)
    if alignment == HUGE_PAGE:
        with contextlib.suppress(OSError):  # a kernel without huge pages
            mapping.madvise(mmap.MADV_HUGEPAGE, offset, size)
    dtype = numpy_dtype(spec["dtype"])
    strides = [stride * dtype.itemsize for stride in spec["strides"]]
    return np.ndarray(spec["shape"], dtype, mapping, offset, strides)
