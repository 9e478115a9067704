"""CuPy, from version 13 on. It queues its work on the default stream."""

from __future__ import annotations

import cupy

from ...gpu import wanted_index
from .._declare import declared_in
from .._graph.program import as_numpy as as_numpy

VERSION = cupy.__version__
ON_CPU, ON_GPU = False, True
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    cupy.cuda.Device(wanted_index()).use()
    return 1
