"""Fourier transforms. With out= PyTorch would still allocate, and then copy."""

from __future__ import annotations

from functools import partial

import torch

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .._fft import FFTS, fft_arguments
from .tensors import tensors


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    if case.inputs[0].size == 0:
        raise UnsupportedError("PyTorch cannot transform an empty batch")
    call = partial(getattr(torch.fft, case.op), tensors(case)[0], *fft_arguments(case))
    # The inverse transform of real values is conjugated only when it is read.
    return Kernel(lambda: call().resolve_conj(), allocates=True, own_layout=True)
