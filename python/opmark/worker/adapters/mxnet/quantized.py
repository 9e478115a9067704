"""MXNet's quantize takes a range of values, not a zero point. So these are formulas, in
mxnet.numpy, whose comparisons give bool."""

from __future__ import annotations

from typing import Any

import mxnet as mx

from ...hosted import Case, Kernel
from .._declare import implements
from .._quantized import QUANTIZED, Primitives, formula
from .._row_major import on_stored
from .arrays import inputs, waiting


def _clip(x: Any, low: float, high: float) -> Any:
    if x.dtype == "float64":  # clip would round its bounds to float32
        return mx.np.minimum(mx.np.maximum(x, low), high)
    return mx.np.clip(x, low, high)


@implements(*QUANTIZED)
def quantized(case: Case) -> Kernel:
    function = formula(Primitives(mx.np.ndarray.astype, mx.np.around, _clip), case)
    arrays = [array.as_np_ndarray() for array in inputs(case)]
    whole = on_stored(case, mx.np.transpose, function)
    return waiting(lambda: whole(*arrays), allocates=True)
