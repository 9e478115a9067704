"""Samplers on SFC64, NumPy's fastest generator.

Each distribution fills `out`, from scalar parameters or from arrays that broadcast to it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any, Callable

import numpy as np
from numpy.random import SFC64, Generator

from ...hosted import Case, Kernel
from .._declare import implements
from .._samplers import (
    ROW_SAMPLERS,
    SCALAR_SAMPLERS,
    columns,
    distribution_name,
    has_long_rows,
    scalars,
)
from .._types import Array


@contextlib.contextmanager
def _drawable(out: Array) -> Iterator[Array]:
    """An array to draw into: `out`, or for float16, which the generator lacks, a float32 one."""
    wide = out if out.itemsize > 2 else np.empty(out.shape, np.float32)
    yield wide
    if wide is not out:
        out[...] = wide


def _scale(x: Array, scale: Any, shift: Any = 0.0) -> None:
    if not isinstance(scale, float) or scale != 1:
        x *= scale
    if not isinstance(shift, float) or shift != 0:
        x += shift


def uniform(rng: Generator, out: Array, low: Any, high: Any) -> None:
    with _drawable(out) as x:
        rng.random(dtype=x.dtype, out=x)
        _scale(x, high - low, low)
        if x is not out or np.any(low):  # rounding could reach the excluded bound
            bound = np.asarray(high, out.dtype)
            np.minimum(x, np.nextafter(bound, np.asarray(low, out.dtype)).astype(x.dtype), out=x)


def normal(rng: Generator, out: Array, loc: Any, scale: Any) -> None:
    with _drawable(out) as x:
        rng.standard_normal(dtype=x.dtype, out=x)
        _scale(x, scale, loc)


def gamma(rng: Generator, out: Array, alpha: Any, beta: Any) -> None:
    with _drawable(out) as x:
        rng.standard_gamma(alpha, dtype=x.dtype, out=x)
        _scale(x, beta)


def exponential(rng: Generator, out: Array, lam: Any) -> None:
    with _drawable(out) as x:
        rng.standard_exponential(dtype=x.dtype, out=x)
        _scale(x, 1 / lam)


def poisson(rng: Generator, out: Array, lam: Any) -> None:
    out[...] = rng.poisson(lam, out.shape)


def negative_binomial(rng: Generator, out: Array, k: Any, p: Any) -> None:
    if np.all(k):
        out[...] = rng.negative_binomial(k, p, out.shape)
    else:
        poisson(rng, out, rng.gamma(k, (1 - p) / p, out.shape))


def generalized_negative_binomial(rng: Generator, out: Array, mu: Any, alpha: Any) -> None:
    if np.all(alpha):
        negative_binomial(rng, out, 1 / alpha, 1 / (1 + alpha * mu))
    elif np.any(alpha):
        spread = np.where(alpha > 0, alpha, 1)
        poisson(rng, out, np.where(alpha > 0, rng.gamma(1 / spread, spread * mu, out.shape), mu))
    else:
        poisson(rng, out, mu)


def _filling(case: Case, fill: Callable[[Array], None]) -> Kernel:
    def call() -> object:
        out = case.output()
        fill(out)
        return out

    return Kernel(call)


@implements(*SCALAR_SAMPLERS)
def random(case: Case) -> Kernel:
    draw, rng, parameters = (
        globals()[distribution_name(case)],
        Generator(SFC64(case.seed)),
        scalars(case),
    )
    return _filling(case, lambda out: draw(rng, out, *parameters))


@implements(*ROW_SAMPLERS)
def sample(case: Case) -> Kernel:
    draw, rng, parameters = (
        globals()[distribution_name(case)],
        Generator(SFC64(case.seed)),
        columns(case),
    )

    def by_rows(out: Array) -> None:
        for row, *values in zip(out, *(parameter.tolist() for parameter in case.inputs)):
            draw(rng, row, *values)

    return _filling(case, by_rows if has_long_rows(case) else lambda x: draw(rng, x, *parameters))


@implements("random_randint")
def randint(case: Case) -> Kernel:
    form, rng = case.outputs[0], Generator(SFC64(case.seed))
    draw: Any = rng.integers
    return Kernel(partial(draw, *scalars(case), form.shape, form.dtype), allocates=True)


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    """What Generator.choice does for one row, without its checks."""
    rng, probs = Generator(SFC64(case.seed)), case.inputs[0].reshape(-1, case.inputs[0].shape[-1])

    def call() -> object:
        outputs = [np.empty_like(out) for out in case.outputs] if case.fresh else case.outputs
        draws, *logs = (out.reshape(len(probs), -1) for out in outputs)
        totals = np.cumsum(probs, axis=1, dtype=np.float64)
        totals /= totals[:, -1:]
        for row, total in enumerate(totals):
            draws[row] = classes = total.searchsorted(rng.random(draws.shape[1]), "right")
            for log in logs:
                np.log(probs[row, classes], out=log[row])
        return tuple(outputs)

    return Kernel(call)


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    classes = case.inputs[1].shape[-1]
    grad, probs, draws = (x.reshape(case.inputs[1].size // classes, -1) for x in case.inputs)

    def fill(out: Array) -> None:
        sums = out.reshape(probs.shape)
        for row in range(len(probs)):
            sums[row] = np.bincount(draws[row].astype(np.intp, copy=False), grad[row], classes)
        np.divide(sums, probs, out=sums, where=probs != 0)

    return _filling(case, fill)
