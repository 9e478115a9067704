"""Accepts the result of a large product without computing the product.

If y = x · W, then y · R = x · (W · R). R adds up groups of columns with random weights, so the
right side costs a small part of the product, and W · R is kept for as long as W stays the same.
The weights of a group have a root mean square sum of 1, so that values and errors keep their sizes
and the usual rule applies. One wrong element shrinks only by the root of the group's size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..buffers import address
from . import floats, rule
from .floats import Array, DType
from .noise import Noise
from .plan import Plan, Reference

_WIDE_GROUP, _NARROW_GROUP = 64, 16  # columns; 16-bit errors would hide a wrong element among more
_LEAST_SUMS = 256  # for the tests of norm and scale


class Projection:
    """One for each case."""

    def __init__(self, plan: Plan, results: list[Array]) -> None:
        assert plan.linear
        self.plan, self.axes = plan, plan.linear
        size, length, dtype = min(
            (y.size, y.shape[axis], y.dtype)
            for y, axis in zip(results, self.axes.results)
            if axis is not None
        )
        most = _NARROW_GROUP if dtype.itemsize == 2 else _WIDE_GROUP
        self.width = -(-length // max(1, min(most, size // _LEAST_SUMS)))
        rng, group = np.random.default_rng(length), -(-length // self.width)
        signs = rng.choice([-1, 1], length)
        self.weights = signs * rng.uniform(0.75, 1.25, length) / math.sqrt(group)
        self.kept: dict[int, tuple[Array, Array]] = {}

    def _folded(self, array: Array, axis: int | None) -> Array:
        """Column j goes into sum number j mod `width`."""
        if axis is None:
            return array
        columns = np.moveaxis(array, axis, -1)
        total = np.zeros_like(columns[..., : self.width], floats.like(array.dtype, floats.FLOAT64))
        term = np.empty_like(total)
        for first in range(0, len(self.weights), self.width):
            weights = self.weights[first : first + self.width]
            block = floats.numbers(columns[..., first : first + self.width])
            total[..., : len(weights)] += np.multiply(block, weights, out=term[..., : len(weights)])
        return np.moveaxis(total, -1, axis)

    def _input(self, k: int, array: Array) -> Array:
        if k not in self.plan.constant_inputs:
            return self._folded(array, self.axes.inputs[k])
        if k not in self.kept or address(self.kept[k][0]) != address(array):
            self.kept[k] = array, floats.widened(self._folded(array, self.axes.inputs[k]))
        return self.kept[k][1]

    def noise(self, reference: Reference, inputs: list[Array], dtypes: list[DType]) -> Noise:
        return Noise(
            reference, [self._input(*each) for each in enumerate(inputs)], dtypes, {}, self.plan
        )

    def error_if_right(self, noise: Noise, results: Sequence[Array]) -> float | None:
        """None leaves the verdict to the whole reference."""
        errors = [
            rule.error_if_plainly_right(self._folded(got, axis), output)
            for got, axis, output in zip(results, self.axes.results, noise.outputs)
        ]
        return None if None in errors else max(filter(None, errors), default=0)
