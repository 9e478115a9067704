"""Other inputs and parameters for a case, on which a kernel must be right too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import floats
from .floats import Array
from .values import is_mask, sample_of

KINDS = ("scale", "sign", "parameters")
# No parameter of a user's has a dot in its name.
SCALE, SIGNED = "inputs.scale", "inputs.signed"
PARAMS = [
    {"name": SCALE, "kind": "reals", "optional": True},
    {"name": SIGNED, "kind": "ints", "optional": True},
]


def _is_measurement(array: Array) -> bool:
    """Masks and whole numbers, such as labels or indices, lose their meaning if they are scaled."""
    if not floats.is_float(array.dtype) or is_mask(array):
        return False
    values = floats.widened(sample_of(array))
    return bool(np.any(values != np.round(values)))


def _factors(array: Array) -> tuple[float, ...]:
    """Small enough for an epsilon to matter, and large enough for a bare exp to overflow."""
    return (0.002, 4) if array.dtype == np.float16 else (0.002, 1e-6, 40)


def scales(inputs: list[Array]) -> Iterator[dict[str, Any]]:
    """One input at a time, as scaling all of them cancels in ratios and multiplies in products."""
    for k, array in enumerate(inputs):
        for factor in _factors(array) if _is_measurement(array) else ():
            yield {SCALE: tuple(factor if j == k else 1 for j in range(len(inputs)))}


def signs(inputs: list[Array]) -> Iterator[dict[str, Any]]:
    for k, array in enumerate(inputs):
        if _is_measurement(array) and array.dtype.kind != "c" and array.size > 1:
            values = np.atleast_1d(floats.widened(array))
            is_sorted = values.shape[-1] > 1 and bool(np.all(np.diff(values) >= 0))
            if not is_sorted and not np.any(values < 0):
                yield {SIGNED: tuple(int(j == k) for j in range(len(inputs)))}


def changed(inputs: list[Array], params: dict[str, Any], rng: np.random.Generator) -> list[Array]:
    factors, signed = params.get(SCALE, [1] * len(inputs)), params.get(SIGNED, [0] * len(inputs))
    if len(factors) != len(inputs) or len(signed) != len(inputs):
        raise ValueError(f"{SCALE} and {SIGNED} need one entry for each of {len(inputs)} inputs")

    def change(x: Array, factor: float, flips: int) -> Array:
        if factor == 1 and not flips:
            return x
        signs = rng.choice([-1, 1], x.shape) if flips else 1
        return np.asarray(floats.widened(x) * factor * signs).astype(x.dtype)

    return list(map(change, inputs, factors, signed))


def other_value(value: Any, choices: list[str] | None) -> Any:
    """A value that is likely to be valid too: whole numbers stay whole, and fractions below 1."""
    if choices:
        return choices[(choices.index(value) + 1) % len(choices)]
    if isinstance(value, tuple):
        reals = any(isinstance(each, float) for each in value)
        return tuple(other_value(each, None) for each in value) if reals else value[::-1]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value // 2 if value > 0 else value + 1
    return (2 * value or 1.0) if value.is_integer() else value / 2


def as_text(changes: dict[str, Any]) -> str:
    """As in a case id."""

    def text(value: Any) -> str:
        if isinstance(value, tuple):
            return ",".join(map(text, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return "/".join(f"{name}={text(value)}" for name, value in changes.items())
