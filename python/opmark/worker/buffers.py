"""Tensors in the worker's own memory, laid out as the native worker lays them out."""

from __future__ import annotations

import contextlib
import mmap
from typing import Any

import numpy as np

HUGE_PAGE = 2 << 20
HUGE_TENSOR = 2 * HUGE_PAGE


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
    """Aligned to a page, and on huge pages from 4 MiB on, where NumPy asks for them too."""
    size = spec["bytes"]
    alignment = HUGE_PAGE if size >= HUGE_TENSOR else 1
    mapping = mmap.mmap(-1, size + alignment, flags=mmap.MAP_PRIVATE)
    offset = -address(np.frombuffer(mapping, np.uint8)) % alignment
    if alignment == HUGE_PAGE:
        with contextlib.suppress(OSError):  # a kernel without huge pages
            mapping.madvise(mmap.MADV_HUGEPAGE, offset, size)
    dtype = numpy_dtype(spec["dtype"])
    strides = [stride * dtype.itemsize for stride in spec["strides"]]
    return np.ndarray(spec["shape"], dtype, mapping, offset, strides)
