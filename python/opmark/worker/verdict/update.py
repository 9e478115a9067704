"""Tests the change that a call made to a tensor that it updates in place.

An optimiser's step in 16 bits is smaller than the rounding noise of a typical weight, so the usual
rule would pass a kernel that never makes it. The step still shows on the smallest weights.
"""

from __future__ import annotations

import numpy as np

from . import floats
from .floats import Array
from .values import sample_of

_VISIBLE = 8  # roundings of the element's own size: the least change that is looked at
_LEAST_COUNT = 8  # of such elements
_OFF, _OFF_SHARE = 0.5, 0.8  # it fails if the change is off by this much, in this share of them


def mismatch(name: str, initial: Array, got: Array, expected: Array) -> str | None:
    if not floats.is_float(got.dtype):
        return None
    before, got, expected = floats.widened(sample_of(initial)), sample_of(got), sample_of(expected)
    sizes = np.maximum(np.maximum(abs(before), abs(expected)), floats.smallest_normal(got.dtype))
    visible = abs(expected - before) > _VISIBLE * floats.roundoff(got.dtype) * sizes
    if np.count_nonzero(visible) < _LEAST_COUNT:
        return None
    ratios = (floats.widened(got) - before)[visible] / (expected - before)[visible]
    if np.mean(abs(ratios - 1) > _OFF) < _OFF_SHARE:
        return None
    ratio = float(np.median(ratios.real)) + 0.0  # no negative zero
    return f"the change in {name} is {ratio:.2g} times what it should be"
