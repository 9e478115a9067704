"""One case in a Python worker. tool/worker/session.c does the same for a native one."""

from __future__ import annotations

import gc
from itertools import repeat
from os import getpid, kill
from resource import RUSAGE_SELF, getrusage
from signal import SIGSTOP
from time import perf_counter_ns
from typing import Any, Callable

import numpy as np

from . import heap, protocol, storage
from .buffers import bytes_of, empty_like, has_layout_of
from .gpu import Gpu
from .hosted import Case, Hosted, Kernel, WrongResultError, implementation
from .protocol import LoadReply, LoadRequest, PrepareReply, PrepareRequest, TimeReply, TimeRequest

Array = np.ndarray[Any, Any]


def _page_faults() -> int:
    usage = getrusage(RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt


def _spin(nanoseconds: float) -> int:
    """Waits for about so long, and returns how long it took."""
    start = now = perf_counter_ns()
    while now - start < nanoseconds:
        now = perf_counter_ns()
    return now - start


class Session:
    """The command reads and writes the first copy of the tensors."""

    def __init__(self, hosted: Hosted, gpu: Gpu | None, request: LoadRequest) -> None:
        self.hosted, self.gpu, self.load, self.timing = hosted, gpu, request, TimeRequest()
        self.fragmented = heap.is_fragmented()
        sizes = [spec.get("bytes", 0) for spec in request.inputs + request.outputs]
        heap.start_case(max(sizes, default=0) >= protocol.HUGE_TENSOR_BYTES)
        self.storage = storage.Storage(request, gpu)
        shared: dict[str, Any] = {}
        self.cases = [self._new_case(arrays, shared) for arrays in self.storage.copies]
        self.kernels: list[Kernel] = []
        self.ungated = False
        self.clock_cost = self.restoring = 0.0  # in nanoseconds
        self.result: object = None
        self.shown: dict[int, Array] = {}  # the results that the command is reading

    def _new_case(self, arrays: list[Array], shared: dict[str, Any]) -> Case:
        request, tensors = self.load, self.storage
        params, seen = protocol.frozen_params(request.params), tensors.inputs + tensors.outputs
        return Case(
            op=request.op,
            params=params,
            keywords={name: params[name] for name in request.keywords},
            inputs=[arrays[k] for k in tensors.inputs],
            outputs=[arrays[k] for k in tensors.outputs],
            dtypes=[tensors.specs[k].dtype for k in seen],
            fresh=request.fresh,
            seed=request.seed,
            specs=[tensors.specs[k] for k in seen],
            shared=shared,
            call=request.call,
            on_gpu=[tensors.on_gpu[k] for k in seen] if self.gpu else [],
        )

    def loaded(self) -> LoadReply:
        return LoadReply(self.storage.addresses({}), self.fragmented)

    def _take_in(self, written: list[list[int]]) -> None:
        self.storage.spread(written)
        if any(tensor < self.storage.input_count for tensor, _, _ in written):
            for kernel in self.kernels:
                if kernel.refresh:
                    kernel.refresh()

    def prepare(self, request: PrepareRequest) -> PrepareReply:
        self._take_in(request.written)
        for copy in range(len(self.cases)):
            self.storage.restore(copy)
        prepare = implementation(self.hosted, self.load)
        assert prepare
        self.kernels = [prepare(case) for case in self.cases]
        for kernel in self.kernels[1:]:  # each may compile something
            kernel.call()
        return PrepareReply(allocates=self.kernels[0].allocates)

    def _repeat(self, call: Callable[[], object], count: int) -> int:
        """Each result is freed before the next call, as in a loop that drops them."""
        others = repeat(None, count - 1)
        start = perf_counter_ns()
        self.result = None
        for _ in others:
            call()
        self.result = call()
        return perf_counter_ns() - start

    @property
    def _is_cold(self) -> bool:
        return self.load.cold and self.timing.is_sample

    @property
    def _returns_results(self) -> bool:
        return self.load.fresh or self.kernels[0].allocates

    def _time_on_copies(self, count: int) -> int:
        """Each call has its own copy of the tensors. An untimed call on the spare copy first brings
        the code back into the caches. The last call is on the copy that the command checks."""
        others = [kernel.call for kernel in self.kernels[count - 1 : 0 : -1]]
        last = self.kernels[0].call
        watched = count if self.timing.will_check else 0
        for copy in [*range(count), -1]:
            self.storage.restore(copy)
        marks = self.storage.mark_outputs(0 if self._returns_results else watched)
        self.result = None
        storage.evict(self.load.evict_bytes)
        self.kernels[-1].call()
        start = perf_counter_ns()
        for call in others:
            call()
        self.result = last()
        nanoseconds = perf_counter_ns() - start
        if self.storage.shows_skipped_call(watched, marks):
            raise WrongResultError("it left some copies of its output unwritten")
        return nanoseconds

    def _time_on_gpu(self, gpu: Gpu, count: int) -> float:
        """A call that waits for the device also waits for the blocking kernel. The batch is then
        run again without one."""
        while True:
            gpu.begin_batch(self._is_cold, self.timing.is_sample and not self.ungated)
            try:
                self._repeat(self.kernels[0].call, count)
            finally:
                nanoseconds = gpu.end_batch()
            if nanoseconds >= 0:
                return nanoseconds
            self.ungated = True
            self.storage.restore()

    def _time_in_a_row(self, count: int) -> float:
        if self.gpu:
            return self._time_on_gpu(self.gpu, count)
        return self._repeat(self.kernels[0].call, count)

    def _cost_of_clock(self) -> int:
        """What `_repeat` reports for one call, less what each further call would add."""
        trials = protocol.CLOCK_TRIALS
        one, two = (
            sorted(self._repeat(int, n) for _ in range(trials))[trials // 2] for n in (1, 2)
        )
        return max(2 * one - two, 0)

    def _time_with_restoring(self, count: int) -> float:
        """Updated tensors are restored before every call, so each call is timed on its own, and the
        cost of reading the clock is taken off."""
        start, timed = perf_counter_ns(), 0.0
        for _ in range(count):
            self.storage.restore()
            if self._is_cold and not self.gpu:
                storage.evict(self.load.evict_bytes)
            timed += self._time_in_a_row(1) - self.clock_cost
        timed = max(timed, 0)
        self.restoring += max(perf_counter_ns() - start - timed, 0)
        return timed

    def _time_batch(self, count: int) -> float:
        nanoseconds: float
        if self._is_cold and len(self.cases) > 1:
            nanoseconds = self._time_on_copies(count)
        elif self.storage.updates:
            nanoseconds = self._time_with_restoring(count)
        else:
            nanoseconds = self._time_in_a_row(count)
        if self.timing.slowdown > 0 and not self.gpu:
            nanoseconds += _spin(nanoseconds * self.timing.slowdown)
        return nanoseconds

    def _warm_up(self, count: int) -> None:
        for step in repeat(1, count) if self.storage.updates or not count else [count]:
            self.storage.restore()
            self._repeat(self.kernels[0].call, step)

    def time(self, request: TimeRequest) -> TimeReply:
        self.timing, self.shown, self.restoring = request, {}, 0
        self.cases[0].poisons, self.cases[0].uses_given = request.poison, request.use_given
        self._take_in(request.written)
        gc.disable()  # as timeit does
        try:
            if self.storage.updates and not self.gpu:
                self.clock_cost = self._cost_of_clock()
            self._warm_up(request.warm_calls)
            most, faults_before = request.calls_per_batch, _page_faults()
            batches = [self._time_batch(min(most, left)) for left in range(request.calls, 0, -most)]
            faults = _page_faults() - faults_before
            if request.pause:
                kill(getpid(), SIGSTOP)
        finally:
            gc.enable()
        if request.will_check:
            self.storage.collect()
            self.shown = self._returned_arrays() if self._returns_results else {}
        addresses, method = self.storage.addresses(self.shown), self.kernels[0].method
        return TimeReply(
            batches, self.restoring, faults, addresses, self.ungated, method() if method else None
        )

    def _returned_arrays(self) -> dict[int, Array]:
        """By the number of the output that each stands for."""
        unpack = self.kernels[0].unpack
        returned = unpack(self.result) if unpack else self.result
        results = returned if isinstance(returned, tuple) else (returned,)
        numbers = self.storage.outputs
        if len(results) < len(numbers):
            raise WrongResultError(f"it returned {len(results)} of {len(numbers)} outputs")
        return {
            k: self._in_form_of(k, self._as_array(k, result))
            for k, result in zip(numbers, results)
            if not self.storage.specs[k].absent
        }

    def _as_array(self, number: int, result: object) -> Array:
        """An optional output that was left out holds only poison, as if it had not been written."""
        spec = self.storage.specs[number]
        if result is not None:
            return self.hosted.as_numpy(result)
        if not spec.optional:
            raise WrongResultError(f"it returned None for {spec.name}")
        unwritten = empty_like(self.storage.copies[0][number])
        bytes_of(unwritten, spec.bytes).fill(protocol.POISON_NAN)
        return unwritten

    def _in_form_of(self, number: int, array: Array) -> Array:
        expected = self.storage.copies[0][number]
        dtype, shape = expected.dtype, expected.shape
        raw_bits = self.storage.specs[number].dtype == "bfloat16" and array.itemsize == 2
        if array.shape != shape or not (array.dtype == dtype or raw_bits):
            raise WrongResultError(f"it returned {array.dtype} {array.shape}, not {dtype} {shape}")
        if has_layout_of(array, expected):
            return array
        if not self.kernels[0].own_layout:
            wanted = (
                "a contiguous result" if expected.flags.c_contiguous else "the output's strides"
            )
            raise WrongResultError(f"it returned a view, not {wanted}")
        copy = empty_like(expected).view(array.dtype)
        copy[...] = array
        return copy


def release_memory() -> None:
    """Hands freed memory back, so that a worker holds only the case in hand."""
    gc.collect()
    heap.trim()
