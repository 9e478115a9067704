"""Finds a first function that computes in a narrower dtype than its arguments and results have."""

from __future__ import annotations

import contextlib
import itertools

import numpy as np

from ..verdict import floats
from ..verdict.floats import Array, DType
from .reference import Reference

_MOST_TRIED = 2  # inputs, the largest first
_CASTS: tuple[DType, ...] = (floats.FLOAT32, np.dtype(np.float16))


def _casts_input(first: Reference, k: int, dtype: DType) -> bool:
    """Whether it reads an input only in `dtype`. Then moving its elements by a small part of a
    rounding changes no bit of the results, but moving them by a few roundings changes many."""
    x = floats.rounded(floats.widened(first.values[k]), floats.like(first.values[k].dtype, dtype))

    def results(roundings: float) -> list[Array]:
        moved = np.asarray(x * (1 + roundings * floats.roundoff(dtype)))
        found = first.in_own_dtypes([*first.values[:k], moved, *first.values[k + 1 :]])
        return [np.nan_to_num(floats.numbers(y)) for y in found if floats.is_float(y.dtype)]

    unmoved = results(0)

    def share_changed(roundings: float) -> float:
        return float(max(np.mean(a != b) for a, b in zip(results(roundings), unmoved)))

    return not share_changed(1 / 4) and share_changed(8) > 1 / 4


def narrowest(first: Reference, is_wide: bool) -> DType | None:
    """PyTorch's casts are undone in float64. So if the results agree with those (`is_wide`), then
    what it computed in a narrow dtype, such as a mask, did not matter."""
    least = max(map(floats.roundoff, first.arguments.float_dtypes), default=0)
    found = set() if is_wide else set(first.traits.dtypes)
    numbers = [k for k, x in enumerate(first.values) if floats.is_float(x.dtype) and x.size]
    largest = sorted(numbers, key=lambda k: -first.values[k].size)[:_MOST_TRIED]
    for k, dtype in itertools.product(largest, _CASTS):
        with contextlib.suppress(Exception):
            if floats.roundoff(dtype) > least and _casts_input(first, k, dtype):
                found.add(dtype)
    narrower = (each for each in found if floats.roundoff(each) > least)
    return max(narrower, key=floats.roundoff, default=None)


def at_most(result: Array, precision: DType) -> Array:
    """Rounded to that precision, if it has more."""
    dtype = floats.like(result.dtype, precision)
    is_wider = floats.is_float(dtype) and floats.roundoff(dtype) > floats.roundoff(result.dtype)
    return floats.narrowed(floats.widened(result), dtype) if is_wider else result
