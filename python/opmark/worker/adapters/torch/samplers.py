"""The functions that torch.distributions is built on, without its checks.

Each distribution fills `out`, from scalar parameters or from tensors that broadcast to it.
"""

from __future__ import annotations

from typing import Any, Callable

import torch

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
from .tensors import tensors


def _spread(value: Any, like: torch.Tensor) -> torch.Tensor:
    """Broadcasts a parameter to `like`, in at least float32, which gamma needs on the CPU."""
    dtype = torch.promote_types(like.dtype, torch.float32)
    if torch.is_tensor(value):
        return value.to(dtype).expand(like.shape)
    return like.new_full((), value, dtype=dtype).expand(like.shape)


def _gamma(alpha: Any, like: torch.Tensor) -> torch.Tensor:
    return torch._standard_gamma(_spread(alpha, like))


def uniform(out: torch.Tensor, low: Any, high: Any) -> None:
    if not torch.is_tensor(low):
        out.uniform_(low, high)
        return
    torch.addcmul(low, torch.rand_like(out, dtype=low.dtype), high - low, out=out)
    out.clamp_(max=torch.nextafter(high.to(out.dtype), low.to(out.dtype)))


def normal(out: torch.Tensor, loc: Any, scale: Any) -> None:
    if torch.is_tensor(loc):
        torch.addcmul(loc, torch.randn_like(out, dtype=loc.dtype), scale, out=out)
    elif out.dtype == torch.float16 and out.is_cpu:  # several times as fast as drawing in float16
        out.copy_(torch.normal(loc, scale, out.shape))
    else:
        out.normal_(loc, scale)


def gamma(out: torch.Tensor, alpha: Any, beta: Any) -> None:
    """At alpha = 0 PyTorch gives the smallest normal number, not 0."""
    torch.mul(_gamma(alpha, out), beta * (alpha > 0), out=out)


def exponential(out: torch.Tensor, lam: Any) -> None:
    if torch.is_tensor(lam):
        torch.div(torch.empty_like(out, dtype=lam.dtype).exponential_(), lam, out=out)
    else:
        out.exponential_(lam)


def poisson(out: torch.Tensor, lam: Any) -> None:
    out.copy_(torch.poisson(_spread(lam, out)))


def negative_binomial(out: torch.Tensor, k: Any, p: Any) -> None:
    poisson(out, _gamma(k, out).mul_((1 - p) / p))


def generalized_negative_binomial(out: torch.Tensor, mu: Any, alpha: Any) -> None:
    if torch.is_tensor(alpha):
        spread = alpha.where(alpha > 0, 1)
        poisson(out, _gamma(1 / spread, out).mul_(spread * mu).where(alpha > 0, mu))
    else:
        poisson(out, _gamma(1 / alpha, out).mul_(alpha * mu) if alpha else mu)


def randint(out: torch.Tensor, low: int, high: int) -> None:
    out.random_(low, high)


def _filling(case: Case, fill: Callable[..., object]) -> Kernel:
    torch.manual_seed(case.seed)
    given = tensors(case)[len(case.inputs) :]

    def call() -> object:
        outputs = [torch.empty_like(out) for out in given] if case.fresh else given
        fill(*outputs)
        return tuple(outputs)

    return Kernel(call)


@implements(*SCALAR_SAMPLERS, "random_randint")
def random(case: Case) -> Kernel:
    draw, parameters = globals()[distribution_name(case)], scalars(case)
    return _filling(case, lambda out: draw(out, *parameters))


@implements(*ROW_SAMPLERS)
def sample(case: Case) -> Kernel:
    draw = globals()[distribution_name(case)]
    parameters = [x.view(column.shape) for x, column in zip(tensors(case), columns(case))]

    def by_rows(out: torch.Tensor) -> None:
        for row, *values in zip(out, *(parameter.tolist() for parameter in case.inputs)):
            draw(row, *values)

    return _filling(
        case,
        by_rows if has_long_rows(case) and not case.on_gpu else lambda out: draw(out, *parameters),
    )


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    probs = tensors(case)[0].reshape(-1, case.inputs[0].shape[-1])

    def fill(out: torch.Tensor, log_probs: torch.Tensor | None = None) -> None:
        if out.numel() == 0:
            return
        draws = torch.multinomial(probs, out.numel() // len(probs), replacement=True)
        out.view(draws.shape).copy_(draws)
        if log_probs is not None:
            torch.gather(probs, 1, draws, out=log_probs.view(draws.shape)).log_()

    return _filling(case, fill)


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    rows = case.inputs[1].size // case.inputs[1].shape[-1]
    grad, probs, draws = (x.view(rows, x.numel() // max(rows, 1)) for x in tensors(case)[:3])

    def fill(out: torch.Tensor) -> None:
        sums = out.view(probs.shape).zero_().scatter_add_(1, draws.long(), grad)
        sums.div_(probs.where(probs > 0, 1))

    return _filling(case, fill)
