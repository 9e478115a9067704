"""Cumulative sums."""

from __future__ import annotations

import torch

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .tensors import tensors


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    x, given = tensors(case)
    if x.dtype == torch.uint64:
        raise UnsupportedError("PyTorch has no cumsum in uint64")
    axis, dtype, scan = case.params["axis"], given.dtype, torch.cumsum
    exclusive, reverse = case.params["exclusive"] and x.numel() > 0, case.params["reverse"]
    allocates = case.fresh or reverse  # there are no negative strides, and flip has no out=

    def scan_exclusive(source: torch.Tensor) -> torch.Tensor:
        out = given.new_empty(given.shape) if allocates else given
        length = source.shape[axis] - 1
        out.narrow(axis, 0, 1).zero_()
        scan(source.narrow(axis, 0, length), axis, dtype=dtype, out=out.narrow(axis, 1, length))
        return out

    if exclusive and reverse:
        return Kernel(lambda: scan_exclusive(x.flip(axis)).flip(axis), allocates)
    if exclusive:
        return Kernel(lambda: scan_exclusive(x))
    if reverse and x.dtype == dtype:
        return Kernel(lambda: x.flip(axis).cumsum_(axis).flip(axis).contiguous(), allocates)
    if reverse:
        return Kernel(lambda: scan(x.flip(axis), axis, dtype=dtype).flip(axis), allocates)
    if case.fresh:
        return Kernel(lambda: scan(x, axis))
    return Kernel(lambda: scan(x, axis, out=given))
