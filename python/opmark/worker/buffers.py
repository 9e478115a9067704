"""Arrays with given strides, and buffers that are laid out as the native worker's are."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np

from .protocol import FENCE_BYTES, HUGE_PAGE_BYTES, HUGE_TENSOR_BYTES

Array = np.ndarray[Any, Any]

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


def address(array: Array) -> int:
    return int(array.ctypes.data)


def allocate(spec: dict[str, Any]) -> Array:
    """Aligned to a page, and on huge pages from 4 MiB on, where NumPy asks for them too.

    On either side is a margin, which the command watches, and then a fence of inaccessible pages.
    """
    size, page = spec["bytes"], mmap.PAGESIZE
    alignment = HUGE_PAGE_BYTES if size >= HUGE_TENSOR_BYTES else page
    lead, room = FENCE_BYTES + page, page + size + -size % page + page
    mapping = mmap.mmap(-1, room + 2 * FENCE_BYTES + alignment - page, flags=mmap.MAP_PRIVATE)
    start = address(np.frombuffer(mapping, np.uint8))
    offset = lead + -(start + lead) % alignment
    for fence in (offset - lead, offset - page + room):
        _mprotect(start + fence, FENCE_BYTES, 0)
    if alignment == HUGE_PAGE_BYTES:
        with contextlib.suppress(OSError):  # a kernel without huge pages
            mapping.madvise(mmap.MADV_HUGEPAGE, offset, size)
    dtype = numpy_dtype(spec["dtype"])
    strides = [stride * dtype.itemsize for stride in spec["strides"]]
    return np.ndarray(spec["shape"], dtype, mapping, offset, strides)


def span_of(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements in a buffer, those in its gaps included. `strides` count elements."""
    return 1 + sum((n - 1) * stride for n, stride in zip(shape, strides)) if all(shape) else 0


def strides_of(array: Array) -> list[int]:
    """In elements."""
    return [stride // array.itemsize for stride in array.strides]


def bytes_of(array: Array, size: int) -> Array:
    """The buffer behind an array that must outlive the result, gaps included."""
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address(array))), np.uint8)


def view_of(buffer: Array, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """A tensor in a flat array of its span."""
    return np.ndarray(
        shape, buffer.dtype, buffer.view(np.uint8), 0, [s * buffer.itemsize for s in strides]
    )


def empty_like(array: Array) -> Array:
    """With the very same strides; NumPy's own function would close the gaps."""
    if array.flags.c_contiguous:
        return np.empty(array.shape, array.dtype)
    strides = strides_of(array)
    return view_of(np.empty(span_of(array.shape, strides), array.dtype), array.shape, strides)


def has_layout_of(array: Array, other: Array) -> bool:
    """For arrays of one shape. The stride of an axis of length 1 means nothing."""
    axes = zip(array.shape, array.strides, other.strides)
    return not array.size or all(length == 1 or own == its for length, own, its in axes)
