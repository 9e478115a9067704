"""Makes and times each of a model's calls, and adds it to the recordings that are open."""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable

import torch

from ..aten_torch import OpOverload
from ..operators.aten.model_calls import Arguments
from .clocks import Call, CpuClock, GpuClock, Times
from .dispatch import Traits, traits_of
from .forms import Form, Layout, Numbers, frozen, tensors_in
from .memory import LEAST_COLD_BYTES, Cache, Weights, elements_spanned, last_cache_bytes, odd_kind
from .ranges import range_of
from .tally import Recording, Use

# One-time costs matter only in calls of this length.
_LEAST_REPEATED_NS, _MOST_REPEATED_NS = 50e3, 1e9
_MEMORY_BYTES_PER_NS = 5  # slow for any machine


class Watched:
    """One call. `tensors` has each of its tensors once, with the name of its argument."""

    def __init__(self, op: OpOverload, given: Arguments, run: Call) -> None:
        self.op, self.given, self.run = op, given, run
        self.traits: Traits = traits_of(op)
        first_uses: dict[int, tuple[str, torch.Tensor]] = {}
        for name, tensor in tensors_in(given):
            first_uses.setdefault(id(tensor), (name, tensor))
        self.tensors = list(first_uses.values())
        wanted = given.get("device")
        self.devices = {x.device for _, x in self.tensors if x.dim() or not x.is_cpu}
        self.devices |= {wanted} if isinstance(wanted, torch.device) else set()
        self.device = max(self.devices, key=lambda d: d.type != "cpu", default=torch.device("cpu"))


class Watcher:
    def __init__(self) -> None:
        self.weights = Weights()
        self.lock = threading.RLock()
        self._cpu, self._gpu = CpuClock(), GpuClock()
        self._caches: dict[torch.device, Cache] = {}

    def settle(self) -> None:
        with self.lock:
            self._gpu.read(keep=0)

    def _timed(self, run: Call, device: torch.device, report: Callable[[float], None]) -> Any:
        if device.type == "cuda":
            with self.lock:
                self._gpu.read()
            return self._gpu.time(run, device, report)
        result, ns = self._cpu.time(run)
        with self.lock:
            report(ns)
        return result

    def miss(self, name: str, run: Call, device: torch.device, into: list[Recording]) -> Any:
        """Makes a call that no case can hold."""

        def report(ns: float) -> None:
            for recording in into:
                recording.miss(name, device.type == "cuda", ns)

        return self._timed(run, device, report)

    def _form(self, call: Watched, uses: list[Use]) -> tuple[Form, Numbers]:
        layouts = {
            id(x): Layout(x.dtype, tuple(x.shape), x.stride(), place, use.weight is not None)
            for place, ((_, x), use) in enumerate(zip(call.tensors, uses))
        }
        arguments, numbers = frozen(call.op, call.given, layouts)
        needs_gradient = any(use.needs_gradient for use in uses)
        return Form(call.op, arguments, needs_gradient, call.device.type == "cuda"), numbers

    def _follow_memory(self, call: Watched, uses: list[Use], result: Any) -> int:
        """Marks the tensors that were in no cache, and returns their bytes."""
        if call.device not in self._caches:
            self._caches[call.device] = Cache(last_cache_bytes(call.device))
        cache, cold_bytes, blocks = self._caches[call.device], 0, []
        results = [y for _, y in tensors_in({"": result}) if not odd_kind(y)]
        for place, ((_, x), use) in enumerate(zip(call.tensors, uses)):
            # Each slice of a stacked weight is read on its own, but a result is written whole.
            address = x.data_ptr() if use.weight else x.untyped_storage().data_ptr()
            read = results[0] if call.traits.gathers and place == 0 and results else x
            size = min(read.numel(), elements_spanned(read)) * x.element_size()
            blocks.append((address, size))
            if size >= LEAST_COLD_BYTES and not cache.holds(address):
                is_first = not cache.has_overflowed
                use.is_cold, use.first_seen_in = not is_first, cache if is_first else None
                cold_bytes += size
        blocks += [(y.untyped_storage().data_ptr(), y.numel() * y.element_size()) for y in results]
        for address, size in blocks:
            cache.touch(address, size)
        return cold_bytes

    def _without_first_costs(self, call: Watched, ns: float, cold_bytes: int) -> float:
        """A second call has no one-time costs, but finds in the cache what the first did not."""
        if (
            not _LEAST_REPEATED_NS <= ns <= _MOST_REPEATED_NS
            or not call.traits.can_repeat(call.given)
            or torch.autograd._profiler_enabled()
        ):
            return ns
        return min(ns, self._cpu.time_again(call.run) + cold_bytes / _MEMORY_BYTES_PER_NS)

    def watch(self, call: Watched, into: list[Recording]) -> Any:
        traits, on_gpu = call.traits, call.device.type == "cuda"
        with torch._C._DisableTorchDispatch():
            has_graph = torch.is_grad_enabled()
            uses = [
                Use(
                    self.weights.of(x),
                    traits.writes(name, call.given),
                    has_graph and x.requires_grad,
                )
                for name, x in call.tensors
            ]
            for (_, x), use in zip(call.tensors, uses):
                if use.weight and not (traits.moves_no_data or traits.gathers):
                    use.weight.page_in(x)
        before = self._form(call, uses) if traits.reshapes_self else None
        places: list[Times] = []
        if on_gpu and not traits.moves_no_data:
            result, ns = self._timed(call.run, call.device, functools.partial(_add, places)), 0.0
        else:
            result, ns = self._cpu.time(call.run)

        with torch._C._DisableTorchDispatch():
            form, numbers = before or self._form(call, uses)  # an out= tensor has its size only now
            for (name, x), use in zip(call.tensors, uses):
                use.range = None if traits.moves_no_data else range_of(call.op, name, x)
        source = uses[0].weight if uses and call.op is torch.ops.aten._to_copy.default else None
        if source and not odd_kind(result):
            self.weights.add_copy(result, source)
        prepares = traits.makes_data or any(
            use.is_written and isinstance(x, torch.nn.Parameter)
            for (_, x), use in zip(call.tensors, uses)
        )
        with self.lock:
            cold_bytes = 0 if traits.moves_no_data else self._follow_memory(call, uses, result)
            places += [recording.add(form, numbers, uses, prepares) for recording in into]
        if not on_gpu:
            if any(times.first_ns is None for times in places):
                ns = self._without_first_costs(call, ns, cold_bytes)
            with self.lock:
                _add(places, ns)
        return result


def _add(places: list[Times], ns: float) -> None:
    for times in places:
        times.add(ns)
