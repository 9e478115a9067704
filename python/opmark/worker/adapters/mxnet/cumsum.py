"""Cumulative sums."""

from __future__ import annotations

from typing import Any

import mxnet as mx

from ...hosted import Case, Kernel
from .._declare import implements
from .._row_major import on_stored
from .arrays import inputs, kernel, waiting


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    source, dtype, axis = case.inputs[0], case.outputs[0].dtype, case.params["axis"]
    wide = "float32" if dtype == "float16" else dtype.name
    reverse, exclusive = (case.params[name] and source.size for name in ("reverse", "exclusive"))
    if not (reverse or exclusive) and wide == dtype.name and source.flags.c_contiguous:
        return kernel(case, mx.nd.cumsum, axis=axis, dtype=wide)

    def scan(x: Any) -> Any:
        sums = mx.nd.cumsum(mx.nd.flip(x, axis) if reverse else x, axis=axis, dtype=wide)
        sums = sums.astype(dtype, copy=False)
        if exclusive:
            parts = [mx.nd.zeros_like(sums.slice_axis(axis, 0, 1))]
            parts += [sums.slice_axis(axis, 0, -1)] if source.shape[axis] > 1 else []
            sums = mx.nd.concat(*parts, dim=axis)
        return mx.nd.flip(sums, axis) if reverse else sums

    (x,), whole = inputs(case), on_stored(case, mx.nd.transpose, scan)
    return waiting(lambda: whole(x), allocates=True)
