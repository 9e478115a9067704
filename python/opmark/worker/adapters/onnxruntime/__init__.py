"""ONNX Runtime on the CPU. Each case is a graph of its own."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import Any

# Its official builds send usage data to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if _missing := " ".join(name for name in ("onnxruntime", "onnx") if not find_spec(name)):
    raise ModuleNotFoundError(name=_missing)  # so that the advice names both at once

import numpy as np
import onnxruntime as ort

from .._declare import declared_in

VERSION = ort.__version__
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """All sessions share one pool. With a pool each, idle ones would spin against the busy one."""
    ort.capi.onnxruntime_pybind11_state.set_global_thread_pool_sizes(count, 1)
    return count


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)
