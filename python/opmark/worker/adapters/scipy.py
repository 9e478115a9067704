"""SciPy's Fourier transforms."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import scipy.fft

from ..hosted import Case, Kernel
from ._declare import declared_in, implements
from ._fft import FFTS, fft_arguments

VERSION = scipy.__version__
_settings = {"workers": 1}


def set_threads(count: int) -> int:
    _settings["workers"] = count
    return count


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    call = partial(getattr(scipy.fft, case.op), case.inputs[0], *fft_arguments(case), **_settings)
    return Kernel(call, allocates=True, own_layout=True)


OPERATORS = declared_in(__name__)
