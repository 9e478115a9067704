"""Grids, and bilinear sampling by map_coordinates."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates

from ...hosted import Case, Kernel
from .. import _grids
from .._declare import implements
from .compiled import kernel


def _sample(case: Case, images: Any, points: Any) -> Any:
    x, y = _grids.positions(case, points, jnp.clip)
    mode = "constant" if case.params["padding"] == "zeros" else "nearest"
    plane = partial(map_coordinates, order=1, mode=mode)
    return jax.vmap(jax.vmap(plane, in_axes=(0, None)))(images, [y, x])


@implements("GridGenerator")
def grid(case: Case) -> Kernel:
    return kernel(case, _grids.grid(case, jnp.reshape))


@implements("GridGenerator_backward")
def grid_backward(case: Case) -> Kernel:
    return kernel(case, _grids.grid_backward(case, jnp.reshape))


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    return kernel(case, partial(_sample, case))


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    """XLA drops the forward result, which nothing uses."""
    sample = partial(_sample, case)
    return kernel(case, lambda grad, *inputs: jax.vjp(sample, *inputs)[1](grad))
