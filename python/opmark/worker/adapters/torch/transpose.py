"""Transpose."""

from __future__ import annotations

import torch

from ...hosted import Case, Kernel
from .._declare import implements
from .tensors import tensors


@implements("transpose")
def transpose(case: Case) -> Kernel:
    x, out = tensors(case)
    perm, dense = case.params["perm"], torch.contiguous_format
    if case.fresh:  # not contiguous(), which does nothing where only axes of length 1 move
        return Kernel(lambda: x.permute(perm).clone(memory_format=dense))
    return Kernel(lambda: out.copy_(x.permute(perm)))
