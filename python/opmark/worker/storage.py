"""The memory of a Python worker's tensors. tool/worker/storage.h describes it."""

from __future__ import annotations

import functools
import itertools
import mmap
from typing import Any

import numpy as np

from . import protocol
from .buffers import address, allocate, bytes_of
from .gpu import Gpu, GpuArray
from .protocol import LoadRequest, WireTensor

Array = np.ndarray[Any, Any]

_MARK = np.uint64((protocol.MARK_HALF & 0xFFFFFFFF) * 0x100000001)


@functools.cache
def _other_memory(size: int) -> Array:
    return np.ones(size // 8, np.int64)[:: protocol.CACHE_LINE_BYTES // 8]


def evict(size: int) -> None:
    """Reads a word of each line of so much other memory that no cache holds a tensor any more."""
    _other_memory(size).sum()


@functools.cache
def _gap_memory() -> Array:
    """On whatever pages the system gives unasked, as a model's memory is."""
    words = np.frombuffer(mmap.mmap(-1, protocol.MOST_GAP_BYTES, flags=mmap.MAP_PRIVATE), np.int64)
    words.fill(1)
    return words


def pass_gap(size: int, step: int) -> None:
    """Reads a word every `step` bytes of so much other memory."""
    _gap_memory()[: size // 8 : step // 8].sum()


class Storage:
    """Tensors are numbered as in the protocol: the inputs, then the outputs."""

    def __init__(self, request: LoadRequest, gpu: Gpu | None) -> None:
        self.specs = specs = [WireTensor(**each) for each in request.inputs + request.outputs]
        self.input_count = count = len(request.inputs)
        for spec in specs[:count]:
            spec.cold |= request.cold
        # What a backend sees. An updated input is the output that it becomes.
        self.inputs = [count + s.twin if s.updated else k for k, s in enumerate(specs[:count])]
        self.outputs = [k for k in range(count, len(specs)) if not specs[k].updated]
        # Each updated tensor, and the one that holds its initial values.
        self.updates = [(k, s.twin) for k, s in enumerate(specs) if s.updated and k >= count]

        self.is_cold = request.cold or any(spec.cold for spec in specs)
        self.is_varied = any(spec.varied for spec in specs)
        self.has_cold_updates = any(specs[k].cold for _, k in self.updates)
        self.copied = [k for k in range(len(specs)) if self._has_copies(request, k)]
        self.copies_differ = self.is_varied or any(k >= count for k in self.copied)
        self.copies = [[allocate(vars(spec)) for spec in specs]]
        for _ in range(1, request.copies):
            own = {k: allocate(vars(specs[k])) for k in self.copied}
            self.copies.append([own.get(k, array) for k, array in enumerate(self.copies[0])])
        self.bytes = [[bytes_of(a, s.bytes) for a, s in zip(copy, specs)] for copy in self.copies]
        for buffers in self.bytes[1:]:
            for k in set(self.outputs).intersection(self.copied):
                buffers[k].fill(protocol.FIRST_TOUCH_BYTE)
        if self.is_cold and request.copies > 1:  # while it can have huge pages
            _other_memory(request.evict_bytes)
        pairs = zip(self.copies[0], specs)
        self.on_gpu = [GpuArray(gpu, array, spec.bytes) for array, spec in pairs] if gpu else []

    def _has_copies(self, request: LoadRequest, number: int) -> bool:
        spec = self.specs[number]
        if number < self.input_count:
            return spec.varied or (spec.cold and not spec.updated)
        return self.has_cold_updates if spec.updated else request.cold and not request.fresh

    def addresses(self, results: dict[int, Array], copy: int = 0) -> list[int]:
        """Where the command finds the tensors. `results` take the place of some outputs."""
        return [address(results.get(k, array)) for k, array in enumerate(self.copies[copy])]

    def spread(self, written: list[list[int]]) -> None:
        """Passes on to the other copies what the command has written. A varied input's copies keep
        their own values."""
        for tensor, offset, size in written:
            if self.on_gpu:
                self.on_gpu[tensor].upload(offset, size)
            if tensor < self.input_count and not self.specs[tensor].varied:
                part = slice(offset, offset + size)
                for buffers in self.bytes[1:] if tensor in self.copied else ():
                    buffers[tensor][part] = self.bytes[0][tensor][part]

    def spread_margins(self) -> None:
        for array in self.on_gpu:
            array.upload_margins()

    def restore(self, copy: int) -> None:
        """Gives the updated tensors of one copy their initial values again."""
        buffers = self.bytes[copy]
        for updated, initial in self.updates:
            if self.on_gpu:
                self.on_gpu[updated].copy_from(self.on_gpu[initial])
            else:
                buffers[updated][:] = buffers[initial]

    def collect(self) -> None:
        """Brings the tensors back from the GPU."""
        for array in self.on_gpu:
            array.download()

    def mark_outputs(self, copies: list[int]) -> list[tuple[Array, Array]]:
        """Marks some words of the outputs in those of the copies that the command cannot see.

        No call overwrites a mark between the elements of a strided output, so that one gets none.
        """
        marks = []
        wanted = [k for k in self.outputs if k in self.copied and not self.specs[k].optional]
        for copy, k in itertools.product(filter(None, copies), wanted):
            buffer = self.bytes[copy][k]
            words = buffer[: buffer.size // 8 * 8].view(np.uint64)
            if words.size and self.copies[copy][k].nbytes == buffer.size:
                steps = np.arange(protocol.MARKS_PER_OUTPUT)
                places = (words.size - 1) * steps // steps[-1]
                words[places] = _MARK
                marks.append((words, places))
        return marks

    def _was_updated(self, copy: int) -> bool:
        buffers = self.bytes[copy]
        return any(not np.array_equal(buffers[a], buffers[b]) for a, b in self.updates)

    def shows_skipped_call(self, copies: list[int], marks: list[tuple[Array, Array]]) -> bool:
        """Whether a mark is left, or equal inputs have been updated in only some of the copies."""
        if any((words[places] == _MARK).any() for words, places in marks):
            return True
        comparable = self.has_cold_updates and not self.is_varied
        return comparable and len(set(map(self._was_updated, copies))) > 1
