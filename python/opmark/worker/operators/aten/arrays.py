"""Converts between the verdict's arrays and PyTorch's tensors, without a copy."""

from __future__ import annotations

import numpy as np
import torch

from ...aten_torch import from_numpy
from ...verdict import floats
from ...verdict.floats import Array


def to_torch(array: Array) -> torch.Tensor:
    return from_numpy(np.asarray(array), "bfloat16" if floats.is_bfloat16(array.dtype) else "")


def to_array(tensor: torch.Tensor) -> Array:
    is_bfloat16 = tensor.dtype == torch.bfloat16
    plain = tensor.detach().resolve_neg().view(torch.int16) if is_bfloat16 else tensor
    array: Array = plain.numpy(force=True)
    return array.view(floats.dtype_named("bfloat16")) if is_bfloat16 else array
