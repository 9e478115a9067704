"""What kind of values an array holds."""

from __future__ import annotations

import functools
import itertools
from typing import Callable

import numpy as np

from . import floats
from .floats import Array

_SAMPLE = 1 << 16  # elements from which a quantile is taken
_FEW = 1 << 13  # and a typical size, unless most of them are zero
_LEAST_CONSTANT = 16  # fewer elements can be equal by chance


@functools.lru_cache(maxsize=16)
def _places(size: int, count: int) -> Array:
    return np.sort(np.random.default_rng(0).integers(size, size=count))


def sample_of(array: Array, count: int = _SAMPLE) -> Array:
    """Arrays of one shape are sampled at the same places."""
    if array.size <= count:
        return array.reshape(-1)
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    chosen: Array = flat[_places(array.size, count)]
    return chosen


def typical_size(array: Array) -> float:
    """The mean of the finite, nonzero magnitudes, kept within 1 to 16 times their upper quartile.

    Fill values, such as -1e9, are left out.
    """
    sample = sample_of(array, _FEW)
    if array.size > _FEW and np.count_nonzero(sample) < _FEW / 16:
        sample = sample_of(array[array != 0], _FEW)
    sizes = np.sort(np.abs(sample.astype(np.result_type(array.dtype, float))))
    sizes = sizes[sizes.searchsorted(0, "right") : sizes.searchsorted(np.inf)]
    while sizes.size:
        rest = sizes[: sizes.searchsorted(sizes[-1] / 4)]
        if not rest.size or rest[-1] > sizes[-1] / 16:
            below, part = divmod(3 * (sizes.size - 1), 4)
            quartile = sizes[below] + part / 4 * (sizes[below + bool(part)] - sizes[below])
            return float(min(max(sizes.mean(), quartile), 16 * quartile))
        sizes = rest  # the largest values form a narrow band, with a gap beneath it
    return 0.0


def is_mask(array: Array) -> bool:
    """Whether it holds zeros and at most one other value, such as 1. Those are never rounded."""
    if len(np.unique(floats.widened(array.flat[:256]))) > 2:
        return False
    values = floats.numbers(array)
    others = values[values != 0]
    return others.size < array.size and bool(np.all(others == others[:1]))


def proves_nothing(expected: list[Array], may_be_constant: bool) -> str | None:
    """If a reference's results would hide any fault, this says what was checked all the same."""
    arrays = [floats.numbers(y) for y in expected if y.size]

    def holds_for_all(test: Callable[[Array], Array]) -> bool:
        heads = (y.flat[:64] for y in arrays)
        return bool(arrays) and all(test(y).all() for y in itertools.chain(heads, arrays))

    if holds_for_all(np.isnan):
        return "only that it is NaN throughout, as the reference is"
    is_large = any(y.size >= _LEAST_CONSTANT for y in arrays)
    if is_large and not may_be_constant and holds_for_all(lambda y: y == y.flat[0]):
        return "only that it is constant, as the reference is"
    return None


def is_constant(array: Array) -> bool:
    """Whether the values are nearly equal. Whole numbers do not count: their sums are exact."""
    values = floats.widened(sample_of(array))
    is_even = np.abs(values - values[0]).max() <= np.abs(values[0]) / 256
    return bool(is_even and np.any(values != np.round(values)))
