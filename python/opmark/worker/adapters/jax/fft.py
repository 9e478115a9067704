"""Fourier transforms."""

from __future__ import annotations

from functools import partial

import jax.numpy as jnp

from ...hosted import Case, Kernel
from .._families import FFTS, fft_arguments
from .compiled import kernel


def fft(name: str, case: Case) -> Kernel:
    return kernel(case, lambda x: getattr(jnp.fft, name)(x, *fft_arguments(case)))


OPERATORS = {name: partial(fft, name) for name in FFTS}
