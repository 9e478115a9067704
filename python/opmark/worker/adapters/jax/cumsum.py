"""Cumulative sums."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
from jax import lax

from ...hosted import Case, Kernel
from .._declare import implements
from .compiled import kernel


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    axis, reverse, dtype = case.params["axis"], case.params["reverse"], case.outputs[0].dtype
    wide = jnp.float32 if dtype.itemsize == 2 else dtype  # as jnp.cumsum's dtype= would

    def scan(x: Any) -> Any:
        if case.params["exclusive"] and x.size:
            shift = [(0, 0, 0)] * x.ndim
            shift[axis] = (-1, 1, 0) if reverse else (1, -1, 0)
            x = lax.pad(x, jnp.zeros((), x.dtype), shift)
        return lax.cumsum(x.astype(wide), axis, reverse).astype(dtype)

    return kernel(case, scan)
