"""A backend of your own: opmark run quick -b opmark -b examples/plugin.py"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]


def transpose(x: Array, out: Array, *, perm: tuple[int, ...]) -> None:
    """In bands of the output's last axis, so that the rows being read stay in cache."""
    source, target = np.atleast_1d(x.transpose(perm), out)
    for start in range(0, target.shape[-1], 256):
        target[..., start : start + 256] = source[..., start : start + 256]


def cumsum(x: Array, out: Array, *, axis: int, exclusive: bool, reverse: bool) -> None:
    if exclusive:
        raise NotImplementedError("only inclusive sums")
    if reverse:
        x, out = np.flip(x, axis), np.flip(out, axis)
    np.cumsum(x, axis, np.float64 if x.dtype.kind == "f" else out.dtype, out)
