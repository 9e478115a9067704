"""What the adapters share about the operator families."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..hosted import Case

Array = np.ndarray[Any, Any]

COMPARISONS = ("eq", "ne", "lt", "gt", "le", "ge")
FFTS = ("fftn", "ifftn", "rfftn", "irfftn")

# Those with a random_ and a sample_ form, and the parameters of the first.
DISTRIBUTIONS = {
    "uniform": ("low", "high"),
    "normal": ("loc", "scale"),
    "gamma": ("alpha", "beta"),
    "exponential": ("lam",),
    "poisson": ("lam",),
    "negative_binomial": ("k", "p"),
    "generalized_negative_binomial": ("mu", "alpha"),
}

# Frameworks are faster with scalar parameters, so rows this long each get a call of their own.
LONG_ROW = 2048


def scalars(distribution: str, case: Case) -> list[Any]:
    """The parameters of a random_ operator."""
    return [case.params[name] for name in DISTRIBUTIONS.get(distribution, ("low", "high"))]


def columns(case: Case) -> list[Array]:
    """The parameters of a sample_ operator, shaped to broadcast over their rows."""
    shape = (-1,) + (1,) * (case.outputs[0].ndim - 1)
    return [parameter.reshape(shape) for parameter in case.inputs]


def has_long_rows(case: Case) -> bool:
    out = case.outputs[0]
    return bool(out.size >= LONG_ROW * len(out))


def pixel_step(length: int, align_corners: bool) -> float:
    """The distance between two pixels' centres, in a grid's coordinates."""
    return 2 / (length - align_corners)


def last_centre(length: int, align_corners: bool) -> float:
    return 1 if align_corners else 1 - 1 / length


def fft_arguments(case: Case) -> tuple[Any, ...]:
    """s, axes and norm, as every framework takes them."""
    axes = case.params["axes"]
    lengths = [case.outputs[0].shape[axis] for axis in axes] if case.params.get("odd") else None
    return lengths, axes, case.params["norm"]


def row_counts(case: Case) -> tuple[int, int, int]:
    """The rows, classes and draws a row of sample_multinomial or of its backward pass."""
    probs, draws = case.inputs[1:] or (case.inputs[0], case.outputs[0])
    rows = probs.size // probs.shape[-1]
    return rows, probs.shape[-1], draws.size // max(rows, 1)
