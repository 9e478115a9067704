"""Reductions, running sums, sorting and top-k."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from .._graph.values import (
    Value,
    along,
    cast,
    each,
    extreme_at,
    reduce,
    reshape,
    swap,
    where,
    wide,
    wide_dtype,
)
from .table import LOWERINGS, Call, lowers


def _axes(x: Value, dim: int | Sequence[int] | None) -> Sequence[int]:
    """None and an empty list both mean all axes."""
    return [dim] if isinstance(dim, int) else dim or range(x.ndim)


def _one_axis(x: Value, dim: int | None) -> tuple[Value, int]:
    return (reshape(x, [-1]), 0) if dim is None or not x.ndim else (x, dim % x.ndim)


def _ordered(x: Value) -> Value:
    """In a dtype that every framework can compare."""
    return cast(x, "uint8") if x.dtype == bool else wide(x)


def _accumulated(name: str, call: Call, x: Value, dim: Any = None) -> Value:
    return reduce(name, cast(x, wide_dtype(call.dtype)), _axes(x, dim))


def _extreme(name: str, call: Call, x: Value, dim: Any = None) -> Value:
    return reduce(name, _ordered(x), _axes(x, dim))


def _truth(name: str, call: Call, x: Value, dim: Any = None) -> Value:
    return reduce(name, _ordered(cast(x, bool)), () if dim in ([], ()) else _axes(x, dim))


def _position(name: str, call: Call, x: Value, dim: int | None) -> Value:
    return extreme_at(name, *_one_axis(_ordered(x), dim))


def _max_or_min(name: str, call: Call, x: Value, dim: Any = None, other: Any = None) -> Any:
    if other is not None:
        return LOWERINGS[name + "imum"](call, x=x, other=other)
    if dim is None:
        return _extreme(name, call, x)
    x, axis = _one_axis(_ordered(x), dim)
    index = extreme_at("arg" + name, x, axis)
    return call.ops.take_along(x, index, axis), index


for _function, _names in (
    (_accumulated, {"sum": "sum", "mean": "mean", "prod": "prod"}),
    (_extreme, {"amax": "max", "amin": "min"}),
    (_truth, {"any": "max", "all": "min"}),
    (_position, {"argmax": "argmax", "argmin": "argmin"}),
    (_max_or_min, {"max": "max", "min": "min"}),
):
    LOWERINGS.update({name: functools.partial(_function, own) for name, own in _names.items()})


@lowers("var", "var_mean")
def var_mean(
    call: Call, x: Value, dim: Any = None, correction: float | None = None, unbiased: bool = True
) -> tuple[Value, Value]:
    mean, _, variance = call.ops.moments(wide(x), _axes(x, dim))
    count = x.size // mean.size
    freedom = count - (unbiased if correction is None else correction)
    return variance * (count / freedom if freedom > 0 else math.inf), mean


@lowers("std", "std_mean")
@functools.wraps(var_mean)
def std_mean(call: Call, **arguments: Any) -> tuple[Value, Value]:
    variance, mean = var_mean(call, **arguments)
    return each("sqrt", variance), mean


@lowers("linalg_vector_norm")
def vector_norm(call: Call, x: Value, ord: float, dim: Any) -> Value:
    x, axes = cast(x, wide_dtype(call.dtype)), _axes(x, dim)
    if ord == 2:
        return each("sqrt", call.ops.sum_of_squares(x, axes))
    sizes = each("abs", x)
    if math.isinf(ord):
        return reduce("max" if ord > 0 else "min", sizes, axes)
    if ord in (0, 1):
        return reduce("sum", sizes if ord else cast(sizes > 0, x.dtype), axes)
    return each("power", reduce("sum", each("power", sizes, ord), axes), 1 / ord)


@lowers("logsumexp")
def logsumexp(call: Call, x: Value, dim: Any) -> Value:
    x, axes = cast(x, wide_dtype(call.dtype)), _axes(x, dim)
    top = reduce("max", x, axes)
    top = where(each("abs", top) < math.inf, top, 0)
    return each("log", reduce("sum", each("exp", x - top), axes)) + top


@lowers("cumsum")
def cumsum(call: Call, x: Value, dim: int) -> Value:
    x, axis = _one_axis(cast(x, wide_dtype(call.dtype)), dim)
    return along("cumsum", axis, x.shape[axis], x)


@lowers("topk")
def topk(
    call: Call, x: Value, k: int, dim: int, largest: bool, sorted: bool, stable: bool = False
) -> tuple[Value, Value]:
    """An order is a right answer even where none is asked for."""
    x, axis = _one_axis(_ordered(x), dim)
    values, indices = call.ops.top_k(swap(x, axis), k, largest, stable)
    return swap(values, axis), swap(indices, axis)


@lowers("sort")
def sort(
    call: Call, x: Value, dim: int, descending: bool, stable: bool | None = None
) -> tuple[Value, Value]:
    return topk(call, x, x.shape[dim] if x.ndim else 1, dim, descending, True, bool(stable))


@lowers("argsort")
def argsort(call: Call, x: Value, dim: int, descending: bool, stable: bool = False) -> Value:
    return sort(call, x, dim, descending, stable)[1]
