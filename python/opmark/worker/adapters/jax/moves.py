"""Transpose and cumsum."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
from jax import lax

from ...hosted import Case, Kernel
from .._dense import stored_axes
from .compiled import kernel, stored_kernel


def transpose(case: Case) -> Kernel:
    perm = stored_axes(case.inputs[0], case.params["perm"])
    return stored_kernel(case, lambda x: jnp.transpose(x, perm))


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


OPERATORS = {"transpose": transpose, "cumsum": cumsum}
