"""Answers the command's requests: load, prepare, time and unload."""

from __future__ import annotations

import ctypes
import gc
from itertools import repeat
from time import perf_counter_ns
from typing import Any, Callable

import numpy as np

from .buffers import address, allocate
from .hosted import Case, Hosted, Kernel, WrongResultError

_libc = ctypes.CDLL(None)


def _frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


class Session:
    """One loaded case."""

    def __init__(self, hosted: Hosted, request: dict[str, Any]) -> None:
        params = {name: _frozen(value) for name, value in request["params"].items()}
        self.hosted = hosted
        self.case = Case(
            op=request["op"],
            params=params,
            keywords={name: params[name] for name in request["keywords"]},
            inputs=[allocate(spec) for spec in request["inputs"]],
            outputs=[allocate(spec) for spec in request["outputs"]],
            fresh=request["fresh"],
            seed=request["seed"],
        )
        self.expected = [(output.dtype, output.shape) for output in self.case.outputs]
        self.kernel = Kernel(lambda: None)
        self.result: object = None
        self.shown: list[np.ndarray[Any, Any]] = []  # what the command is reading

    def addresses(self) -> dict[str, object]:
        return {
            "inputs": [address(array) for array in self.case.inputs],
            "outputs": [address(array) for array in self.case.outputs],
        }

    def prepare(self) -> dict[str, object]:
        self.kernel = self.hosted.OPERATORS[self.case.op](self.case)
        return {"allocates": self.kernel.allocates}

    def _repeat(self, call: Callable[[], object], count: int) -> int:
        """Each result is freed before the next call, as in a loop that drops them."""
        others = repeat(None, count - 1)
        start = perf_counter_ns()
        self.result = None
        for _ in others:
            call()
        self.result = call()
        return perf_counter_ns() - start

    def time(self, warm: int, calls: int, per_lap: int, show: bool) -> dict[str, object]:
        call = self.kernel.call
        self.shown = []
        if self.kernel.refresh:
            self.kernel.refresh()
        gc.disable()  # as timeit does
        try:
            if warm:
                self._repeat(call, warm)
            laps = [self._repeat(call, min(per_lap, left)) for left in range(calls, 0, -per_lap)]
        finally:
            gc.enable()
        returns_outputs = show and (self.case.fresh or self.kernel.allocates)
        return {"laps": laps, "outputs": self._returned_addresses() if returns_outputs else []}

    def _returned_addresses(self) -> list[int]:
        results = self.result if isinstance(self.result, tuple) else (self.result,)
        arrays = [self.hosted.as_numpy(result) for result in results]
        if self.kernel.own_layout:
            arrays = [np.asarray(array, order="C") for array in arrays]
        for index, (dtype, shape) in enumerate(self.expected):
            array = arrays[index]
            raw_bits = self.case.params.get("dtype") == "bfloat16" and array.itemsize == 2
            if array.shape != shape or not (array.dtype == dtype or raw_bits):
                raise WrongResultError(
                    f"it returned {array.dtype} {array.shape}, not {dtype} {shape}"
                )
            if not array.flags.c_contiguous:
                raise WrongResultError("it returned a view, not a contiguous result")
        self.shown = arrays
        return [address(array) for array in arrays]


def release_memory() -> None:
    """Hands freed memory back, so that a worker holds only the case in hand."""
    gc.collect()
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
