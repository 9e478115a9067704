"""Tensors that share the worker's arrays."""

from __future__ import annotations

import numpy as np
import torch

from ...hosted import Case, UnsupportedError
from .._families import Array


def _tensor(case: Case, array: Array) -> torch.Tensor:
    if case.params["dtype"] == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    try:
        return torch.from_numpy(array)
    except TypeError:
        raise UnsupportedError(f"this PyTorch has no {array.dtype}") from None


def tensors(case: Case) -> list[torch.Tensor]:
    """The inputs, then the outputs."""
    return [_tensor(case, array) for array in case.inputs + case.outputs]
