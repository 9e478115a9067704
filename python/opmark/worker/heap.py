"""A Python worker's part in the allocator policy. tool/worker/system.h describes it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import mmap
from collections.abc import Iterator

from .protocol import HEAP_FIRST_BYTES, HEAP_MAPPED_BYTES

_libc = ctypes.CDLL(None)
_libc.malloc.restype = _libc.sbrk.restype = ctypes.c_size_t
_libc.malloc.argtypes = _libc.free.argtypes = _libc.sbrk.argtypes = (ctypes.c_size_t,)
_libc.madvise.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)
_libc.prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)

_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42


@functools.cache
def _start() -> int:
    """Holes below this were there before any case."""
    return int(_libc.sbrk(0))


def is_fragmented() -> bool:
    start, end = _start(), _libc.sbrk(0)
    block = _libc.malloc(HEAP_MAPPED_BYTES)
    _libc.free(block)
    return bool(start < block + HEAP_MAPPED_BYTES <= end)


def start_case(on_huge_pages: bool) -> None:
    block = _libc.malloc(HEAP_FIRST_BYTES + mmap.PAGESIZE)
    if block:
        first = block + -block % mmap.PAGESIZE
        pages = mmap.MADV_HUGEPAGE if on_huge_pages else mmap.MADV_NOHUGEPAGE
        _libc.madvise(first, HEAP_FIRST_BYTES, pages)
        _libc.madvise(first, HEAP_FIRST_BYTES, mmap.MADV_DONTNEED)
        _libc.free(block)


@contextlib.contextmanager
def small_pages() -> Iterator[None]:
    """Memory that is touched for the first time within the block stays off huge pages."""
    before = _libc.prctl(_PR_GET_THP_DISABLE, 0, 0, 0, 0) > 0
    _libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)
    try:
        yield
    finally:
        _libc.prctl(_PR_SET_THP_DISABLE, before, 0, 0, 0)


def trim() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
