"""PyTorch, in eager mode."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from ...aten_torch import as_tensor
from ...gpu import wanted_index
from .._declare import declared_in

VERSION = str(torch.__version__)
ON_GPU = wanted_index() is not None and torch.cuda.is_available()
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    torch.set_num_threads(count)
    return int(torch.get_num_threads())


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    result = as_tensor(result)
    if result._is_zerotensor():  # it has no memory
        result = result.clone()
    if result.dtype == torch.bfloat16:
        result = result.resolve_neg().view(torch.int16)
    elif result.is_quantized:
        result = result.int_repr()
    return np.asarray(result.numpy(force=True))
