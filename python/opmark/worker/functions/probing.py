"""Which functions are held to rescaled and signed inputs, as plug-ins are.

Nothing says what the caller's data means, and a function may rely on its structure, as `q.T` does
to invert an orthogonal matrix. So each input first has its elements jittered, which breaks any such
structure but keeps the size and the signs. A function that is still right then is a general one,
and must be right on the variants of that input too.
"""

from __future__ import annotations

import numpy as np

from ..operators import variants
from ..operators.definition import Description, Params
from ..verdict import floats
from ..verdict.floats import Array
from .changes import FACTORS

_JITTER = 0.8  # the variant with this scale stands for the jittered input
_MOST_INPUTS = 4  # the largest ones; a model's state has hundreds


def _number(changes: Params) -> int:
    """Of the one input that a variant changes."""
    if variants.SIGNED in changes:
        return int(list(changes[variants.SIGNED]).index(1))
    return next(k for k, factor in enumerate(changes[variants.SCALE]) if factor != 1)


def listed(case: Description, values: list[Array]) -> list[Params]:
    """Each input's probe comes before its variants."""
    found = [*variants.scales(case, values), *variants.signs(case, values)]
    numbers = sorted({*map(_number, found)}, key=lambda k: -values[k].size)[:_MOST_INPUTS]
    probes = [
        {variants.SCALE: tuple(_JITTER if j == k else 1 for j in range(len(values)))}
        for k in numbers
    ]
    return probes + [each for each in found if _number(each) in numbers]


class Variant:
    def __init__(self, changes: Params) -> None:
        self.changes, self.number = changes, _number(changes)
        self.is_signed = variants.SIGNED in changes
        self.factor = 1 if self.is_signed else changes[variants.SCALE][self.number]
        self.is_probe = self.factor == _JITTER

    def of(self, case: Description, values: list[Array]) -> list[Array]:
        rng = np.random.default_rng(0)
        if not self.is_probe:
            return variants.changed(case, values, self.changes, rng)
        x = values[self.number]
        jittered = np.asarray(floats.widened(x) * rng.uniform(*FACTORS, x.shape))
        return [floats.narrowed(jittered, x.dtype) if each is x else each for each in values]

    def explained(self, case: Description) -> str:
        change = "got random signs" if self.is_signed else f"was multiplied by {self.factor:g}"
        return (
            f"{case.inputs[self.number].name} {change}; if it need only be right on data like "
            "yours, pass variants=False"
        )
