"""One case in a Python worker. tool/worker/session.c does the same for a native one."""

from __future__ import annotations

import contextlib
import gc
from itertools import cycle, islice, repeat
from os import getpid, kill
from resource import RUSAGE_SELF, getrusage
from signal import SIGSTOP
from time import perf_counter_ns
from typing import Any, Callable

import numpy as np

from . import heap, protocol, storage
from .gpu import Gpu
from .hosted import Case, Hosted, Kernel, WrongResultError, implementation
from .protocol import LoadReply, LoadRequest, PrepareReply, PrepareRequest, TimeReply, TimeRequest
from .returned import returned_arrays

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
    """Each copy of the tensors has a kernel. The calls take the copies in descending order."""

    def __init__(self, hosted: Hosted, gpu: Gpu | None, request: LoadRequest) -> None:
        self.hosted, self.gpu, self.load, self.timing = hosted, gpu, request, TimeRequest()
        self.fragmented = heap.is_fragmented()
        sizes = [spec.get("bytes", 0) for spec in request.inputs + request.outputs]
        heap.start_case(max(sizes, default=0) >= protocol.HUGE_TENSOR_BYTES)
        self.storage = storage.Storage(
            request, None if getattr(hosted, "HAS_OWN_GPU_MEMORY", False) else gpu
        )
        self.gpu_bytes_at_load = gpu.memory_in_use() if gpu else 0
        shared: dict[str, Any] = {}
        self.cases = [self._new_case(arrays, shared) for arrays in self.storage.copies]
        self.kernels: list[Kernel] = []
        self.latest = self.checked = 0  # the copies of the latest call, and of the latest check
        self.ungated = self.throttled = False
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
            copies=request.copies,
            gpu=self.gpu,
            on_gpu=[tensors.on_gpu[k] for k in seen] if tensors.on_gpu else [],
        )

    def loaded(self) -> LoadReply:
        each = (self.storage.addresses({}, copy) for copy in range(len(self.cases)))
        return LoadReply([address for addresses in each for address in addresses], self.fragmented)

    def _take_in(self, written: list[list[int]]) -> None:
        self.storage.spread(written)
        if any(tensor < self.storage.input_count for tensor, _, _ in written):
            for kernel in self.kernels:
                if kernel.refresh:
                    kernel.refresh()

    def _restore(self, copy: int) -> None:
        self.storage.restore(copy)
        if restore := self.kernels[copy].restore:
            restore()

    def _collect(self, copy: int) -> None:
        if collect := self.kernels[copy].collect:
            collect()

    def _add_kernel(self) -> Kernel:
        copy, make_kernel = len(self.kernels), implementation(self.hosted, self.load)
        assert make_kernel
        self.storage.restore(copy)
        self.kernels.append(make_kernel(self.cases[copy]))
        return self.kernels[copy]

    def prepare(self, request: PrepareRequest) -> PrepareReply:
        """Only the first copy, which serves single calls. So the time to prepare is that of one."""
        self.storage.spread_margins()
        self._take_in(request.written)
        kernel = self._add_kernel()
        return PrepareReply(allocates=kernel.allocates, threads=kernel.threads)

    def _prepare_other_copies(self) -> None:
        for copy in range(len(self.kernels), len(self.cases)):
            kernel = self._add_kernel()
            self._restore(copy)
            kernel.call()  # each may compile something

    def _next_copies(self, count: int) -> list[int]:
        return [(self.latest - 1 - k) % len(self.kernels) for k in range(count)]

    def _time_calls(self, calls: list[Callable[[], object]], count: int) -> int:
        """Takes `calls` in turn. Each result is freed before the next call, as in a loop that drops
        them."""
        others, last = islice(cycle(calls), count - 1), calls[(count - 1) % len(calls)]
        start = perf_counter_ns()
        self.result = None
        for call in others:
            call()
        self.result = last()
        return perf_counter_ns() - start

    def _repeat(self, count: int) -> int:
        copies = self._next_copies(min(count, len(self.kernels)))
        self.latest = (self.latest - count) % len(self.kernels)
        return self._time_calls([self.kernels[copy].call for copy in copies], count)

    @property
    def _is_cold(self) -> bool:
        return self.storage.is_cold and self.timing.is_sample

    @property
    def _is_on_cold_copies(self) -> bool:
        return self._is_cold and len(self.kernels) > 1

    @property
    def _restores(self) -> bool:
        """Whether a call changes something that the next one reads."""
        return bool(self.storage.updates or self.kernels[0].restore)

    @property
    def _returns_results(self) -> bool:
        return self.load.fresh or self.kernels[0].allocates

    def _time_on_gpu(self, gpu: Gpu, count: int) -> float:
        """A call that waits for the device also waits for the blocking kernel. The batch is then
        run again without one."""
        while True:
            gpu.begin_batch(self._is_cold, self.timing.is_sample and not self.ungated)
            try:
                self._repeat(count)
            finally:
                nanoseconds = gpu.end_batch()
            if nanoseconds >= 0:
                return nanoseconds
            self.ungated = True
            self._restore(0)

    def _time_in_a_row(self, count: int) -> float:
        return self._time_on_gpu(self.gpu, count) if self.gpu else self._repeat(count)

    def _cost_of_clock(self) -> int:
        """What `_time_calls` reports for one call, less what each further call would add."""
        trials = protocol.CLOCK_TRIALS
        one, two = (
            sorted(self._time_calls([int], n) for _ in range(trials))[trials // 2] for n in (1, 2)
        )
        return max(2 * one - two, 0)

    def _time_one_by_one(self, count: int, restores: bool) -> float:
        """For calls that have untimed work between them. The cost of reading the clock is taken
        off."""
        start, timed = perf_counter_ns(), 0.0
        for _ in range(count):
            if restores:
                self._restore(*self._next_copies(1))
            if restores and self._is_cold and not self._is_on_cold_copies and not self.gpu:
                storage.evict(self.load.evict_bytes)
            if self.timing.gap_bytes:
                storage.pass_gap(self.timing.gap_bytes, self.timing.gap_step)
            timed += self._time_in_a_row(1) - self.clock_cost
        timed = max(timed, 0)
        self.restoring += max(perf_counter_ns() - start - timed, 0)
        return timed

    def _time_next(self, count: int, restores: bool) -> float:
        if restores or self.timing.gap_bytes:
            return self._time_one_by_one(count, restores)
        return self._time_in_a_row(count)

    def _warm_up(self, count: int) -> None:
        for step in repeat(1, count) if self._restores or not count else [count]:
            self._restore(*self._next_copies(1))
            self._repeat(step)

    def _time_on_cold_copies(self, count: int) -> float:
        """Each call has its own copy of the cold tensors. The untimed calls, which bring the
        code and the warm tensors back into the caches, follow the sweep and have copies too."""
        tensors, spare = self.storage, self.timing.warm_calls
        copies = self._next_copies(spare + count)
        watched = copies if self.timing.will_check else []
        for copy in copies if tensors.has_cold_updates else ():
            self._restore(copy)
        marks = tensors.mark_outputs([] if self._returns_results else watched)
        self.result = None
        storage.evict(self.load.evict_bytes)
        self._warm_up(spare)
        nanoseconds = self._time_next(count, self._restores and not tensors.has_cold_updates)
        for copy in watched if tensors.has_cold_updates else ():
            self._collect(copy)
        if tensors.shows_skipped_call(watched, marks):
            raise WrongResultError("it left some copies of its output unwritten")
        return nanoseconds

    def _time_batch(self, count: int) -> float:
        if self._is_on_cold_copies:
            nanoseconds = self._time_on_cold_copies(count)
        else:
            nanoseconds = self._time_next(count, self._restores)
        if self.timing.slowdown > 0 and not self.gpu:
            nanoseconds += _spin(nanoseconds * self.timing.slowdown)
        return nanoseconds

    def _choose_first_copy(self, batches: int) -> None:
        """The command can check only the first copy of tensors that differ from copy to copy, so
        the last call must be on that one. If they do not, it checks the others in turn, since it
        has single calls for the first. Any other sample goes on where the last one ended."""
        request, copies, last = self.timing, len(self.kernels), 0
        if request.is_sample and not request.will_check:
            return
        if request.is_sample and copies > 1 and not self.storage.copies_differ:
            last = self.checked = self.checked % (copies - 1) + 1
        untimed = request.warm_calls * (batches if self._is_on_cold_copies else 1)
        self.latest = (last + untimed + request.calls) % copies

    def _is_throttled(self) -> bool:
        return self.gpu is not None and self.timing.is_sample and self.gpu.is_throttled()

    def _gpu_bytes(self, kernel: Kernel) -> int:
        if kernel.gpu_bytes is not None or not self.gpu:
            return kernel.gpu_bytes or 0
        return self.gpu.memory_in_use() - self.gpu_bytes_at_load

    def _time_batches(self) -> tuple[list[float], int]:
        """Their times, and the page faults during them."""
        request, most = self.timing, self.timing.calls_per_batch
        sizes = [min(most, left) for left in range(request.calls, 0, -most)]
        self._choose_first_copy(len(sizes))
        gc.disable()  # as timeit does
        try:
            if (self._restores or request.gap_bytes) and not self.gpu:
                self.clock_cost = self._cost_of_clock()
            self._warm_up(0 if self._is_on_cold_copies else request.warm_calls)
            self.throttled = self._is_throttled()
            faults_before, start = _page_faults(), perf_counter_ns()
            batches = list(map(self._time_batch, sizes))
            if self.gpu:
                self.restoring = max(perf_counter_ns() - start - sum(batches), 0)
            faults = _page_faults() - faults_before
            self.throttled = self.throttled or self._is_throttled()
            if request.pause:
                kill(getpid(), SIGSTOP)
        finally:
            gc.enable()
        return batches, faults

    def time(self, request: TimeRequest) -> TimeReply:
        self.timing, self.shown, self.restoring = request, {}, 0
        for case in self.cases:
            case.poisons, case.uses_given = request.poison, request.use_given
        self._take_in(request.written)
        if request.is_sample or request.calls > 1:
            self._prepare_other_copies()
        with heap.small_pages() if self.load.small_pages else contextlib.nullcontext():
            batches, faults = self._time_batches()
        kernel = self.kernels[self.latest]
        if request.will_check:
            self._collect(self.latest)
            self.storage.collect()
            if self._returns_results:
                self.shown = returned_arrays(self.result, kernel, self.hosted, self.storage)
        addresses, method = self.storage.addresses(self.shown), kernel.method
        return TimeReply(
            batches,
            self.restoring,
            faults,
            addresses,
            self.ungated,
            method() if method else None,
            self.throttled,
            self._gpu_bytes(kernel),
        )


def release_memory() -> None:
    """Hands freed memory back, so that a worker holds only the case in hand."""
    gc.collect()
    heap.trim()
