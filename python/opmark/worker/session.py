"""Answers the command's requests: load, prepare, time and unload."""

from __future__ import annotations

import ctypes
import functools
import gc
from itertools import repeat
from os import getpid, kill
from resource import RUSAGE_SELF, getrusage
from signal import SIGSTOP
from time import perf_counter_ns
from typing import Any, Callable

import numpy as np

from . import heap
from .buffers import HUGE_TENSOR, address, allocate
from .gpu import Gpu, GpuArray
from .hosted import Case, Hosted, Kernel, WrongResultError

_CACHE_LINE = 64
_MARK, _MARKS = 0xFFF5A5A5FFA5A5A5, 8


def frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


@functools.cache
def _other_memory(size: int) -> np.ndarray[Any, Any]:
    """A word of each line, of more lines than the caches hold."""
    return np.ones(size // 8, np.int64)[:: _CACHE_LINE // 8]


def _page_faults() -> int:
    usage = getrusage(RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt


def _sample_words(output: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    words = output.reshape(-1).view(np.uint8)[: output.nbytes // 8 * 8].view(np.uint64)
    return words[:: -max(len(words) // _MARKS, 1)]


class Session:
    """One loaded case. The command reads and writes the first copy of its tensors."""

    def __init__(self, hosted: Hosted, gpu: Gpu | None, request: dict[str, Any]) -> None:
        self.hosted, self.gpu, self.request = hosted, gpu, request
        self.fragmented = heap.is_fragmented()
        heap.start_case(any(spec["bytes"] >= HUGE_TENSOR for spec in request["tensors"]))
        shared: dict[str, Any] = {}
        self.copies = [self._new_case(shared) for _ in range(request["copies"])]
        self.case = self.copies[0]
        self.kernels: list[Kernel] = []
        self.ungated = self.showing = False
        self.result: object = None
        self.shown: list[np.ndarray[Any, Any]] = []  # what the command is reading

    def _new_case(self, shared: dict[str, Any]) -> Case:
        request, specs = self.request, self.request["tensors"]
        params = {name: frozen(value) for name, value in request["params"].items()}
        arrays = [allocate(spec) for spec in specs]
        for array, spec in zip(arrays, specs if request["copies"] > 1 else ()):
            ctypes.memset(address(array), 0x5A, spec["bytes"])  # no timed call meets a new page
        gpu = self.gpu
        return Case(
            op=request["op"],
            params=params,
            keywords={name: params[name] for name in request["keywords"]},
            inputs=arrays[: request["inputs"]],
            outputs=arrays[request["inputs"] :],
            dtypes=[spec["dtype"] for spec in specs],
            fresh=request["fresh"],
            seed=request["seed"],
            shared=shared,
            on_gpu=[GpuArray(gpu, a, s["bytes"]) for a, s in zip(arrays, specs)] if gpu else [],
        )

    def _places(self, outputs: list[np.ndarray[Any, Any]]) -> list[int]:
        return [address(array) for array in self.case.inputs + outputs]

    def addresses(self) -> dict[str, object]:
        """The reply to `load`."""
        return {"tensors": self._places(self.case.outputs), "fragmented": self.fragmented}

    def _spread(self, written: list[list[int]]) -> None:
        """Passes on to the other copies what the command has written."""
        inputs = self.case.inputs
        for tensor, offset, size in written:
            if self.gpu:
                self.case.on_gpu[tensor].upload(offset, size)
            for copy in self.copies[1:] if tensor < len(inputs) else ():
                source = address(inputs[tensor]) + offset
                ctypes.memmove(address(copy.inputs[tensor]) + offset, source, size)
        for kernel in self.kernels if any(span[0] < len(inputs) for span in written) else ():
            if kernel.refresh:
                kernel.refresh()

    def prepare(self, request: dict[str, Any]) -> dict[str, object]:
        self._spread(request["written"])
        self.kernels = [self.hosted.OPERATORS[self.case.op](copy) for copy in self.copies]
        for kernel in self.kernels[1:]:  # each may compile something
            kernel.call()
        return {"allocates": self.kernels[0].allocates}

    def _repeat(self, call: Callable[[], object], count: int) -> int:
        """Each result is freed before the next call, as in a loop that drops them."""
        others = repeat(None, count - 1)
        start = perf_counter_ns()
        self.result = None
        for _ in others:
            call()
        self.result = call()
        return perf_counter_ns() - start

    def _cold_lap(self, count: int) -> int:
        """The last copy only brings the code back. The last call is on the one that is checked."""
        others = [kernel.call for kernel in self.kernels[count - 1 : 0 : -1]]
        last = self.kernels[0].call
        allocates = self.case.fresh or self.kernels[0].allocates
        watched = [] if allocates or not self.showing else self.copies[1:count]
        marks = [_sample_words(output) for copy in watched for output in copy.outputs]
        for words in marks:
            words[...] = _MARK
        self.result = None
        _other_memory(self.request["evict_bytes"]).sum()
        self.kernels[-1].call()
        start = perf_counter_ns()
        for call in others:
            call()
        self.result = last()
        nanoseconds = perf_counter_ns() - start
        if any((words == _MARK).any() for words in marks):
            raise WrongResultError("it left some copies of its output unwritten")
        return nanoseconds

    def _gpu_lap(self, gpu: Gpu, count: int, plain: bool) -> float:
        """A lap that waits for the device runs into the gate, and is done again without one."""
        while True:
            gpu.begin_lap(self.request["cold"] and not plain, not plain and not self.ungated)
            try:
                self._repeat(self.kernels[0].call, count)
            finally:
                nanoseconds = gpu.end_lap()
            if nanoseconds >= 0:
                return nanoseconds
            self.ungated = True

    def _lap(self, count: int, plain: bool) -> float:
        if self.gpu:
            return self._gpu_lap(self.gpu, count, plain)
        if len(self.copies) > 1 and not plain:
            return self._cold_lap(count)
        return self._repeat(self.kernels[0].call, count)

    def time(self, request: dict[str, Any]) -> dict[str, object]:
        case, per_lap, plain = self.case, request["per_lap"], request["plain"]
        case.poisons, case.freezes = request["poison"], request["given"]
        self.shown, self.showing = [], request["show"]
        self._spread(request["written"])
        gc.disable()  # as timeit does
        try:
            if request["warm"]:
                self._repeat(self.kernels[0].call, request["warm"])
            lefts = range(request["calls"], 0, -per_lap)
            faults_before = _page_faults()
            laps = [self._lap(min(per_lap, left), plain) for left in lefts]
            faults = _page_faults() - faults_before
            if request.get("freeze"):
                kill(getpid(), SIGSTOP)
        finally:
            gc.enable()
        for array in case.on_gpu if request["show"] else ():
            array.download()
        if request["show"] and (case.fresh or self.kernels[0].allocates):
            self.shown = self._returned_arrays()
        places = self._places(self.shown or case.outputs)
        return {"laps": laps, "faults": faults, "ungated": self.ungated, "tensors": places}

    def _returned_arrays(self) -> list[np.ndarray[Any, Any]]:
        results = self.result if isinstance(self.result, tuple) else (self.result,)
        arrays = [self.hosted.as_numpy(result) for result in results]
        if self.kernels[0].own_layout:
            arrays = [np.asarray(array, order="C") for array in arrays]
        names = self.case.dtypes[len(self.case.inputs) :]
        for index, expected in enumerate(self.case.outputs):
            array, dtype, shape = arrays[index], expected.dtype, expected.shape
            raw_bits = names[index] == "bfloat16" and array.itemsize == 2
            if array.shape != shape or not (array.dtype == dtype or raw_bits):
                raise WrongResultError(
                    f"it returned {array.dtype} {array.shape}, not {dtype} {shape}"
                )
            if not array.flags.c_contiguous:
                raise WrongResultError("it returned a view, not a contiguous result")
        return arrays


def release_memory() -> None:
    """Hands freed memory back, so that a worker holds only the case in hand."""
    gc.collect()
    heap.trim()
