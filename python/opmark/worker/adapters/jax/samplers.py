"""jax.random, on its default generator: the only one that its Poisson sampler takes."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ...hosted import Case, Kernel
from .._declare import implements
from .._distributions import Distributions
from .._samplers import ROW_SAMPLERS, SCALAR_SAMPLERS, row_counts, scalars
from .compiled import drawing_kernel, kernel


class _Distributions(Distributions):
    def __init__(self, case: Case, key: Any) -> None:
        super().__init__(case, jnp)
        self.key, self.poisson_key = jax.random.split(key)  # Poisson may follow another draw

    def standard_uniform(self) -> Any:
        return jax.random.uniform(self.key, self.shape, self.wide)

    def standard_normal(self) -> Any:
        return jax.random.normal(self.key, self.shape, self.wide)

    def standard_exponential(self) -> Any:
        return jax.random.exponential(self.key, self.shape, self.wide)

    def standard_gamma(self, alpha: Any) -> Any:
        return jax.random.gamma(self.key, alpha, self.shape, self.wide)

    def poisson(self, lam: Any) -> Any:
        return jax.random.poisson(self.poisson_key, lam, self.shape)


@implements(*SCALAR_SAMPLERS, *ROW_SAMPLERS)
def distribution(case: Case) -> Kernel:
    dtype = case.outputs[0].dtype
    return drawing_kernel(
        case, lambda key, *rows: _Distributions(case, key).draw(*rows).astype(dtype)
    )


@implements("random_randint")
def randint(case: Case) -> Kernel:
    out, bounds = case.outputs[0], scalars(case)
    return drawing_kernel(case, lambda key: jax.random.randint(key, out.shape, *bounds, out.dtype))


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    """`choice` searches the running sums, where `categorical` would draw once for every class."""
    (rows, classes, length), out = row_counts(case), case.outputs[0]

    def draw_row(key: Any, probs: Any) -> Any:
        # JAX sums as a tree, so in float32 a class of probability 0 can be drawn, if rarely.
        draws = jax.random.choice(key, classes, (length,), p=probs.astype(jnp.float64))
        logs = (jnp.log(probs[draws]),) if case.params["get_prob"] else ()
        return draws.astype(out.dtype), *logs

    def draw(key: Any, probs: Any) -> Any:
        results = jax.vmap(draw_row)(jax.random.split(key, rows), probs.reshape(rows, classes))
        return tuple(result.reshape(out.shape) for result in results)

    return drawing_kernel(case, draw)


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    rows, classes, length = row_counts(case)
    add_up = jax.vmap(partial(jax.ops.segment_sum, num_segments=classes))

    def backward(grad: Any, probs: Any, draws: Any) -> Any:
        sums = add_up(grad.reshape(rows, length), draws.reshape(rows, length).astype(jnp.int32))
        return sums.reshape(probs.shape) / jnp.where(probs > 0, probs, 1)

    return kernel(case, backward)
