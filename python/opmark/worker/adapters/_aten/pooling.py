"""Pooling and upsampling, and pooling's backward passes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...hosted import UnsupportedError
from .._graph.values import (
    Shape,
    Value,
    each,
    literal,
    reduce,
    replaced,
    reshape,
    sum_into,
    where,
    wide,
)
from .._graph.windows import Window, taps
from .._types import Array
from .products import product
from .table import LOWERINGS, Call, lowers, per_axis


def _window(
    lengths: Shape, places: Shape, kernel_size: Any, stride: Any, padding: Any, dilation: Any = 1
) -> Window:
    """The padding after each axis is whatever gives these places, so `ceil_mode` is not needed."""
    count = len(lengths)
    kernel, before = per_axis(kernel_size, count), per_axis(padding, count)
    window = Window(kernel, per_axis(stride or kernel, count), (), per_axis(dilation, count))
    axes = zip(lengths, places, window.strides, window.spans, before)
    pads = ((low, max((m - 1) * by + span - low - n, low)) for n, m, by, span, low in axes)
    return window._replace(pads=tuple(pads))


def _positions(x: Value, window: Window, best: Value) -> Value:
    """Where in its plane each window's first largest element is."""
    lengths = x.shape[-len(window.kernel) :]
    steps = [math.prod(lengths[k + 1 :]) for k in range(len(lengths))]
    axes = zip(window.places(x.shape), window.strides, window.pads, steps)
    corners = sum(np.ix_(*((np.arange(m) * by - low) * step for m, by, (low, _), step in axes)))
    found = literal(0, np.int32)
    # NaN equals nothing, so the padding is never chosen.
    for tap, offset in reversed(list(zip(taps(x, window, math.nan), window.offsets()))):
        found = where(each("equal", tap, best), np.dot(offset, steps), found)
    return found + literal(corners, np.int32)


def _max_pool(
    count: int, call: Call, x: Value, ceil_mode: bool = False, **sizes: Any
) -> tuple[Value, Value | None]:
    x, window = wide(x), _window(x.shape[-count:], call.shape[-count:], **sizes)
    best = call.ops.max_pool(x, window)
    return best, _positions(x, window, best) if call.needs_saved else None


def _divisors(window: Window, lengths: Shape, count_include_pad: bool) -> list[Array]:
    """How many elements each window counts along each axis."""
    counts = []
    for n, m, k, by, (low, _) in zip(lengths, window.places(lengths), *window[:3]):
        starts, margin = np.arange(m) * by - low, low if count_include_pad else 0
        counts.append(np.minimum(starts + k, n + margin) - np.maximum(starts, -margin))
    return counts


def _avg_pool(
    count: int,
    call: Call,
    x: Value,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    **sizes: Any,
) -> Value:
    if x.is_integral:
        raise UnsupportedError("it averages only floats")
    lengths = x.shape[-count:]
    window = _window(lengths, call.shape[-count:], **sizes)
    counts = math.prod(np.ix_(*_divisors(window, lengths, count_include_pad)))
    factors = np.asarray(math.prod(window.kernel) / (divisor_override or counts))
    if window.kernel == lengths == window.padded(lengths):
        means = reduce("mean", wide(x), range(-count, 0))
    else:
        means = call.ops.mean_pool(wide(x), window)
    return means if (factors == 1).all() else means * literal(factors, means.dtype)


def _averaging(starts: Array, ends: Array, divisors: Array | int, length: int) -> Array:
    """The matrix that averages ranges of an axis: (ranges, length)."""
    at = np.arange(length)
    return np.asarray(
        ((starts[:, None] <= at) & (at < ends[:, None])) / np.reshape(divisors, (-1, 1))
    )


def _adaptive_averaging(length: int, places: int) -> Array:
    k = np.arange(places)
    starts, ends = k * length // places, -(-(k + 1) * length // places)
    return _averaging(starts, ends, ends - starts, length)


def _by_matrices(call: Call, x: Value, matrices: Sequence[Array]) -> Value:
    """Multiplies each of the last axes by a matrix of (new length, old length)."""
    for axis, matrix in reversed(list(enumerate(matrices, x.ndim - len(matrices)))):
        shape, inner = replaced(x.shape, axis, len(matrix)), math.prod(x.shape[axis + 1 :])
        if inner == 1:
            x = product(call.ops, reshape(x, (-1, x.shape[axis])), literal(matrix.T, x.dtype))
        else:
            x = product(call.ops, literal(matrix, x.dtype), reshape(x, (-1, x.shape[axis], inner)))
        x = reshape(x, shape)
    return x


