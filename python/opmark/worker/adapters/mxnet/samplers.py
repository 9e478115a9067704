"""The operators that opmark's samplers are named after, with nothing added."""

from __future__ import annotations

from functools import partial
from typing import Any

import mxnet as mx

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .._samplers import ROW_SAMPLERS, SCALAR_SAMPLERS
from .arrays import backward_kernel, inputs, kernel


def _draw(case: Case, **options: Any) -> Kernel:
    mx.random.seed(case.seed % 2**31)
    form = {"shape": case.params["shape"], "dtype": case.params["dtype"]}
    return kernel(case, getattr(mx.nd, case.op), **form, **{**case.keywords, **options})


@implements(*(op for op in SCALAR_SAMPLERS if op != "random_negative_binomial"))
@implements(*ROW_SAMPLERS, "random_randint")
def distribution(case: Case) -> Kernel:
    return _draw(case)


@implements("random_negative_binomial")
def negative_binomial(case: Case) -> Kernel:
    k = case.params["k"]
    if k != int(k) or k >= 2**31:
        raise UnsupportedError("MXNet's random_negative_binomial takes only an int32 for k")
    return _draw(case, k=int(k))


def _require_draws(case: Case) -> None:
    if case.params["dtype"] == "int64":
        raise UnsupportedError("MXNet's sample_multinomial gives no int64")
    if len(case.params["probs"]) == 1 and not case.params["shape"]:
        raise UnsupportedError("MXNet's sample_multinomial gives no 0-d result")


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    _require_draws(case)
    return _draw(case)


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    """MXNet reads the draws of its own forward pass, so the case's draws are copied over them."""
    _require_draws(case)
    grad, probs, draws = inputs(case)
    drawn, logs = mx.nd.empty(draws.shape, dtype=draws.dtype), mx.nd.zeros_like(grad)
    options = {"shape": case.params["shape"], "dtype": case.params["dtype"], "get_prob": True}
    sample = partial(mx.nd.sample_multinomial, probs, out=[drawn, logs], **options)

    def refresh() -> None:
        draws.copyto(drawn).wait_to_read()

    backward = backward_kernel(case, [probs], lambda: sample()[1], grad, refresh=refresh)
    refresh()
    return backward
