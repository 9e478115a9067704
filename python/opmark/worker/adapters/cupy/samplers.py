"""RandomState, which draws through cuRAND's host API and in the dtype that is asked for."""

from __future__ import annotations

from typing import Any

import cupy

from ...hosted import Case, Kernel
from .._declare import implements
from .._distributions import Distributions
from .._samplers import ROW_SAMPLERS, SCALAR_SAMPLERS, row_counts, scalars
from .arrays import kernel


def _as_array(parameter: Any) -> Any:
    """CuPy would copy a number from the host."""
    return cupy.full((), parameter) if isinstance(parameter, float) else parameter


class _Distributions(Distributions):
    def __init__(self, case: Case) -> None:
        super().__init__(case, cupy)
        self.state = cupy.random.RandomState(case.seed)

    def standard_uniform(self) -> Any:
        return self.state.random_sample(self.shape, self.wide)

    def standard_normal(self) -> Any:
        return self.state.standard_normal(self.shape, self.wide)

    def standard_exponential(self) -> Any:
        return self.state.standard_exponential(self.shape, self.wide)

    def standard_gamma(self, alpha: Any) -> Any:
        return self.state.standard_gamma(_as_array(alpha), self.shape, self.wide)

    def poisson(self, lam: Any) -> Any:
        return self.state.poisson(_as_array(lam), self.shape)


@implements(*SCALAR_SAMPLERS, *ROW_SAMPLERS)
def distribution(case: Case) -> Kernel:
    draw, dtype = _Distributions(case).draw, case.outputs[0].dtype
    return kernel(case, lambda *rows: draw(*rows).astype(dtype, copy=False))


@implements("random_randint")
def randint(case: Case) -> Kernel:
    """RandomState's randint waits for the GPU, to count the draws that it must reject."""
    like, bounds, rng = case.outputs[0], scalars(case), cupy.random.default_rng(case.seed)
    return kernel(case, lambda: rng.integers(*bounds, like.shape, like.dtype))


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    """Row k's running sums go from k to k + 1, so that one search serves all the rows."""
    (rows, classes, length), like = row_counts(case), case.outputs[0]
    state, row = cupy.random.RandomState(case.seed), cupy.arange(rows)[:, None]

    def draw(probs: Any) -> Any:
        totals = cupy.cumsum(probs.reshape(rows, classes), 1, "float64")
        totals = (totals / totals[:, -1:] + row).reshape(-1)
        places = cupy.searchsorted(totals, state.random_sample((rows, length)) + row, "right")
        logs = [cupy.log(probs.take(places))] if case.params["get_prob"] else []
        results = (places % classes).astype(like.dtype), *logs
        return tuple(result.reshape(like.shape) for result in results)

    return kernel(case, draw)


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    rows, classes, length = row_counts(case)
    starts = cupy.arange(rows)[:, None] * classes

    def backward(grad: Any, probs: Any, draws: Any) -> Any:
        sums = cupy.zeros(probs.size, probs.dtype)
        places = draws.reshape(rows, length).astype("int64") + starts
        cupy.add.at(sums, places, grad.reshape(rows, length))
        return sums.reshape(probs.shape) / (probs + (probs == 0))

    return kernel(case, backward)
