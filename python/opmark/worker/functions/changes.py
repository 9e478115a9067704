"""Other inputs than the caller's, on which a cached answer shows.

Nothing is known about what the values mean, so each change keeps all that it can: indices stay in
range, sorted data stays sorted, and a symmetric, triangular or positive-definite matrix stays one
under the first change. Results on these inputs are only tested for being the old ones.
"""

from __future__ import annotations

from typing import Callable

import numpy as np

from ..verdict import floats
from ..verdict.floats import Array

Change = Callable[[Array, np.random.Generator], Array]

FACTORS = (0.7, 0.95)  # below 1, so that nothing overflows or leaves a range such as [-1, 1]


def _is_sorted(array: Array, axis: int) -> bool:
    lines = np.moveaxis(floats.numbers(array), axis, 0)
    if len(lines) < 2 or array.dtype.kind == "c":
        return False
    return bool(np.all(lines[1:] >= lines[:-1]) or np.all(lines[1:] <= lines[:-1]))


def rescaled(array: Array, rng: np.random.Generator) -> Array:
    """A matrix A becomes C·A·D for positive diagonal C and D, with C = D if it is square. One
    factor for all elements would not show in a function that normalises its input."""
    if not floats.is_float(array.dtype):
        return array
    values = floats.widened(array)
    if not array.ndim or any(_is_sorted(array, axis) for axis in range(array.ndim)):
        values *= rng.uniform(*FACTORS)
    elif array.ndim == 1:
        values *= rng.uniform(*FACTORS, array.shape)
    else:
        rows, columns = (rng.uniform(*FACTORS, length) for length in array.shape[-2:])
        values *= np.outer(rows, rows if len(rows) == len(columns) else columns)
    return floats.narrowed(values, array.dtype)


def _first_long_axis(array: Array) -> int | None:
    return next((axis for axis, length in enumerate(array.shape) if length > 1), None)


def shuffled(array: Array, rng: np.random.Generator) -> Array:
    """Whole slices move, so that each column keeps its range, and distinct indices stay so."""
    axis = _first_long_axis(array)
    if axis is None or _is_sorted(array, axis):
        return array
    return array.take(rng.permutation(array.shape[axis]), axis)


def resampled(array: Array, rng: np.random.Generator) -> Array:
    """Repeats some slices and drops others. The order and both ends stay, as offsets need."""
    axis = _first_long_axis(array)
    if axis is None:
        return array
    length = array.shape[axis]
    places = np.sort(rng.integers(length, size=length))
    places[[0, -1]] = 0, length - 1
    return array.take(places, axis)


CHANGES: tuple[Change, ...] = (rescaled, shuffled, resampled)  # the gentlest first


def distance(one: Array, other: Array) -> float:
    """The Euclidean one, over the elements that are finite in both."""
    a, b = (
        floats.widened(x).astype(np.result_type(floats.widened(x), float)) for x in (one, other)
    )
    return float(np.linalg.norm(np.nan_to_num(a - b, posinf=0, neginf=0).reshape(-1)))


def differ(one: Array, other: Array) -> bool:
    """By more than rounding in another order explains."""
    if one.shape != other.shape:
        return True
    noise = 8 * floats.roundoff(one.dtype) if floats.is_float(one.dtype) else 0
    return distance(one, other) > noise * distance(one, np.zeros_like(one))
