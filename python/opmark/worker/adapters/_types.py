"""Type names that the adapters share."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

Array = np.ndarray[Any, Any]
Function = Callable[..., Any]
