"""Matrix products."""

from __future__ import annotations

from typing import Any

from .._graph.operations import Operations
from .._graph.values import Value, reshape, swap, unbroadcast, wide, with_rank
from .table import LOWERINGS, Call, lowers


def product(ops: Operations, a: Value, b: Value, bias: Value | None = None) -> Value:
    """torch.matmul's rules. A vector's axis is kept, with length 1."""
    a = with_rank(a, max(a.ndim, 2))
    b = reshape(b, (-1, 1)) if b.ndim == 1 else b
    if unbroadcast(b).shape[-2:] == b.shape[-2:] and a.shape[:-2] == b.shape[:-2]:
        b = unbroadcast(b)  # matmul expands a shared matrix before it calls bmm
    ndim = max(a.ndim, b.ndim)
    # With one matrix and at most a row to add, the batch is just more rows.
    if (
        ndim > 2
        and max(b.shape[:-2], default=1) == 1
        and (not bias or bias.size in (1, *bias.shape[-1:]))
    ):
        matrices = reshape(a, (-1, a.shape[-1])), reshape(b, b.shape[-2:])
        rows = ops.matmul(*matrices, bias and reshape(bias, [-1]))
        return reshape(rows, (*with_rank(a, ndim).shape[:-1], -1))
    return ops.matmul(with_rank(a, ndim), with_rank(b, ndim), bias)


def _scaled_sum(call: Call, x: Value, a: Value, b: Value, beta: float, alpha: float) -> Value:
    """With beta 0 the addend is not read, so a NaN in it does not spread."""
    x = unbroadcast(reshape(x, (-1, 1)) if b.ndim == 1 else x)
    bias = None if beta == 0 else x if beta == 1 else wide(x) * beta
    if alpha == 1:
        return product(call.ops, a, b, bias)
    scaled = product(call.ops, a, b) * alpha
    return scaled if bias is None else scaled + wide(bias)


LOWERINGS.update(
    mm=lambda call, x, mat2: product(call.ops, x, mat2),
    bmm=lambda call, x, mat2: product(call.ops, x, mat2),
    mv=lambda call, x, vec: product(call.ops, x, vec),
    dot=lambda call, x, tensor: product(call.ops, x, tensor),
    matmul=lambda call, x, other: product(call.ops, x, other),
    addmm=lambda call, x, mat1, mat2, beta, alpha: _scaled_sum(call, x, mat1, mat2, beta, alpha),
    addmv=lambda call, x, mat, vec, beta, alpha: _scaled_sum(call, x, mat, vec, beta, alpha),
)


@lowers("baddbmm")
def baddbmm(call: Call, x: Value, batch1: Value, batch2: Value, beta: Any, alpha: Any) -> Value:
    return _scaled_sum(call, x, batch1, batch2, beta, alpha)


@lowers("linear")
def linear(call: Call, x: Value, weight: Value, bias: Value | None) -> Value:
    return product(call.ops, x, swap(weight) if weight.ndim > 1 else weight, bias)
