"""JAX, with every operator compiled by jit."""

from __future__ import annotations

import os
from typing import Any

import jax
import numpy as np

from ...gpu import wanted_index
from .._declare import declared_in
from .device import use_gpu

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)  # or 64-bit inputs are silently narrowed
jax.config.update("jax_cpu_enable_async_dispatch", False)  # saves a hand-over between threads

VERSION = jax.__version__
ON_GPU = HAS_OWN_GPU_MEMORY = wanted_index() is not None and use_gpu()
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """XLA sizes its pool once, when the first device is asked for."""
    os.environ["PJRT_NPROC"] = str(count)
    jax.devices()
    return count


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)
