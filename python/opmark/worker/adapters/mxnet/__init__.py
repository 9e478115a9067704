"""MXNet 1.9, through its own operators. On a GPU, each of them waits for its kernels."""

from __future__ import annotations

import os
from typing import Any

# Each call is waited for anyway, so handing it to another thread would only add to its time.
os.environ.setdefault("MXNET_ENGINE_TYPE", "NaiveEngine")

import mxnet as mx
import numpy as np

from ...gpu import wanted_index
from .._declare import declared_in

mx.set_np_shape(True)  # allows empty and 0-d arrays

VERSION = mx.__version__
ON_GPU = wanted_index() is not None and mx.runtime.Features().is_enabled("CUDA")
if ON_GPU:
    mx.gpu(wanted_index()).__enter__()  # where new arrays go
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """MXNet takes the count from OMP_NUM_THREADS, which the command has set."""
    return int(mx.base._LIB.omp_get_max_threads())


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result.asnumpy())
