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


def _gathered(reference: Reference, inputs: list[Array], k: int, expected: list[Array]) -> int:
    """How many elements of input `k` are read, if the results are merely copies of some; else 0.

    If each element is replaced by its own position, then a gather gives the positions that it read.
    """
    table = floats.widened(inputs[k])
    numbered = np.arange(table.size, dtype=float).reshape(table.shape)
    with contextlib.suppress(Exception):  # the reference need not accept these inputs
        found = reference([numbered if j == k else floats.widened(x) for j, x in enumerate(inputs)])
        places = np.concatenate([each.reshape(-1) for each in found]).astype(np.int64)
        if np.array_equal(table.flat[places], np.concatenate([y.reshape(-1) for y in expected])):
            return len(np.unique(places))
    return 0


def note_touched(
    case: Description, reference: Reference, inputs: list[Array], expected: list[Array]
) -> None:
    """Sets `touched` on the tables of a gather, and on the updated tensors of a scatter."""
    if not any(x.dtype.kind in "iu" for x in inputs):
        return
    new_values, written = iter(expected), sum(y.size for y in expected)
    for k, (spec, x) in enumerate(zip(tensors.present(case.inputs), inputs)):
        if spec.updated:
            spec.touched = int(np.count_nonzero(next(new_values) != floats.widened(x)))
        elif floats.is_float(x.dtype) and x.size > written:
            spec.touched = _gathered(reference, inputs, k, expected)
