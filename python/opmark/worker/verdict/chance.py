"""Checks of results that are random, by comparing them with more runs of the reference."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from . import floats
from .floats import Array
from .plan import Reference
from .values import sample_of

BY_SIZE = "shapes, finite values and their size"

_FALSE_ALARM = 1e-10  # the chance that a right kernel fails one test
_RUNS = 4
_LEAST_FOR_SIZE, _SIZE_FACTOR = 1024, 4.0


def _reals(array: Array) -> Array:
    values = floats.widened(array)
    return values.reshape(-1).view(float) if values.dtype.kind == "c" else values.astype(float)


def not_finite(got: Array, others: list[Array]) -> str | None:
    if np.isfinite(_reals(got)).all() or not all(np.isfinite(_reals(y)).all() for y in others):
        return None
    return "a result holds NaN or infinity, and the reference's does not"


def not_finite_among(
    numbers: Collection[int], reference: Reference, inputs: list[Array], results: list[Array]
) -> str | None:
    for number in (k for k in numbers if not_finite(results[k], [])):
        expected = reference([floats.widened(x) for x in inputs])[number]
        if fault := not_finite(results[number], [floats.narrowed(expected, results[number].dtype)]):
            return fault
    return None


def by_size(reference: Reference, inputs: list[Array], results: list[Array]) -> str | None:
    """For a reference of which nothing is known. Its elements may depend on each other in any way,
    so the size counts only where there are many, and all runs of the reference agree on it."""
    runs = [reference([floats.widened(x) for x in inputs]) for _ in range(_RUNS)]
    for got, others in zip(results, zip(*runs)):
        narrow = [floats.narrowed(y, got.dtype) for y in others]
        if fault := not_finite(got, narrow):
            return fault
        if got.size >= _LEAST_FOR_SIZE:
            own, *sizes = (float(np.abs(_reals(y)).mean()) for y in [got, *narrow])
            is_steady = 0 < max(sizes) < 1.1 * min(sizes) and len(set(sizes)) == _RUNS
            if is_steady and not min(sizes) / _SIZE_FACTOR < own < max(sizes) * _SIZE_FACTOR:
                return f"a result's mean size is {own:.3g}, and the reference's is {sizes[0]:.3g}"
    return None


def other_distribution(got: Array, other: Array) -> str | None:
    """The two-sample Kolmogorov-Smirnov test, for elements that are drawn independently.

    Kernels round random numbers differently, so a value also counts as its neighbours.
    """
    step = max(got.size // (1 << 15), 1) | 1  # no element twice, as that would look like a pattern
    own, theirs = (np.sort(_reals(y.flat[::step])) for y in (got, other))
    if not own.size:
        return None
    unit = 2 * floats.roundoff(got.dtype) if floats.is_float(got.dtype) else 0
    bound = math.sqrt(math.log(2 / _FALSE_ALARM) / own.size) + unit
    for first, second, word in ((own, theirs, "many"), (theirs, own, "few")):
        points = sample_of(first, 1024)
        below = first.searchsorted(points, "right") / own.size
        excess = below - second.searchsorted(points + unit * abs(points), "right") / own.size
        if excess.max() > bound:
            return (
                f"the result has too {word} values up to {points[excess.argmax()]:.4g}: their "
                f"share is off by {100 * excess.max():.0f} percentage points"
            )
    return None


def other_share(count: int, total: int, probability: float) -> bool:
    """Whether so many of `total` independent events are implausible, by Bernstein's inequality."""
    exponent = math.log(2 / _FALSE_ALARM)
    deviation = math.sqrt(2 * exponent * total * probability * (1 - probability))
    return abs(count - total * probability) > deviation + 2 / 3 * exponent
