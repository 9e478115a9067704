"""The time of one call, and of all the calls of a case."""

from __future__ import annotations

import functools
import resource
import statistics
import time
from collections import deque
from typing import Any, Callable

import torch

Call = Callable[[], Any]

# A call counts as this many medians at most, so that an interruption does not count as its work.
_MOST_MEDIANS = 5
_KEPT_SAMPLES = 256
_IDLE_CALL_NS = 500  # what a view costs in a model
_FEW_FAULTS = 16
# The stream waits so long before a call, so that the call's launch is queued when its turn comes.
_WAITING_CYCLES = 200_000
_MOST_PENDING = 256


class CpuClock:
    """A call from a dispatch mode takes a slower way into PyTorch than the model's own, and finds
    that way out of the caches. So two calls that do no work come first: one warms it, and the
    time of the other is subtracted."""

    def __init__(self) -> None:
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            tensor = torch.empty(1, device="cpu")
        self._idle = functools.partial(torch.ops.aten._unsafe_view.default._op, tensor, [1])

    def time(self, call: Call) -> tuple[Any, float]:
        idle_ns = 0
        if not torch.autograd._profiler_enabled():  # a trace must not show these calls
            with torch._C._DisableTorchDispatch():
                self._timed(self._idle)
                idle_ns = self._timed(self._idle)[1]
        result, ns = self._timed(call)
        return result, max(ns - idle_ns, 0) + _IDLE_CALL_NS

    @staticmethod
    def _timed(call: Call) -> tuple[Any, int]:
        start = time.perf_counter_ns()
        result = call()
        return result, time.perf_counter_ns() - start

    def time_again(self, call: Call) -> float:
        """Without one-time costs. Page faults are among them, if the heap only had to grow."""
        times = []
        for _ in range(2):
            faults = _page_faults()
            with torch._C._DisableTorchDispatch():
                times.append(self.time(call)[1])
            if _page_faults() - faults < _FEW_FAULTS:
                break
        return min(times)


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


class Times:
    """The first call of a case also pays one-time costs, such as planning a convolution. So it
    counts as long as the others, and only a case without others has its time."""

    def __init__(self) -> None:
        self.first_ns: float | None = None
        self._recent: list[float] = []
        self._later_ns = 0.0
        self._later_calls = 0

    def add(self, ns: float) -> None:
        if self.first_ns is None:
            self.first_ns = ns
            return
        self._recent.append(ns)
        if len(self._recent) == _KEPT_SAMPLES:
            self._fold()

    def _fold(self) -> None:
        most = _MOST_MEDIANS * statistics.median_low(self._recent)
        self._later_ns += sum(min(ns, most) for ns in self._recent)
        self._later_calls += len(self._recent)
        self._recent.clear()

    def per_call_ns(self) -> float:
        if self._recent:
            self._fold()
        return self._later_ns / self._later_calls if self._later_calls else self.first_ns or 0


class GpuClock:
    """Times calls with CUDA events, which are read later, so that the model need not wait."""

    def __init__(self) -> None:
        self._pending: deque[tuple[Any, Any, Callable[[float], None]]] = deque()

    def time(self, call: Call, device: torch.device, report: Callable[[float], None]) -> Any:
        cuda: Any = torch.cuda
        with cuda.device(device):
            start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
            cuda._sleep(_WAITING_CYCLES)
            start.record()
            result = call()
            end.record()
        self._pending.append((start, end, report))
        return result

    def read(self, keep: int = _MOST_PENDING) -> None:
        while len(self._pending) > keep:
            start, end, report = self._pending.popleft()
            end.synchronize()
            report(start.elapsed_time(end) * 1e6)
