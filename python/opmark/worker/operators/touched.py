"""Finds the inputs of which a call touches only the part that indices select.

An embedding reads a few rows of its table. To count the whole table as bytes moved would put the
machine's limit far above the operator's time.
"""

from __future__ import annotations

import contextlib
from typing import Callable

import numpy as np

from ..verdict import floats
from ..verdict.floats import Array
from . import tensors
from .definition import Description

Reference = Callable[[list[Array]], list[Array]]


_MOST_GUESSES = 4  # integer inputs that are tried as the indices


def _is_integer(x: Array) -> bool:
    return x.dtype.kind in "iu"


def _gathered(reference: Reference, inputs: list[Array], k: int, expected: list[Array]) -> int:
    """How many elements of input `k` are read, if the results are merely copies of some; else 0.

    If each element is replaced by its own position, then a gather gives the positions that it read.
    """
    table = floats.widened(inputs[k])
    numbered = np.arange(table.size, dtype=float if floats.is_float(table.dtype) else int).reshape(
        table.shape
    )
    with contextlib.suppress(Exception):  # the reference need not accept these inputs
        found = reference([numbered if j == k else floats.widened(x) for j, x in enumerate(inputs)])
        places = np.concatenate([each.reshape(-1) for each in found]).astype(np.int64)
        if np.array_equal(table.flat[places], np.concatenate([y.reshape(-1) for y in expected])):
            return len(np.unique(places))
    return 0


def _sliced(reference: Reference, inputs: list[Array], k: int, expected: list[Array]) -> int:
    """How many elements of input `k` are read, if indices select slices of it; else 0.

    A guess at the indices and the axis is right if spoiling all other slices changes no result.
    """
    table, wide = inputs[k], [floats.widened(x) for x in inputs]
    for indices in [x for j, x in enumerate(inputs) if j != k and _is_integer(x)][:_MOST_GUESSES]:
        for axis, extent in enumerate(table.shape):
            with contextlib.suppress(Exception):  # the indices may be out of range, for instance
                unread = np.ones(extent, bool)
                unread[indices] = False
                spoilt = np.moveaxis(wide[k].copy(), axis, 0)
                spoilt[unread] = np.nan if floats.is_float(table.dtype) else ~spoilt[unread]
                changed = [x.copy() for x in wide]
                changed[k] = np.moveaxis(spoilt, 0, axis)
                if unread.any() and all(map(np.array_equal, reference(changed), expected)):
                    return int(table.size // extent * np.count_nonzero(~unread))
    return 0


def note_touched(
    case: Description, reference: Reference, inputs: list[Array], expected: list[Array]
) -> None:
    """Sets `touched` on the tables of a gather, and on the updated tensors of a scatter."""
    if not any(map(_is_integer, inputs)):
        return
    new_values, written = iter(expected), sum(y.size for y in expected)
    for k, (spec, x) in enumerate(zip(tensors.present(case.inputs), inputs)):
        if spec.updated:
            spec.touched = int(np.count_nonzero(next(new_values) != floats.widened(x)))
        elif x.size > written and any(_is_integer(other) and other is not x for other in inputs):
            spec.touched = _gathered(reference, inputs, k, expected) or _sliced(
                reference, inputs, k, expected
            )
