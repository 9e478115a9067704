"""Fourier transforms."""

from __future__ import annotations

import jax.numpy as jnp

from ...hosted import Case, Kernel
from .._declare import implements
from .._fft import FFTS, fft_arguments
from .compiled import kernel


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    return kernel(case, lambda x: getattr(jnp.fft, case.op)(x, *fft_arguments(case)))
