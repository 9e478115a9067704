"""Transposes, cumulative sums, Fourier transforms and the quantized operators."""

from __future__ import annotations

from typing import Any

import cupy

from ...hosted import Case, Kernel
from .._declare import implements
from .._fft import FFTS, fft_arguments
from .._quantized import QUANTIZED, Primitives, formula
from .arrays import kernel, on_device, require_dtypes


@implements("transpose")
def transpose(case: Case) -> Kernel:
    require_dtypes(case)
    turned = on_device(case, case.inputs[0]).transpose(case.params["perm"])
    if case.fresh:
        return Kernel(turned.copy)
    out = on_device(case, case.outputs[0])
    return Kernel(lambda: cupy.copyto(out, turned))


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    """Its out= costs a further copy. It uses CUB only if it is given no axis."""
    like, axis, reverse = case.outputs[0], case.params["axis"], case.params["reverse"]
    wide = "float32" if like.itemsize == 2 else like.dtype  # or the sums stall

    def along(part: slice) -> tuple[slice, ...]:
        return (*[slice(None)] * axis, part)

    order = along(slice(None, None, -1 if reverse else 1))

    def scan(x: Any) -> Any:
        sums = cupy.cumsum(x[order], None if x.ndim == 1 else axis, wide)
        if not case.params["exclusive"]:
            return sums[order].astype(like.dtype, "C", copy=False)
        out = cupy.empty(like.shape, like.dtype)
        out[order][along(slice(1))] = 0
        out[order][along(slice(1, None))] = sums[along(slice(-1))]
        return out

    return kernel(case, scan)


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    transform, arguments = getattr(cupy.fft, case.op), fft_arguments(case)
    return kernel(case, lambda x: transform(x, *arguments))


@implements(*QUANTIZED)
def quantized(case: Case) -> Kernel:
    """CuPy has no quantized type, and fuses each formula into one kernel."""
    function = formula(Primitives(lambda x, dtype: x.astype(dtype), cupy.rint, cupy.clip), case)
    return kernel(case, cupy.fuse(kernel_name=f"fused_{case.op}")(function))
