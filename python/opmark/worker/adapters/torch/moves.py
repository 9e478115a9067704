"""Transpose and cumsum."""

from __future__ import annotations

import torch

from ...hosted import Case, Kernel, UnsupportedError
from .tensors import tensors


def transpose(case: Case) -> Kernel:
    x, out = tensors(case)
    perm, dense = case.params["perm"], torch.contiguous_format
    if case.fresh:  # not contiguous(), which does nothing where only axes of length 1 move
        return Kernel(lambda: x.permute(perm).clone(memory_format=dense))
    return Kernel(lambda: out.copy_(x.permute(perm)))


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


OPERATORS = {"transpose": transpose, "cumsum": cumsum}
