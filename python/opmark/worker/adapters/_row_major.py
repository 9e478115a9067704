"""Inputs for frameworks whose arrays are always row-major.

Such a framework gets each input in the order in which it lies in memory, and reorders the axes
inside the timed call. A row-major copy made beforehand would spare it work that the others do.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from ..hosted import Case, UnsupportedError
from ._types import Array, Function


def _memory_order(array: Array) -> list[int]:
    axes = list(range(array.ndim))
    return axes if array.flags.c_contiguous else sorted(axes, key=lambda axis: -array.strides[axis])


def stored(array: Array) -> Array:
    """The same memory as a row-major array, with the axes reordered to make it so."""
    dense = array.transpose(_memory_order(array))
    if not dense.flags.c_contiguous:
        raise UnsupportedError("its arrays cannot have strides that skip or repeat elements")
    return dense


def stored_axes(array: Array, axes: Sequence[int] | None = None) -> tuple[int, ...]:
    """Where these axes of the array, or all of them, are in `stored(array)`."""
    order = _memory_order(array)
    return tuple(order.index(axis) for axis in (range(array.ndim) if axes is None else axes))


def on_stored(case: Case, transpose: Function, function: Function) -> Function:
    """Wraps a function of the inputs so that it takes them as `stored` gives them."""
    perms = {k: stored_axes(x) for k, x in enumerate(case.inputs) if not x.flags.c_contiguous}
    if not perms:
        return function
    return lambda *arrays: function(
        *(transpose(x, perms[k]) if k in perms else x for k, x in enumerate(arrays))
    )


class Copies:
    """The framework's own arrays of the stored inputs."""

    def __init__(self, case: Case, load: Callable[[Array], Any]) -> None:
        self._load, self._sources = load, [stored(array) for array in case.inputs]
        self.arrays: list[Any] = []
        self.refresh()

    def refresh(self) -> None:
        self.arrays.clear()  # first, so that two sets never take memory at once
        self.arrays.extend(map(self._load, self._sources))
