"""Kernels from pure functions.

Inputs are arguments and every result is returned, so XLA can neither fold the work nor drop it.
JAX has no out=; the nearest thing is to donate the last result, whose memory the next one reuses.
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...hosted import Case, Kernel
from .._row_major import Copies, on_stored
from .._types import Function
from .device import finish, gpu_bytes, load


def _kernel(case: Case, step: Function, state: Any) -> Kernel:
    """`step` maps (previous outputs, state, *inputs) to (outputs, next state)."""
    inputs = Copies(case, load)
    arrays, fresh = inputs.arrays, case.fresh
    spare = () if fresh else tuple(load(np.empty_like(out)) for out in case.outputs)
    if "compiled" not in case.shared:
        function = jax.jit(step, donate_argnums=0, keep_unused=True)
        case.shared["compiled"] = function.lower(spare, state, *arrays).compile()
    compiled = case.shared["compiled"]

    def call() -> object:
        nonlocal spare, state
        outputs, state = compiled(spare, state, *arrays)
        finish(outputs)
        spare = () if fresh else outputs
        return outputs

    needed = gpu_bytes(case, compiled)
    return Kernel(call, allocates=True, own_layout=True, refresh=inputs.refresh, gpu_bytes=needed)


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def stored_kernel(case: Case, function: Function) -> Kernel:
    """A kernel from a function of the inputs as they are stored."""
    return _kernel(case, lambda _, __, *inputs: (_as_tuple(function(*inputs)), None), None)


def kernel(case: Case, function: Function) -> Kernel:
    return stored_kernel(case, on_stored(case, jnp.transpose, function))


def drawing_kernel(case: Case, function: Function) -> Kernel:
    """A kernel from a function of a key and the inputs. Each call gets a new key."""

    def step(_: Any, state: Any, *inputs: Any) -> Any:
        state, key = jax.random.split(state)
        return _as_tuple(function(key, *inputs)), state

    # A raw key passes in and out faster than a typed one.
    return _kernel(case, step, jax.random.PRNGKey(case.seed))
