"""JAX on the CPU, with every operator compiled by jit."""

from __future__ import annotations

import os
from typing import Any

import jax
import numpy as np

from . import fft, moves, quantized, samplers, spatial

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)  # or 64-bit inputs are narrowed without a word
jax.config.update("jax_cpu_enable_async_dispatch", False)  # saves a hand-over between threads

VERSION = jax.__version__
OPERATORS = {
    name: prepare
    for family in (moves, quantized, samplers, spatial, fft)
    for name, prepare in family.OPERATORS.items()
}


def set_threads(count: int) -> int:
    """XLA sizes its pool once, when the first device is asked for."""
    os.environ["PJRT_NPROC"] = str(count)
    jax.devices()
    return count


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)
