"""NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import fft, moves, quantized, samplers, spatial

VERSION = np.__version__
OPERATORS = {
    name: prepare
    for family in (moves, quantized, samplers, spatial, fft)
    for name, prepare in family.OPERATORS.items()
}


def set_threads(count: int) -> int:
    """Of these functions only the affine grid's small matrix product could use threads."""
    return 1


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)