def _even_sizes(lengths: Shape, places: Shape) -> dict[str, Any] | None:
    """The plain pooling that adaptive pooling is, if its windows are all alike."""
    if any(n % m for n, m in zip(lengths, places)):
        return None
    return {"kernel_size": [n // m for n, m in zip(lengths, places)], "stride": None, "padding": 0}


def _adaptive_avg_pool(count: int, call: Call, x: Value, output_size: Any) -> Value:
    axes = x.shape[-count:], call.shape[-count:]
    if sizes := _even_sizes(*axes):
        return _avg_pool(count, call, x, **sizes)
    return _by_matrices(call, wide(x), list(map(_adaptive_averaging, *axes)))


def _adaptive_max_pool(count: int, call: Call, x: Value, output_size: Any) -> Any:
    if not (sizes := _even_sizes(x.shape[-count:], call.shape[-count:])):
        raise UnsupportedError("it has no max pooling with windows of several sizes")
    return _max_pool(count, call, x, **sizes)


for _count in (1, 2, 3):
    for _name, _function in (
        ("max_pool{}d", _max_pool),
        ("max_pool{}d_with_indices", _max_pool),
        ("avg_pool{}d", _avg_pool),
        ("adaptive_avg_pool{}d", _adaptive_avg_pool),
        ("adaptive_max_pool{}d", _adaptive_max_pool),
    ):
        LOWERINGS[_name.format(_count)] = functools.partial(_function, _count)
for _name in ("adaptive_avg_pool2d", "adaptive_avg_pool3d"):
    LOWERINGS["_" + _name] = LOWERINGS[_name]


@lowers("max_pool2d_with_indices_backward")
def max_pool_backward(call: Call, grad_output: Value, x: Value, indices: Value, **_: Any) -> Value:
    plane = math.prod(x.shape[-2:])
    starts = literal(np.arange(0, x.size, plane).reshape(*x.shape[:-2], 1, 1), np.int64)
    return sum_into(reshape(wide(grad_output), [-1]), reshape(indices + starts, [-1]), x.size)


@lowers("avg_pool2d_backward")
def avg_pool_backward(
    call: Call,
    grad_output: Value,
    x: Value,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
    **sizes: Any,
) -> Value:
    lengths, matrices = x.shape[-2:], []
    window = _window(lengths, grad_output.shape[-2:], **sizes)
    divisors = (
        (divisor_override, 1) if divisor_override else _divisors(window, lengths, count_include_pad)
    )
    for n, m, divisor, k, by, (low, _) in zip(
        lengths, grad_output.shape[-2:], divisors, *window[:3]
    ):
        starts = np.arange(m) * by - low
        matrices.append(_averaging(starts, starts + k, divisor, n).T)
    return _by_matrices(call, wide(grad_output), matrices)


@lowers("_adaptive_avg_pool2d_backward")
def adaptive_avg_pool_backward(call: Call, grad_output: Value, x: Value) -> Value:
    matrices = map(_adaptive_averaging, x.shape[-2:], grad_output.shape[-2:])
    return _by_matrices(call, wide(grad_output), [matrix.T for matrix in matrices])


@lowers("upsample_nearest2d", "upsample_bilinear2d")
def upsample(
    call: Call,
    x: Value,
    output_size: Any,
    align_corners: bool | None = None,
    scales_h: float | None = None,
    scales_w: float | None = None,
    scale_factors: Sequence[float] | None = None,
) -> Value:
    """Only the bilinear operator has `align_corners`. Positions are rounded as PyTorch's are."""
    linear, sources, is_plain = align_corners is not None, [], True
    number = wide(x).dtype.type if linear else np.float32
    for n, m, factor in zip(x.shape[2:], call.shape[2:], scale_factors or (scales_h, scales_w)):
        places = np.arange(m, dtype=number)
        ratio = number(1 / factor) if factor else number(n) / number(m)
        if align_corners:
            sources.append(places * (number(n - 1) / number(max(m - 1, 1))))
        else:
            sources.append(
                np.clip((places + 0.5) * ratio - 0.5 if linear else places * ratio, 0, n - 1)
            )
        is_plain &= (factor or m / n) == m / n and (linear or m % n == 0)
    mode = "align_corners" if align_corners else "half_pixel" if linear else "asymmetric"
    return call.ops.resize(wide(x) if linear else x, sources, linear, mode if is_plain else None)
