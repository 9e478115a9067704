"""The canonical operations as ONNX operators, and as ONNX Runtime's own where those are faster."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .._graph.inputs import frozen
from .._graph.operations import Operations, affine, as_stored, product_shape
from .._graph.values import (
    Shape,
    Value,
    along,
    each,
    literal,
    part,
    reshape,
    step,
    swap,
    wide,
    with_rank,
)
from .._graph.windows import Window
from .._types import Array, Function
from .graph import Node, ints
from .sessions import element_type

_SAME_NAME = (
    *("Add", "Abs", "Sign", "Sqrt", "Reciprocal", "Exp", "Log", "Tanh", "Sin", "Cos", "Erf"),
    *("Floor", "Ceil", "Equal", "Less", "Greater", "Where", "IsNaN", "IsInf"),
    *("Relu", "Sigmoid", "Softplus", "Gelu", "Clip"),
)
_PLAIN = {
    **{kind.lower(): kind for kind in _SAME_NAME},
    **{"subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "negative": "Neg"},
    **{"rint": "Round", "maximum": "Max", "minimum": "Min", "copy": "Identity", "matmul": "MatMul"},
    **{"less_equal": "LessOrEqual", "greater_equal": "GreaterOrEqual", "invert": "BitwiseNot"},
    **{f"logical_{kind.lower()}": kind for kind in ("And", "Or", "Xor", "Not")},
    **{f"bitwise_{kind.lower()}": f"Bitwise{kind}" for kind in ("And", "Or", "Xor")},
    **{"transpose": "Transpose", "concatenate": "Concat", "take": "Gather"},
    **{"take_along": "GatherElements", "argmax": "ArgMax", "argmin": "ArgMin"},
}


def node(kind: str, *operands: Value, shape: Any = None, **attributes: Any) -> Value:
    return step(partial(Node, kind), *operands, shape=shape, **attributes)


def _reduction(kind: str, x: str, axis: Shape) -> Node:
    return Node(kind, x, ints(axis))


def _slice(x: str, key: Sequence[slice]) -> Node:
    starts, stops, steps = (ints(each) for each in zip(*((k.start, k.stop, k.step) for k in key)))
    return Node("Slice", x, starts, stops, "", steps)


def _flip(x: str, axis: Shape) -> Node:
    backwards, before_first = ints([-1] * len(axis)), ints([np.iinfo(np.int64).min] * len(axis))
    return Node("Slice", x, backwards, before_first, ints(axis), backwards)


def _pads(widths: Sequence[tuple[int, int]]) -> list[int]:
    """All those before, then all those after."""
    return [width[end] for end in (0, 1) for width in widths]


def _sliding(window: Window) -> dict[str, Any]:
    return {
        "kernel_shape": window.kernel,
        "strides": window.strides,
        "dilations": window.dilations,
        "pads": _pads(window.pads),
    }


def _pool(kind: str, x: Value, window: Window, **attributes: Any) -> Value:
    count, places = len(window.kernel), window.places(x.shape)
    images = with_rank(x, count + 2)
    pooled = node(kind, images, shape=images.shape[:2] + places, **_sliding(window), **attributes)
    return reshape(pooled, x.shape[:-count] + places)


def _can_pool(x: Value, window: Window) -> bool:
    fits = all(max(ends) < k for ends, k in zip(window.pads, window.kernel))
    return fits and x.dtype == np.float32


class OnnxOperations(Operations):
    """Many of its kernels take only float32. Other dtypes go through the formulas."""

    FUNCTIONS: ClassVar[dict[str, Function]] = {
        **{name: partial(Node, kind) for name, kind in _PLAIN.items()},
        **{
            kind.lower(): partial(_reduction, "Reduce" + kind)
            for kind in ("Sum", "Prod", "Mean", "Max", "Min")
        },
        "gelu_tanh": partial(Node, "Gelu", approximate="tanh"),
        "hard_sigmoid": partial(Node, "HardSigmoid", alpha=1 / 6, beta=0.5),
        "cast": lambda x, dtype: Node("Cast", x, to=element_type(dtype)),
        "materialize": lambda x: x,
        "reshape": lambda x, lengths: Node("Reshape", x, ints(lengths)),
        "broadcast": lambda x, lengths: Node("Expand", x, ints(lengths)),
        "slice": _slice,
        "flip": _flip,
        "pad": lambda x, fill, widths: Node("Pad", x, ints(_pads(widths)), fill),
        "cumsum": lambda x, axis, **options: Node("CumSum", x, ints(axis), **options),
    }

    def leaky_relu(self, x: Value, slope: float) -> Value:
        return each(partial(Node, "LeakyRelu", alpha=float(slope)), x)

    def elu(self, x: Value, alpha: float, input_scale: float) -> Value:
        if input_scale != 1:
            return super().elu(x, alpha, input_scale)
        return each(partial(Node, "Elu", alpha=float(alpha)), x)

    def matmul(self, a: Value, b: Value, bias: Value | None = None) -> Value:
        if a.is_integral or (a.ndim > 2 and a.dtype == np.float64):
            return super().matmul(a, b, bias)
        shape, (a, turns_a), (b, turns_b) = product_shape(a, b), *map(as_stored, map(wide, (a, b)))
        options = {"shape": shape, "transA": int(turns_a), "transB": int(turns_b)}
        if a.ndim == 2:
            return node("Gemm", a, frozen(b), *([wide(bias)] if bias else []), **options)
        return affine(node("com.microsoft.FusedMatMul", a, frozen(b), **options), None, bias)

    def softmax(self, x: Value, axis: int) -> Value:
        return along(partial(Node, "Softmax"), axis, x.shape[axis], x)

    def log_softmax(self, x: Value, axis: int) -> Value:
        return along(partial(Node, "LogSoftmax"), axis, x.shape[axis], x)

    def layer_norm(self, x: Value, weight: Value | None, bias: Value | None, eps: float) -> Value:
        if x.dtype != np.float32:  # an attribute such as eps is a float32
            return super().layer_norm(x, weight, bias, eps)
        if weight or bias:
            weight = weight or literal(np.ones(x.shape[-1]), x.dtype)
            return node(
                "LayerNormalization", x, weight, *([bias] if bias else []), epsilon=float(eps)
            )
        rows = reshape(x, (-1, 1, x.shape[-1]))
        one, zero = literal([1], x.dtype), literal([0], x.dtype)
        return reshape(node("InstanceNormalization", rows, one, zero, epsilon=float(eps)), x.shape)

    def rms_norm(self, x: Value, weight: Value | None, eps: float) -> Value:
        if x.dtype != np.float32:
            return super().rms_norm(x, weight, eps)
        weight = weight or literal(np.ones(x.shape[-1]), x.dtype)
        return node("RMSNormalization", x, weight, epsilon=float(eps))

    def batch_norm(
        self, x: Value, weight: Value, bias: Value, mean: Value, variance: Value, eps: float
    ) -> Value:
        if x.dtype != np.float32 or x.op == "transpose":
            return super().batch_norm(x, weight, bias, mean, variance, eps)
        return node("BatchNormalization", x, weight, bias, mean, variance, epsilon=float(eps))

    def attention(
        self, q: Value, k: Value, v: Value, mask: Value | None, causal: bool, scale: float
    ) -> Value:
        """With a mask, Attention is no faster than the formula, and errs on wholly masked rows."""
        is_plain = (
            q.ndim == 4
            and q.shape[0] == k.shape[0] == v.shape[0]
            and q.shape[1] >= k.shape[1] == v.shape[1]
        )
        if mask or not is_plain or q.dtype != np.float32 or scale <= 0:
            return super().attention(q, k, v, mask, causal, scale)
        options = {"is_causal": int(causal), "scale": float(scale)}
        (batch, heads, rows, _), width = q.shape, v.shape[-1]
        if any(swap(x, 1, 2).op == "transpose" for x in (q, k, v)):
            return node("Attention", q, k, v, shape=(batch, heads, rows, width), **options)
        # As a projection leaves them: (batch, length, heads x width).
        joined = (reshape(swap(x, 1, 2), (batch, x.shape[2], -1)) for x in (q, k, v))
        options |= {"q_num_heads": heads, "kv_num_heads": k.shape[1]}
        out = node("Attention", *joined, shape=(batch, rows, heads * width), **options)
        return swap(reshape(out, (batch, rows, heads, width)), 1, 2)

    def convolve(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int
    ) -> Value:
        shape = (x.shape[0], kernel.shape[0], *window.places(x.shape))
        weights = map(frozen, [kernel, bias] if bias else [kernel])
        return node("Conv", x, *weights, shape=shape, group=groups, **_sliding(window))

    def convolve_transposed(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int, to: Shape
    ) -> Value:
        axes = zip(window.padded(to), x.shape[2:], window.strides, window.spans)
        extra = [length - (n - 1) * by - span for length, n, by, span in axes]
        if any(more >= by for more, by in zip(extra, window.strides)):
            return super().convolve_transposed(x, kernel, bias, window, groups, to)
        shape = (x.shape[0], kernel.shape[1] * groups, *to)
        weights = map(frozen, [kernel, bias] if bias else [kernel])
        options = {"group": groups, "output_padding": extra, **_sliding(window)}
        return node("ConvTranspose", x, *weights, shape=shape, **options)

    def max_pool(self, x: Value, window: Window) -> Value:
        return _pool("MaxPool", x, window) if _can_pool(x, window) else super().max_pool(x, window)

    def mean_pool(self, x: Value, window: Window) -> Value:
        """Version 1.24 miscounts padding that is uneven, and any in three dimensions."""
        is_3d = len(window.kernel) == 3
        if not _can_pool(x, window) or any(a != b or (is_3d and a) for a, b in window.pads):
            return super().mean_pool(x, window)
        return _pool("AveragePool", x, window, count_include_pad=1)

    def resize(self, x: Value, sources: Sequence[Array], linear: bool, mode: str | None) -> Value:
        if not mode or x.dtype != np.float32:
            return super().resize(x, sources, linear, mode)
        shape = (*x.shape[:2], *map(len, sources))
        options: dict[str, Any] = {"coordinate_transformation_mode": mode, "nearest_mode": "floor"}
        resize = partial(Node, "Resize", mode="linear" if linear else "nearest", **options)
        return step(lambda images: resize(images, "", "", ints(shape)), x, shape=shape)

    def top_k(self, x: Value, k: int, largest: bool, stable: bool) -> tuple[Value, Value]:
        shape, count = (*x.shape[:-1], k), literal([k], np.int64)
        both = node("TopK", x, count, shape=shape, results=2, largest=int(largest))
        return part(both, 0, x.dtype), part(both, 1, np.int64)
