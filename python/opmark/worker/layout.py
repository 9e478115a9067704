"""Gives a forked worker a memory layout of its own, as the kernel does for a new program.

Code that is already loaded, and objects that already exist, keep their addresses. Everything that
the worker makes from here on moves by a random amount.
"""

from __future__ import annotations

import ctypes
import mmap
import random
from typing import Callable

_LARGEST_SMALL_OBJECT = 512  # Python's own allocator has a pool per size, in steps of 16 bytes
_LARGEST_PAD = 1 << 16
_LARGEST_HOLE = 24 << 20


def fill_holes() -> None:
    """Takes the free blocks inside a server's heap, where every fork would otherwise put its
    temporary arrays at the same addresses."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_size_t, (ctypes.c_size_t,)
    top = libc.malloc(_LARGEST_HOLE)
    libc.free(top)
    room = _LARGEST_HOLE  # another allocator than glibc's might never reach `top`
    for size in (1 << bits for bits in range(20, 3, -1)):
        while room > 0 and libc.malloc(size) < top:
            room -= size


def _take_memory(draw: random.Random) -> list[object]:
    """Takes random amounts from each source of addresses, and from the kernel's free pages."""
    objects = [
        bytearray(size)
        for size in range(15, _LARGEST_SMALL_OBJECT, 16)
        for _ in range(draw.randrange(16))
    ]
    heap = [bytearray(draw.randrange(_LARGEST_PAD >> bits)) for bits in range(7) for _ in range(2)]
    flags, size = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, mmap.PAGESIZE
    mappings = [mmap.mmap(-1, size * draw.randint(1, 1 << bits), flags, 0) for bits in (4, 8, 11)]
    pages = mmap.mmap(-1, size * draw.randint(1, 64), flags)
    pages[::size] = bytes(len(pages) // size)
    return [objects, heap, mappings, pages]


def run_shifted(work: Callable[[], object], seed: int) -> None:
    """A C function ignores surplus arguments, but they take up to 4 KiB of the stack."""
    draw = random.Random(seed or None)
    taken = _take_memory(draw)
    padding = [0] * draw.randrange(512)
    ctypes.pythonapi.PyObject_CallObject(ctypes.py_object(work), None, *padding)
    del taken
