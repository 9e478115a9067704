"""NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._declare import declared_in

VERSION = np.__version__
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """Only matrix products use more, and their kernels say so."""
    return 1


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)
