"""An operator of your own, with three implementations: opmark run examples/softmax.py"""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

PARAMETERS = {"dtype": ["float32", "float64"], "shape": tuple, "axis": -1}
CASES = ["shape=128x1000", "shape=1000x128/axis=0", "dtype=float64/shape=32x32x512"]


def inputs(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> Array:
    return rng.normal(0, 3, shape).astype(dtype)


def reference(x: Array, axis: int) -> Any:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def bytes_moved(x: Array) -> int:
    return 2 * x.nbytes


def with_temporaries(x: Array, out: Array, *, axis: int) -> None:
    powers = np.exp(x - x.max(axis, keepdims=True))
    out[...] = powers / powers.sum(axis, keepdims=True)


def in_place(x: Array, out: Array, *, axis: int) -> None:
    np.exp(np.subtract(x, x.max(axis, keepdims=True), out=out), out=out)
    out *= 1 / out.sum(axis, keepdims=True)


def in_half_precision(x: Array, out: Array, *, axis: int) -> None:  # shows as wrong
    in_place(x.astype(np.float16), out, axis=axis)


IMPLEMENTATIONS = [with_temporaries, in_place, in_half_precision]
