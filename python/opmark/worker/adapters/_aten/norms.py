"""Layer, RMS, group and batch norms, and their backward passes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._graph.operations import affine, per_channel
from .._graph.values import Value, cast, literal, reduce, reshape, wide
from .table import LOWERINGS, Call, lowers

Results = tuple["Value | None", ...]


def _rows(x: Value, normalized_shape: Sequence[int]) -> Value:
    leading = x.shape[: x.ndim - len(normalized_shape)]
    return reshape(wide(x), (*leading, math.prod(normalized_shape)))


def _flat(x: Value | None) -> Value | None:
    return x and reshape(wide(x), [-1])


def _per_channel(x: Value | None, images: Value) -> Value | None:
    return x and per_channel(wide(x), images)


def _standardized(call: Call, x: Value, eps: float) -> tuple[Value, Value, Value]:
    """Along the last axis; with the mean and the reciprocal of the deviation."""
    mean, centred, variance = call.ops.moments(x, [-1])
    rstd = call.ops.each("rsqrt", variance + eps)
    return centred * rstd, mean, rstd


def _standardized_backward(grad: Value, unit: Value, rstd: Value, axes: Sequence[int]) -> Value:
    """The input's gradient, from that of `unit`, which is the standardized input."""
    return (grad - reduce("mean", grad, axes) - unit * reduce("mean", grad * unit, axes)) * rstd


@lowers("native_layer_norm", "layer_norm")
def layer_norm(
    call: Call,
    x: Value,
    normalized_shape: Sequence[int],
    weight: Value | None,
    bias: Value | None,
    eps: float,
) -> Results:
    x, weight, bias = _rows(x, normalized_shape), _flat(weight), _flat(bias)
    if not call.needs_saved:
        return (call.ops.layer_norm(x, weight, bias, eps),)
    unit, mean, rstd = _standardized(call, x, eps)
    return affine(unit, weight, bias), mean, rstd


@lowers("native_layer_norm_backward")
def layer_norm_backward(
    call: Call,
    grad_out: Value,
    x: Value,
    normalized_shape: Sequence[int],
    mean: Value,
    rstd: Value,
    weight: Value | None,
    bias: Value | None,
) -> Results:
    grad, x = _rows(grad_out, normalized_shape), _rows(x, normalized_shape)
    mean, rstd = (reshape(wide(saved), (*x.shape[:-1], 1)) for saved in (mean, rstd))
    unit, leading = (x - mean) * rstd, range(x.ndim - 1)
    for_input = _standardized_backward(affine(grad, _flat(weight), None), unit, rstd, [-1])
    return for_input, reduce("sum", grad * unit, leading), reduce("sum", grad, leading)


@lowers("rms_norm", "_fused_rms_norm")
def rms_norm(
    call: Call, x: Value, normalized_shape: Sequence[int], weight: Value | None, eps: float | None
) -> Results:
    x, weight = _rows(x, normalized_shape), _flat(weight)
    eps = float(np.finfo(x.dtype).eps) if eps is None else eps
    if not call.needs_saved:
        return (call.ops.rms_norm(x, weight, eps),)
    rstd = call.ops.each("rsqrt", call.ops.mean_square(x, [-1]) + eps)
    return affine(x * rstd, weight, None), rstd


@lowers("native_group_norm")
def group_norm(
    call: Call, x: Value, weight: Value | None, bias: Value | None, group: int, eps: float, **_: Any
) -> Results:
    """The other arguments repeat the input's shape."""
    rows = reshape(wide(x), (x.shape[0], group, -1))
    unit, *saved = _standardized(call, rows, eps)
    unit = unit if call.needs_saved else call.ops.layer_norm(rows, None, None, eps)
    return affine(reshape(unit, x.shape), _per_channel(weight, x), _per_channel(bias, x)), *saved


LOWERINGS["group_norm"] = lambda call, x, num_groups, weight, bias, eps: group_norm(
    call, x, weight, bias, num_groups, eps
)


@lowers("native_group_norm_backward")
def group_norm_backward(
    call: Call,
    grad_out: Value,
    x: Value,
    mean: Value,
    rstd: Value,
    weight: Value | None,
    group: int,
    **_: Any,
) -> Results:
    batch, channels = x.shape[:2]
    grad, x = (reshape(wide(each), (batch, group, channels // group, -1)) for each in (grad_out, x))
    mean, rstd = (reshape(wide(saved), (batch, group, 1, 1)) for saved in (mean, rstd))
    unit, scaled = (x - mean) * rstd, affine(grad, weight and reshape(weight, (group, -1, 1)), None)
    for_input = _standardized_backward(scaled, unit, rstd, [2, 3])
    return for_input, reduce("sum", grad * unit, [0, 3]), reduce("sum", grad, [0, 3])


@lowers("native_batch_norm", "batch_norm", "_native_batch_norm_legit")
def batch_norm(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    training: bool,
    momentum: float,
    eps: float,
    running_mean: Any = None,
    running_var: Any = None,
) -> Results:
    x = wide(x)
    weight, bias = (
        weight or literal(np.ones(x.shape[1]), x.dtype),
        bias or literal(np.zeros(x.shape[1]), x.dtype),
    )
    if not training:
        parameters = (cast(each, x.dtype) for each in (weight, bias, running_mean, running_var))
        weight, bias, mean, variance = parameters
        return (call.ops.batch_norm(x, weight, bias, mean, variance, eps),)
    mean, centred, variance = call.ops.moments(x, [0, *range(2, x.ndim)])
    rstd, count = call.ops.each("rsqrt", variance + eps), x.size // x.shape[1]
    if running_mean:
        unbiased = variance * (count / max(count - 1, 1))
        for name, old, new in (
            ("running_mean", running_mean, mean),
            ("running_var", running_var, unbiased),
        ):
            call.updates[name] = wide(old) * (1 - momentum) + reshape(new, [-1]) * momentum
    scale = affine(rstd, per_channel(weight, x), None)
    return affine(centred, scale, per_channel(bias, x)), mean, rstd


LOWERINGS["_native_batch_norm_legit_no_training"] = functools.partial(batch_norm, training=False)


@lowers("native_batch_norm_backward")
def batch_norm_backward(
    call: Call,
    grad_out: Value,
    x: Value,
    weight: Value | None,
    running_mean: Any,
    running_var: Any,
    save_mean: Any,
    save_invstd: Any,
    train: bool,
    eps: float,
) -> Results:
    grad, x, axes = wide(grad_out), wide(x), [0, *range(2, x.ndim)]
    mean = per_channel(wide(save_mean if train else running_mean), x)
    rstd = wide(save_invstd) if train else call.ops.each("rsqrt", wide(running_var) + eps)
    rstd, centred, share = per_channel(rstd, x), x - mean, x.shape[1] / x.size
    for_weight, for_bias = reduce("sum", grad * centred, axes) * rstd, reduce("sum", grad, axes)
    moved = grad - for_bias * share - centred * (for_weight * rstd * share) if train else grad
    return moved * affine(rstd, _per_channel(weight, x), None), for_weight, for_bias
