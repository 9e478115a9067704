"""Softmax and attention, and their backward passes."""

from __future__ import annotations

import math

from ...hosted import UnsupportedError
from .._graph.operations import by_key_heads
from .._graph.values import (
    Value,
    cast,
    each,
    literal,
    reduce,
    reshape,
    swap,
    unbroadcast,
    where,
    wide,
    wide_dtype,
    with_rank,
)
from .table import Call, lowers


def _along(call: Call, x: Value, dim: int) -> tuple[Value, int]:
    x = cast(with_rank(x, max(x.ndim, 1)), wide_dtype(call.dtype))
    return x, dim % x.ndim


@lowers("_softmax", "softmax")
def softmax(call: Call, x: Value, dim: int) -> Value:
    return call.ops.softmax(*_along(call, x, dim))


@lowers("_safe_softmax")
def safe_softmax(call: Call, x: Value, dim: int) -> Value:
    x, axis = _along(call, x, dim)
    return where(reduce("max", x, [axis]) > -math.inf, call.ops.softmax(x, axis), 0)


@lowers("_log_softmax", "log_softmax")
def log_softmax(call: Call, x: Value, dim: int) -> Value:
    return call.ops.log_softmax(*_along(call, x, dim))


@lowers("_softmax_backward_data")
def softmax_backward(call: Call, grad_output: Value, output: Value, dim: int) -> Value:
    grad, y = wide(grad_output), wide(output)
    return (grad - reduce("sum", grad * y, [dim])) * y


@lowers("_log_softmax_backward_data")
def log_softmax_backward(call: Call, grad_output: Value, output: Value, dim: int) -> Value:
    grad = wide(grad_output)
    return grad - each("exp", wide(output)) * reduce("sum", grad, [dim])


def _settings(
    q: Value, mask: Value | None, dropout_p: float, is_causal: bool, scale: float | None
) -> tuple[Value | None, bool, float]:
    if dropout_p:
        raise UnsupportedError("attention with dropout cannot be checked")
    if mask and mask.dtype == bool:
        mask = where(mask, literal(0, q.dtype), -math.inf)
    scale = 1 / math.sqrt(q.shape[-1]) if scale is None else scale
    return mask and cast(unbroadcast(mask), q.dtype), is_causal, scale


@lowers("scaled_dot_product_attention", "_scaled_dot_product_flash_attention_for_cpu")
def attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool = True,
) -> tuple[Value, Value | None]:
    ndim = max(query.ndim, key.ndim, value.ndim, 3)
    q, k, v = (with_rank(wide(x), ndim) for x in (query, key, value))
    settings = _settings(q, attn_mask, dropout_p, is_causal, scale)
    if not call.needs_saved:
        return call.ops.attention(q, k, v, *settings), None
    logits = call.ops.scores(q, k, *settings)
    top = reduce("max", logits, [-1])
    top = where(top > -math.inf, top, 0)  # a wholly masked row gives zeros, and a logsumexp of 0
    powers = each("exp", logits - top)
    total = each("maximum", reduce("sum", powers, [-1]), 1)
    out = reshape(call.ops.matmul(by_key_heads(powers, v), v), (*powers.shape[:-1], -1))
    return out / total, each("log", total) + top


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def attention_backward(
    call: Call,
    grad_out: Value,
    query: Value,
    key: Value,
    value: Value,
    out: Value,
    logsumexp: Value,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Value | None,
    scale: float | None,
) -> tuple[Value, Value, Value]:
    grad, q, k, v = map(wide, (grad_out, query, key, value))
    settings, matmul = _settings(q, attn_mask, dropout_p, is_causal, scale), call.ops.matmul
    weights = each("exp", call.ops.scores(q, k, *settings) - reshape(logsumexp, (*q.shape[:-1], 1)))
    offsets = reduce("sum", grad * wide(out), [-1])
    weights, offsets, grad, q = (by_key_heads(x, k) for x in (weights, offsets, grad, q))
    for_logits = (matmul(grad, swap(v)) - offsets) * weights
    for_query, for_key = matmul(for_logits, k), matmul(swap(for_logits), q)
    return for_query * settings[-1], for_key * settings[-1], matmul(swap(weights), grad)
