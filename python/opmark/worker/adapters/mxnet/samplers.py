"""The operators that opmark's samplers are named after, with nothing added."""

from __future__ import annotations

from functools import partial
from typing import Any

import mxnet as mx

from ...hosted import Case, Kernel, UnsupportedError
from .._families import DISTRIBUTIONS
from .arrays import backward_kernel, inputs, kernel


def draw(case: Case, **options: Any) -> Kernel:
    mx.random.seed(case.seed % 2**31)
    form = {"shape": case.params["shape"], "dtype": case.params["dtype"]}
    return kernel(case, getattr(mx.nd, case.op), **form, **{**case.keywords, **options})


def negative_binomial(case: Case) -> Kernel:
    k = case.params["k"]
    if k != int(k) or k >= 2**31:
        raise UnsupportedError("MXNet's random_negative_binomial takes only an int32 for k")
    return draw(case, k=int(k))


def _require_draws(case: Case) -> None:
    if case.params["dtype"] == "int64":
        raise UnsupportedError("MXNet's sample_multinomial gives no int64")
    if len(case.params["probs"]) == 1 and not case.params["shape"]:
        raise UnsupportedError("MXNet's sample_multinomial gives no 0-d result")


def multinomial(case: Case) -> Kernel:
    _require_draws(case)
    return draw(case)


def multinomial_backward(case: Case) -> Kernel:
    """The backward operator reads the draws of its forward pass, so the case's replace those."""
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


OPERATORS = {
    **{f"{form}_{name}": draw for form in ("random", "sample") for name in DISTRIBUTIONS},
    "random_negative_binomial": negative_binomial,
    "random_randint": draw,
    "sample_multinomial": multinomial,
    "sample_multinomial_backward": multinomial_backward,
}
