"""Stands in for the autograd graph behind an argument, which cannot be sent."""

from __future__ import annotations

from typing import Any

import torch


class _Source(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, values: torch.Tensor, leaf: torch.Tensor) -> torch.Tensor:
        context.mark_dirty(values)  # so the result is no view, and may be updated in place
        return values

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, None]:
        return None, None


def as_intermediate(values: torch.Tensor) -> torch.Tensor:
    """A tensor in the same memory that requires a gradient, but is no leaf."""
    with torch.enable_grad():
        return _Source.apply(values.detach(), torch.zeros((), requires_grad=True))
