"""Fourier transforms."""

from __future__ import annotations

from functools import partial

import numpy as np

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .._fft import FFTS, fft_arguments


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    if np.lib.NumpyVersion(np.__version__) < "2.0.0":
        raise UnsupportedError("before 2.0, NumPy transforms only in double precision")
    arguments = (case.inputs[0], *fft_arguments(case), case.given())
    return Kernel(partial(getattr(np.fft, case.op), *arguments), own_layout=True)
