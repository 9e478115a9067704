"""Transpose."""

from __future__ import annotations

import jax.numpy as jnp

from ...hosted import Case, Kernel
from .._declare import implements
from .._row_major import stored_axes
from .compiled import stored_kernel


@implements("transpose")
def transpose(case: Case) -> Kernel:
    perm = stored_axes(case.inputs[0], case.params["perm"])
    return stored_kernel(case, lambda x: jnp.transpose(x, perm))
