"""Cumulative sums."""

from __future__ import annotations

import numpy as np

from ...hosted import Case, Kernel
from .._declare import implements


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    case.require_numpy_dtype()
    x, given, axis = case.inputs[0], case.outputs[0], case.params["axis"]
    # Left to itself, NumPy sums 16-bit floats in 16 bits, and the sums stall.
    wide = np.dtype(np.float32) if given.itemsize == 2 else given.dtype
    accumulate = np.add.accumulate  # what np.cumsum calls, without its Python wrapper

    def along(part: slice) -> tuple[slice, ...]:
        return (*[slice(None)] * axis, part)

    flip, first = along(slice(None, None, -1)), along(slice(1))
    all_but_first, all_but_last = along(slice(1, None)), along(slice(-1))
    exclusive, reverse, fresh = case.params["exclusive"], case.params["reverse"], case.fresh

    def call() -> object:
        out = np.empty(given.shape, given.dtype) if fresh else given
        source, target = (x[flip], out[flip]) if reverse else (x, out)
        if exclusive:
            target[first] = 0
            source, target = source[all_but_last], target[all_but_first]
        accumulate(source, axis, wide, target)
        return out

    if exclusive or reverse or fresh:
        return Kernel(call)
    return Kernel(lambda: accumulate(x, axis, wide, given))
