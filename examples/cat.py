"""Joins a list of tensors, which each case describes itself: opmark run examples/cat.py"""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

PARAMETERS = {"dtype": ["float32", "float16", "int64"], "tensors": list[np.ndarray], "axis": 0}
CASES = [
    "tensors=" + "+".join(["256x512"] * 8),
    "tensors=512x16+512x32+512x64+512x64+512x128+512x8+512x256+512x200@1,512/axis=1",
]


def reference(tensors: list[Array], axis: int) -> Array:
    return np.concatenate(tensors, axis)


def concatenate(tensors: list[Array], out: Array, *, axis: int) -> None:
    np.concatenate(tensors, axis, out=out)


def by_slices(tensors: list[Array], out: Array, *, axis: int) -> None:
    start, target = 0, out.swapaxes(0, axis)
    for tensor in tensors:
        target[start : start + tensor.shape[axis]] = tensor.swapaxes(0, axis)
        start += tensor.shape[axis]


IMPLEMENTATIONS = [concatenate, by_slices]
