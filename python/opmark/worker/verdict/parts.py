"""Judges a case slice by slice, so that a large one needs few float64 copies of its tensors."""

from __future__ import annotations

import functools
from typing import Callable, NamedTuple

import numpy as np

from . import floats, rule
from .floats import Array
from .noise import Noise
from .plan import Axes, Plan

_SLICE_ELEMENTS = 1 << 18  # of the largest tensor; a few float64 copies of it fit in a cache
_COSTLY_SLICES = 8  # at the least, so that later draws can keep most of them
_LEAST_RUN = 32  # neighbouring elements, so that a slice reads whole cache lines
_RENEWED = 8  # one in so many slices of a costly case gets new inputs with each draw


class Span(NamedTuple):
    """From `start` to below `end`, of `whole` equal shares of an axis."""

    start: int = 0
    end: int = 1
    whole: int = 1

    def of(self, x: Array, axis: int | None) -> Array:
        if axis is None:
            return x
        share = x.shape[axis] // self.whole
        return x[(slice(None),) * axis + (slice(self.start * share, self.end * share),)]


class Part:
    """A slice of a case, or all of it. The reference runs when it is first needed."""

    def __init__(self, measure: Callable[[Part], Noise], axes: Axes | None, span: Span) -> None:
        self.measure, self.axes, self.span = measure, axes, span

    @functools.cached_property
    def noise(self) -> Noise:
        return self.measure(self)

    def of_inputs(self, inputs: list[Array]) -> list[Array]:
        return list(map(self.span.of, inputs, self.axes.inputs)) if self.axes else inputs

    def of_results(self, results: list[Array]) -> list[Array]:
        return list(map(self.span.of, results, self.axes.results)) if self.axes else results

    def place(self, number: int, label: str) -> rule.Place:
        axis = self.axes.results[number] if self.axes else None
        start, end, whole = self.span
        length = 0 if axis is None else self.noise.outputs[number].expected.shape[axis]
        return rule.Place(label, axis, start * length // (min(end, whole) - start))

    def forget_noise(self) -> None:
        """Measured noise takes a dozen copies of a slice, which must not pile up."""
        if self.axes and self.noise.stage and not self.noise.plan.costly:
            del self.noise


def split(plan: Plan, tensors: list[Array], measure: Callable[[Part], Noise]) -> list[Part]:
    """`tensors` are the inputs and then the results."""
    axes = [*plan.slices.inputs, *plan.slices.results] if plan.slices else []
    sliced = [(x.size, x.shape[axis]) for x, axis in zip(tensors, axes) if axis is not None]
    size, length = max(sliced, default=(0, 0))[0], min((n for _, n in sliced), default=0)
    count = max(size // _SLICE_ELEMENTS, _COSTLY_SLICES * plan.costly)
    if count < 2 or length < 2:
        return [Part(measure, None, Span())]
    is_innermost = any(axis == x.ndim - 1 for x, axis in zip(tensors, axes))
    step = max(-(-length // count), _LEAST_RUN * is_innermost)
    return [Part(measure, plan.slices, Span(k, k + step, length)) for k in range(0, length, step)]


def keep_most(
    parts: list[Part],
    inputs: list[Array],
    old_parts: list[Part],
    old_inputs: list[Array],
    turn: int,
) -> None:
    """Puts the previous draw's values back into most slices, along with their references."""
    axes = parts[0].axes
    if not axes:
        return
    shared = ((x, old) for x, old, axis in zip(inputs, old_inputs, axes.inputs) if axis is None)
    if not all(np.array_equal(floats.numbers(x), floats.numbers(old)) for x, old in shared):
        return
    for number, (part, old) in enumerate(zip(parts, old_parts)):
        if (number - turn) % min(_RENEWED, len(parts)) and "noise" in vars(old):
            for new_values, old_values in zip(part.of_inputs(inputs), old.of_inputs(old_inputs)):
                new_values[...] = old_values
            part.noise = old.noise
            part.noise.inputs = part.of_inputs(inputs)
