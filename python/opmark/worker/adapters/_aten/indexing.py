"""Gathers, joins, copies and casts, the likelihood loss, and their hot backward passes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...hosted import UnsupportedError
from .._graph import values
from .._graph.values import (
    Value,
    broadcast,
    cast,
    concatenate,
    each,
    literal,
    pad,
    reduce,
    replaced,
    reshape,
    select,
    sum_into,
    take,
    where,
    wide,
    with_rank,
)
from .._graph.windows import spread
from .table import LOWERINGS, Call, lowers, per_axis

# Their work is to lay a tensor out, so their results must have the case's strides.
COPIES = ("clone", "_to_copy")

_MEAN = 1  # nll_loss's `reduction`; 0 is none, and 2 is the sum

LOWERINGS.update(dict.fromkeys(COPIES, lambda call, x: x))
LOWERINGS.update(
    copy_=lambda call, x, src: broadcast(cast(src, x.dtype), x.shape),
    flip=lambda call, x, dims: values.flip(x, dims),
    embedding=lambda call, weight, indices, **_: take(weight, indices, 0),
)


def _with_axis(x: Value, dim: int) -> tuple[Value, int]:
    x = with_rank(x, max(x.ndim, 1))
    return x, dim % x.ndim


@lowers("index_select")
def index_select(call: Call, x: Value, dim: int, index: Value) -> Value:
    x, axis = _with_axis(x, dim)
    return take(x, index, axis)


@lowers("gather")
def gather(call: Call, x: Value, dim: int, index: Value) -> Value:
    (x, axis), (index, _) = _with_axis(x, dim), _with_axis(index, dim)
    used = select(x, {k: range(n) for k, n in enumerate(index.shape) if k != axis})
    return call.ops.take_along(used, index, axis)


@lowers("index")
def index(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    """The indexed axes become one, which is indexed by the position in it."""
    given = {axis: each for axis, each in enumerate(indices) if each}
    if any(each.dtype.itemsize == 1 for each in given.values()):
        raise UnsupportedError("it needs static shapes, which a mask does not give")
    axes, first = list(given), min(given)
    if axes[-1] - first >= len(axes):  # where they are not neighbours, their results come first
        x, first = values.transpose(x, axes + [k for k in range(x.ndim) if k not in given]), 0
    lengths, position = x.shape[first : first + len(axes)], None
    for each_index, length in zip(given.values(), lengths):
        at = cast(each_index, np.int64)
        at = (
            call.ops.from_either_end(at, length)
            if len(axes) == 1
            else where(at < 0, at + length, at)
        )
        position = position * length + at if position else at
    assert position
    joined = (*x.shape[:first], math.prod(lengths), *x.shape[first + len(axes) :])
    return take(reshape(x, joined), position, first)


@lowers("cat")
def cat(call: Call, tensors: Sequence[Value], dim: int) -> Value:
    return concatenate([cast(x, call.dtype) for x in tensors if x.size], dim % len(call.shape))


@lowers("stack")
def stack(call: Call, tensors: Sequence[Value], dim: int) -> Value:
    shape = replaced(call.shape, dim % len(call.shape), 1)
    return cat(call, [reshape(x, shape) for x in tensors], dim)


@lowers("constant_pad_nd")
def constant_pad(call: Call, x: Value, pad: Sequence[int], value: float) -> Value:
    return values.pad(x, list(zip(pad[::2], pad[1::2]))[::-1], value)


@lowers("repeat")
def repeat(call: Call, x: Value, repeats: Sequence[int]) -> Value:
    lengths = with_rank(x, len(repeats)).shape
    tiles = [
        pair for count, n in zip(repeats, lengths) for pair in ((count, 1), (n, n)) if pair[0] > 1
    ]
    return broadcast(reshape(x, [old for _, old in tiles]), [new for new, _ in tiles])


@lowers("roll")
def roll(call: Call, x: Value, shifts: Any, dims: Any) -> Value:
    x, dims = (reshape(x, [-1]), [0]) if dims in ([], ()) else (x, per_axis(dims, 1))
    for shift, axis in zip(per_axis(shifts, 1), (dim % x.ndim for dim in dims)):
        length = x.shape[axis]
        parts = range(-shift % length, length), range(-shift % length)
        x = concatenate([select(x, {axis: each}) for each in parts if each], axis)
    return x


def _kept(x: Value, condition: Value) -> Value:
    return each("logical_and", x, condition) if x.dtype == bool else where(condition, wide(x), 0)


def _diagonals(x: Value) -> Value:
    rows, columns = x.shape[-2:]
    return literal(range(columns), np.int32) - literal(np.arange(rows)[:, None], np.int32)


LOWERINGS.update(
    tril=lambda call, x, diagonal: _kept(x, _diagonals(x) <= diagonal),
    triu=lambda call, x, diagonal: _kept(x, _diagonals(x) >= diagonal),
)


@lowers("slice_backward")
def slice_backward(
    call: Call, grad_output: Value, input_sizes: Any, dim: int, start: int, end: int, step: int
) -> Value:
    axis = dim % grad_output.ndim
    first, later = range(input_sizes[axis])[start:end][0], grad_output.ndim - axis - 1
    spaced = spread(grad_output, (step, *[1] * later))
    return pad(spaced, [(first, input_sizes[axis] - first - spaced.shape[axis]), *[(0, 0)] * later])


@lowers("select_backward")
def select_backward(
    call: Call, grad_output: Value, input_sizes: Any, dim: int, index: int
) -> Value:
    axis = dim % len(input_sizes)
    grad, first = reshape(grad_output, replaced(input_sizes, axis, 1)), index % input_sizes[axis]
    return slice_backward(call, grad, input_sizes, axis, first, first + 1, 1)


@lowers("embedding_dense_backward")
def embedding_backward(
    call: Call,
    grad_output: Value,
    indices: Value,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
) -> Value:
    if scale_grad_by_freq:
        raise UnsupportedError("it has no scale_grad_by_freq")
    rows, at = reshape(wide(grad_output), (indices.size, -1)), reshape(indices, [-1])
    if padding_idx >= 0:
        rows = where(each("equal", reshape(at, (-1, 1)), padding_idx), 0, rows)
    return sum_into(rows, at, num_weights)


def _targets(
    target: Value, weight: Value | None, ignore_index: int, dtype: Any
) -> tuple[Value, Value]:
    """As columns: each row's class, which is always a valid one, and the row's weight."""
    target = reshape(target, (-1, 1))
    ignored = each("equal", target, ignore_index)
    classes = where(ignored, 0, target)
    return classes, where(
        ignored, 0, take(wide(weight), classes, 0) if weight else literal(1, dtype)
    )


@lowers("nll_loss_forward")
def nll_loss(
    call: Call, x: Value, target: Value, weight: Value | None, reduction: int, ignore_index: int
) -> tuple[Value, Value]:
    classes, weights = _targets(target, weight, ignore_index, wide(x).dtype)
    losses = -wide(call.ops.take_along(with_rank(x, 2), classes, 1)) * weights
    if not reduction and x.ndim == 2:
        return losses, literal(0, losses.dtype)
    total, loss = reduce("sum", weights, [0]), reduce("sum", losses, [0])
    return loss / total if reduction == _MEAN else loss, total


@lowers("nll_loss_backward")
def nll_loss_backward(
    call: Call,
    grad_output: Value,
    x: Value,
    target: Value,
    weight: Value | None,
    reduction: int,
    ignore_index: int,
    total_weight: Value,
) -> Value:
    grad = reshape(wide(grad_output), (-1, 1))
    classes, weights = _targets(target, weight, ignore_index, grad.dtype)
    slopes = -(grad / wide(total_weight) if reduction == _MEAN else grad) * weights
    return where(each("equal", literal(range(x.shape[-1]), classes.dtype), classes), slopes, 0)
