"""Signed and rescaled inputs for a module file.

`get_inputs` usually calls torch.rand, whose values are all between 0 and 1, and many wrong kernels
are right on those. Here it runs again with other random numbers. So whatever it makes of them still
holds: a symmetric matrix stays symmetric, and probabilities still add up to 1.
"""

from __future__ import annotations

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_UNIFORM = (torch.rand, torch.rand_like)
_NORMAL = (torch.randn, torch.randn_like)


class Redrawn(TorchFunctionMode):  # type: ignore[misc]
    """If `signed`, torch.rand draws from -1 to 1. All draws are then multiplied by `factor`."""

    def __init__(self, factor: float, signed: bool) -> None:
        super().__init__()
        self.factor, self.signed = factor, signed

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if self.signed and func in _UNIFORM:
            result.data.mul_(2).sub_(1)
        if func in _UNIFORM + _NORMAL:
            result.data.mul_(self.factor)
        return result


def factors(dtype: str) -> tuple[float, float]:
    """Large enough for a bare exp to overflow, and small enough for an epsilon to matter."""
    return (12 if dtype == "float16" else 100), 0.002
