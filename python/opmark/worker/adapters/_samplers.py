"""What the adapters share about the samplers."""

from __future__ import annotations

from typing import Any

from ..hosted import Case
from ._types import Array

_DISTRIBUTIONS = (
    "uniform",
    "normal",
    "gamma",
    "exponential",
    "poisson",
    "negative_binomial",
    "generalized_negative_binomial",
)
SCALAR_SAMPLERS = tuple(f"random_{name}" for name in _DISTRIBUTIONS)
ROW_SAMPLERS = tuple(f"sample_{name}" for name in _DISTRIBUTIONS)

# Frameworks are faster with scalar parameters, so rows this long each get a call of their own.
LONG_ROW = 2048


def distribution_name(case: Case) -> str:
    """Such as "normal", for random_normal and for sample_normal."""
    return case.op.partition("_")[2]


def scalars(case: Case) -> list[Any]:
    """The parameters of a random_ operator, in the order in which it declares them."""
    return list(case.keywords.values())


def columns(case: Case) -> list[Array]:
    """The parameters of a sample_ operator, shaped to broadcast over their rows."""
    shape = (-1,) + (1,) * (case.outputs[0].ndim - 1)
    return [parameter.reshape(shape) for parameter in case.inputs]


def has_long_rows(case: Case) -> bool:
    out = case.outputs[0]
    return bool(out.size >= LONG_ROW * len(out))


def row_counts(case: Case) -> tuple[int, int, int]:
    """The rows, the classes and the draws per row of sample_multinomial or its backward pass."""
    probs, draws = case.inputs[1:] or (case.inputs[0], case.outputs[0])
    rows = probs.size // probs.shape[-1]
    return rows, probs.shape[-1], draws.size // max(rows, 1)
