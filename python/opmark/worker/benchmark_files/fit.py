"""Finds out, without allocating it, whether a problem is too large, and which globals to shrink."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..operators.definition import SkippedCaseError
from ..programs.modes import Unallocated
from ..programs.observer import CostObserver
from ..programs.program import Program, distinct, run_device
from ..programs.survey import check_bytes
from . import overrides
from .overrides import Overrides
from .problem import WEIGHTS_SEED, Problem

_REAL_ELEMENTS = 4096  # a constructor may read the values of a small tensor
_LEAST_TO_HALVE = 16  # smaller numbers, such as a kernel's size, tend to define the problem
_SEARCH_SECONDS = 5
_SECONDS_PER_ELEMENT = 2e-9  # that a call writes in float64
_CPU = torch.device("cpu")


@dataclass
class Limits:
    memory: float  # bytes
    seconds: float  # for one call of the reference in float64
    backends: int


@dataclass
class Size:
    """What was found before the problem failed, if it did; `steps` says how far it got."""

    steps: int = 0
    inputs: int = 0  # elements, the weights' included
    input_bytes: int = 0
    results: int = 0
    largest: int = 0
    written: int = 0
    flops: float = 0

    def tightest(self, limits: Limits) -> tuple[float, str]:
        """The largest ratio of a need to its limit, and a phrase for the first above 1."""
        # The command, the limit and each backend hold the tensors. Backends also build them.
        tensors = (3 + 2 * limits.backends) * (self.input_bytes + 4 * self.results)
        memory = check_bytes(self.inputs, self.results, self.largest) + tensors
        needs = [shortage(memory, limits.memory, "memory")]
        seconds = self.flops / _flops_per_second() if self.flops > 1e8 else 0
        if run_device() == _CPU:
            seconds += _SECONDS_PER_ELEMENT * self.written
        else:
            memory = tensors + 8 * (self.inputs + (3 + limits.backends) * self.largest)
            needs.append(shortage(memory, torch.cuda.mem_get_info()[1], "the GPU's memory"))
        phrase = (
            f"its reference would take {seconds:.3g} s per call in float64, and the limit is "
            f"{limits.seconds:.3g} s (--timeout)"
        )
        needs.append((seconds / limits.seconds, phrase))
        return max(needs)[0], next((cause for ratio, cause in needs if ratio > 1), "")

    def excess(self, limits: Limits) -> float:
        return self.tightest(limits)[0]


def _bytes(count: float) -> str:
    if count >= 1e9:
        return f"{count / 1e9:,.{int(count < 1e11)}f} GB"
    return f"{count / 1e6:.3g} MB"


def shortage(needed: float, available: float, kind: str) -> tuple[float, str]:
    phrase = (
        f"needs {_bytes(needed)} of {kind} to run and check, and {_bytes(available)} is available"
    )
    return needed / available, phrase


@functools.cache
def _flops_per_second() -> float:
    """Of a product of matrices in float64, on the run's device."""
    length = 384 if run_device() == _CPU else 4096
    matrix, best = torch.ones(length, length, dtype=torch.float64, device=run_device()), 1e9
    for _ in range(4):
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        best = min(best, time.perf_counter() - start)
    return 2 * length**3 / best


def size_of(path: str, replaced: Overrides, dtype: str | None) -> Size:
    """Not all code runs on the meta device. What it has shown by then is a lower bound."""
    size, observer = Size(), CostObserver()
    program = Program(print, {})
    with contextlib.suppress(Exception):
        problem = Problem(path, replaced, dtype)
        with contextlib.suppress(Exception), Unallocated(_REAL_ELEMENTS):
            program.arguments = problem.arguments(WEIGHTS_SEED, _CPU)
            size.steps += 1
        with Unallocated(_REAL_ELEMENTS):
            program.function = program.module = problem.model(device=_CPU)
        size.steps += 1
        with Unallocated(-1), observer:
            run = program.start()
            size.results = sum(each.numel() for each in run.results(run.call()).values())
        size.steps += 1
    tensors = [x for x in distinct(program.tensors()).values() if not torch.nn.parameter.is_lazy(x)]
    size.inputs = sum(each.numel() for each in tensors)
    size.input_bytes = sum(each.numel() * each.element_size() for each in tensors)
    size.largest, size.written, size.flops = observer.largest, observer.written, observer.flops
    return size


def _halved(value: Any) -> Any:
    """None if it is no size that is worth halving. Of a shape, the longest axis is halved."""
    if isinstance(value, (tuple, list)) and value and (half := _halved(max(value))):
        at = value.index(max(value))
        return type(value)([*value[:at], half, *value[at + 1 :]])
    return value // 2 if type(value) is int and value >= _LEAST_TO_HALVE else None


def _largest(value: Any) -> int:
    return int(max(value) if isinstance(value, (tuple, list)) else value)


def _smaller(problem: Problem, size: Size, limits: Limits) -> Iterator[tuple[Overrides, Size]]:
    """Halved globals that make a smaller problem which still works. The largest comes first, alone
    or else with those of the same size, which may have to stay equal."""
    values = {name: value for name, value in problem.literals().items() if _halved(value)}
    for length in sorted(set(map(_largest, values.values())), reverse=True):
        equal = {k: _halved(value) for k, value in values.items() if _largest(value) == length}
        helped = False
        for halves in [{name: half} for name, half in equal.items()] + [equal] * (len(equal) > 1):
            if helped and halves is equal:
                break
            found = size_of(problem.path, {**problem.replaced, **halves}, problem.dtype)
            works = found.steps >= size.steps and (found.results or not size.results)
            if works and found.excess(limits) < 0.9 * size.excess(limits):
                helped = True
                yield halves, found


def shrunk(problem: Problem, size: Size, limits: Limits) -> Overrides | None:
    """Globals with which it fits, if they are soon found."""
    end = time.monotonic() + _SEARCH_SECONDS
    while size.excess(limits) > 1:
        step = next(_smaller(problem, size, limits), None)
        if step is None or time.monotonic() > end:
            return None
        halves, size = step
        problem = Problem(problem.path, {**problem.replaced, **halves}, problem.dtype)
    return problem.replaced


def _advice(problem: Problem, size: Size, limits: Limits) -> str:
    values = problem.literals()
    helping = {name for halves, _ in _smaller(problem, size, limits) for name in halves}
    names = [k for k, value in values.items() if k in helping or (not helping and _halved(value))]
    if not names:
        return "none of its globals makes it smaller"
    listed = ", ".join(f"{name} ({overrides.text_of(values[name])})" for name in names)
    found = shrunk(problem, size, limits) or {}
    flags = " ".join(f"--set {k}={overrides.text_of(value)}" for k, value in found.items())
    return f"shrink {listed}" + (f", as with {flags}" if flags else " with --set")


def require_fit(problem: Problem, limits: Limits) -> None:
    size = size_of(problem.path, problem.replaced, problem.dtype)
    excess, cause = size.tightest(limits)
    if excess > 1:
        raise SkippedCaseError(f"{cause}; {_advice(problem, size, limits)}")
