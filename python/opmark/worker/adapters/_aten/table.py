"""The table of lowerings: functions that express an ATen operator in canonical operations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Callable, TypeVar

import numpy as np

from .._graph.operations import Operations
from .._graph.values import Shape, Value
from .._types import Array, Function

F = TypeVar("F", bound=Function)

LOWERINGS: dict[str, Function] = {}  # by the operator's name, without "aten." and the overload


@dataclass
class Call:
    """A lowering takes this and then the schema's arguments, with `x` for `self` or `input`.

    It returns the schema's results. They are then reshaped and cast to the case's tensors, so a
    lowering needs neither `keepdim` nor `dtype`. Results that the case lacks are never computed.
    """

    ops: Operations
    results: Sequence[Array | None]  # the case's tensor for each of the schema's results
    needed: Sequence[bool]
    updates: dict[str, Value] = field(default_factory=dict)  # further arguments' new values

    @property
    def first(self) -> Array:
        return next(tensor for tensor in self.results if tensor is not None)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.first.dtype
        return dtype

    @property
    def shape(self) -> Shape:
        return tuple(self.first.shape)

    @property
    def needs_saved(self) -> bool:
        """Whether the results after the first, which serve a backward pass, must be computed."""
        return any(self.needed[1:])


def lowers(*names: str) -> Callable[[F], F]:
    def declare(function: F) -> F:
        LOWERINGS.update(dict.fromkeys(names, function))
        return function

    return declare


def per_axis(values: int | Sequence[int], count: int) -> Shape:
    """ATen lets one number stand for all the axes."""
    given = (values,) if isinstance(values, int) else tuple(values)
    return given * count if len(given) == 1 else given
