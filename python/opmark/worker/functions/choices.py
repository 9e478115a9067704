"""Where several answers are right: indices of ties, near ties, and the signs of eigenvectors."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..operators.variants import is_measurement
from ..verdict import floats
from ..verdict.floats import Array
from ..verdict.noise import step_roundoff
from .reference import Reference

_NUDGE, _NUDGES = 4, 32  # roundings, and runs
_MOST_NEAR_TIES = 0.25  # the share of an integer result
_MOST_TABLES = 4  # inputs that are tried as what the indices point into
_DECOMPOSITIONS = {"eig", "eigh", "svd", "qr"}


class _Table(NamedTuple):
    """An input, and the axis along which a result may hold indices into it; None if it is flat."""

    number: int
    axis: int | None

    def lines(self, inputs: list[Array]) -> Array:
        x = floats.numbers(inputs[self.number])
        return x.reshape(-1) if self.axis is None else np.moveaxis(x, self.axis, -1)

    def chosen(self, inputs: list[Array], indices: Array) -> Array:
        """With the choices from one line along the last axis."""
        if self.axis is None:
            return indices.reshape(-1)
        is_reduced = indices.ndim < inputs[self.number].ndim
        return indices[..., None] if is_reduced else np.moveaxis(indices, self.axis, -1)

    def values(self, inputs: list[Array], indices: Array) -> Array:
        lines, chosen = self.lines(inputs), self.chosen(inputs, indices)
        if lines.shape[:-1] != chosen.shape[:-1] or chosen.min() < 0:
            raise IndexError
        return np.take_along_axis(lines, chosen, -1)


def _repeats(indices: Array) -> int:
    ordered = np.sort(np.atleast_1d(indices))
    return int(np.count_nonzero(ordered[..., 1:] == ordered[..., :-1]))


def _phases(got: Array, expected: Array) -> Array:
    """By which each column of `got` must be multiplied to point the way of the expected one."""
    products = (got.conj() * expected).sum(-2, keepdims=True)
    return np.where(products == 0, 1, products / np.abs(products))


def _has_unit_columns(matrix: Array) -> bool:
    return bool(np.allclose(np.linalg.norm(matrix, axis=-2), 1, atol=1e-2))


def _with_signs(got: list[Array], expected: list[Array]) -> list[Array]:
    """The columns of Q or U take the reference's signs, and the rows of R or Vh follow them."""
    settled, phases = list(got), None
    for k, (y, wanted) in enumerate(zip(got, expected)):
        if y.ndim < 2 or y.dtype.kind not in "fc" or y.shape != wanted.shape:
            continue
        if phases is not None:
            count = min(phases.shape[-1], y.shape[-2])
            with contextlib.suppress(ValueError):  # it is no factor of that decomposition
                rows = y.copy()
                rows[..., :count, :] *= phases.swapaxes(-1, -2)[..., :count, :].conj()
                settled[k] = rows
        elif _has_unit_columns(wanted):
            phases = _phases(y, wanted)
            settled[k] = (y * phases).astype(y.dtype)
    return settled


class _Draw:
    """What the first function makes of one set of inputs, and of inputs near them."""

    def __init__(self, first: Reference, inputs: list[Array]) -> None:
        self.first, self.inputs = first, inputs
        self.known: list[list[Array]] = []
        self.further = self._runs()
        self.tables: dict[int, _Table | None] = {}

    def _run(self, inputs: list[Array], is_wide: bool) -> list[Array]:
        with contextlib.suppress(Exception):
            if is_wide:
                return self.first.in_given_dtypes([floats.widened(x) for x in inputs])
            return self.first.in_own_dtypes(inputs)
        return []

    def _runs(self) -> Iterator[list[Array]]:
        yield self._run(self.inputs, False)
        yield (wide := self._run(self.inputs, True))
        rng, rounded = np.random.default_rng(0), list(map(is_measurement, self.inputs))
        for _ in range(_NUDGES * any(rounded)):
            nudged = [
                np.asarray(
                    floats.widened(x)
                    * (1 + _NUDGE * step_roundoff(x.dtype) * rng.choice([-1, 1], x.shape))
                )
                if is_rounded
                else x
                for x, is_rounded in zip(self.inputs, rounded)
            ]
            yield self._run(nudged, bool(wide))

    def _answers(self) -> Iterator[list[Array]]:
        yield from self.known
        for results in self.further:
            self.known.append(results)
            yield results

    def _points_into(self, table: _Table, number: int, expected: Array) -> bool:
        """If so, reversing the input gives other indices, but of the same values. Where there are
        only two values, as in a mask, it is the place that is asked for."""
        with contextlib.suppress(IndexError, ValueError):
            values, x = table.values(self.inputs, expected), self.inputs[table.number]
            flipped = [np.flip(x, table.axis) if each is x else each for each in self.inputs]
            other = self._run(flipped, False)[number]
            return (
                not np.array_equal(other, expected)
                and np.array_equal(table.values(flipped, other), values, equal_nan=True)
                and len(np.unique(floats.numbers(x))) > 2
            )
        return False

    def _table_of(self, number: int, expected: Array) -> _Table | None:
        if number not in self.tables:
            by_size = sorted(enumerate(self.inputs), key=lambda pair: -pair[1].size)
            tables = (
                _Table(k, axis)
                for k, x in by_size[:_MOST_TABLES]
                for axis in [*reversed(range(x.ndim)), None]
            )
            found = (each for each in tables if self._points_into(each, number, expected))
            self.tables[number] = next(found, None)
        return self.tables[number]

    def is_right(self, number: int, got: Array, expected: Array) -> bool:
        """For an integer or boolean result that is not the expected one."""
        if got.dtype != bool and (table := self._table_of(number, expected)):
            with contextlib.suppress(IndexError):
                repeats = (_repeats(table.chosen(self.inputs, y)) for y in (got, expected))
                values = (table.values(self.inputs, y) for y in (got, expected))
                return (
                    not self.first.traits.sorts_stably
                    and next(repeats) <= next(repeats)
                    and np.array_equal(next(values), next(values), equal_nan=True)
                )
            return False
        # Nudges would also excuse > in place of >=, and an off-by-one in most elements.
        wrong = got != expected
        is_close = got.dtype != bool and wrong.sum() <= max(_MOST_NEAR_TIES * got.size, 2)
        for results in itertools.islice(self._answers(), None if is_close else 2):
            if results and results[number].shape == got.shape:
                wrong = wrong & (got != results[number])
            if not wrong.any():
                return bool(_repeats(expected) or not _repeats(got))
        return False


class Choices:
    """A plan's `settle`."""

    def __init__(self, first: Reference) -> None:
        self.first = first
        self.given: list[Array] | None = None

    @functools.cached_property
    def _decomposes(self) -> bool:
        called = {name.removeprefix("linalg_") for name in self.first.traits.called}
        return not _DECOMPOSITIONS.isdisjoint(called)

    def __call__(self, inputs: list[Array], got: list[Array], expected: list[Array]) -> list[Array]:
        if inputs is not self.given:
            self.given, self.draw = inputs, _Draw(self.first, inputs[: len(self.first.slots)])
        settled = _with_signs(got, expected) if self._decomposes else list(got)
        for k, (y, wanted) in enumerate(zip(got, expected)):
            is_whole = y.dtype.kind in "iub" and y.shape == wanted.shape
            if is_whole and not np.array_equal(y, wanted) and self.draw.is_right(k, y, wanted):
                settled[k] = wanted.astype(y.dtype)
        return settled
