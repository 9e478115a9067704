"""MXNet 1.9 on the CPU, through its own operators. It has Fourier transforms only on GPUs."""

from __future__ import annotations

import os
from typing import Any

# Each call is waited for anyway, so handing it to another thread would only add to its time.
os.environ.setdefault("MXNET_ENGINE_TYPE", "NaiveEngine")

import mxnet as mx
import numpy as np

from .._declare import declared_in

mx.set_np_shape(True)  # allows empty and 0-d arrays

VERSION = mx.__version__
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """MXNet takes the count from OMP_NUM_THREADS, which the command has set."""
    return int(mx.base._LIB.omp_get_max_threads())


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result.asnumpy())
