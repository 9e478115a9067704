"""What kind of values an array holds."""

from __future__ import annotations

import numpy as np

from . import floats
from .floats import Array

_SAMPLE = 1 << 16  # elements from which a quantile is taken


def sample_of(array: Array) -> Array:
    flat = array.reshape(-1)
    if flat.size <= _SAMPLE:
        return flat
    chosen: Array = flat[np.random.default_rng(0).integers(flat.size, size=_SAMPLE)]
    return chosen


def typical_size(array: Array) -> float:
    """The mean of the finite, nonzero magnitudes, kept within 1 to 16 times their upper quartile.

    Fill values, such as -1e9, are left out.
    """
    sizes = np.abs(sample_of(array).astype(np.result_type(array.dtype, float)))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    while sizes.size:
        top = sizes.max()
        rest = sizes[sizes < top / 4]
        if not rest.size or rest.max() > top / 16:
            quartile = np.quantile(sizes, 0.75)
            return float(np.clip(sizes.mean(), quartile, 16 * quartile))
        sizes = rest  # the largest values form a narrow band, with a gap beneath it
    return 0.0


def is_mask(array: Array) -> bool:
    """Whether it holds zeros and at most one other value, such as 1. Those are never rounded."""
    head = array.reshape(-1)[:4096]
    if len(np.unique(floats.widened(head))) > 2:
        return False
    others = array[array != 0]
    return others.size < array.size and bool(np.all(others == others[:1]))


def is_constant(array: Array) -> bool:
    """Whether the values are nearly equal. Whole numbers do not count: their sums are exact."""
    values = floats.widened(sample_of(array))
    is_even = np.abs(values - values[0]).max() <= np.abs(values[0]) / 256
    return bool(is_even and np.any(values != np.round(values)))
