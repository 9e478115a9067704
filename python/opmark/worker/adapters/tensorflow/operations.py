"""The canonical operations in TensorFlow, by raw ops: their wrappers cost up to 30 us a call."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

import tensorflow as tf

from ...hosted import UnsupportedError
from .._graph.operations import affine, as_stored, product_shape, with_bias
from .._graph.values import (
    Shape,
    Value,
    pad,
    reshape,
    step,
    swap,
    transpose,
    where,
    wide,
)
from .._graph.windows import Window
from .._graph.xla import XlaOperations, channels_first, channels_last, outputs_last, row_per_output
from .._types import Function

raw = tf.raw_ops

_SAME_NAME = (
    *("Abs", "Sign", "Square", "Sqrt", "Rsqrt", "Reciprocal", "Exp", "Expm1", "Log", "Log1p"),
    *("Tanh", "Sin", "Cos", "Erf", "Sigmoid", "Floor", "Ceil", "Rint"),
)
_UNARY = {
    **{name.lower(): name for name in _SAME_NAME},
    **{"negative": "Neg", "isnan": "IsNan", "isinf": "IsInf"},
    **{"logical_not": "LogicalNot", "invert": "Invert", "copy": "DeepCopy"},
}
_BINARY = {
    **{"add": "AddV2", "subtract": "Sub", "multiply": "Mul", "divide": "RealDiv", "power": "Pow"},
    **{"floor_divide": "FloorDiv", "remainder": "FloorMod", "maximum": "Maximum"},
    **{"minimum": "Minimum", "equal": "Equal", "not_equal": "NotEqual", "less": "Less"},
    **{"less_equal": "LessEqual", "greater": "Greater", "greater_equal": "GreaterEqual"},
    **{"logical_and": "LogicalAnd", "logical_or": "LogicalOr", "logical_xor": "NotEqual"},
    **{"bitwise_and": "BitwiseAnd", "bitwise_or": "BitwiseOr", "bitwise_xor": "BitwiseXor"},
}
_REDUCTIONS = ("Sum", "Prod", "Mean", "Max", "Min")

# Options that are operands of a raw op. They become tensors once, not in every call.
TENSOR_OPTIONS = ("perm", "lengths", "widths", "axis", "count", "k")


def _unary(kernel: Function) -> Function:
    return lambda x: kernel(x=x)


def _binary(kernel: Function) -> Function:
    return lambda x, y: kernel(x=x, y=y)


def _reduction(kernel: Function) -> Function:
    return lambda x, axis: kernel(input=x, axis=axis, keep_dims=True)


def _position(kernel: Function) -> Function:
    return lambda x, axis: raw.ExpandDims(input=kernel(input=x, dimension=axis), axis=axis)


def _slice(x: Any, key: tuple[slice, ...]) -> Any:
    begin, end, strides = zip(*((each.start, each.stop, each.step) for each in key))
    return raw.StridedSlice(input=x, begin=begin, end=end, strides=strides)


def _in_2d(x: Value) -> Value:
    """Channels-last images of one axis, as rows of height 1."""
    return reshape(x, (x.shape[0], 1, *x.shape[1:])) if x.ndim == 3 else x


def _sliding(window: Window) -> dict[str, Any]:
    """The attributes of Conv2D and of its gradients."""
    ones = (1,) * (3 - len(window.kernel))
    pads = [n for ends in ((0, 0),) * len(ones) + window.pads for n in ends]
    return {
        "strides": [*ones, *window.strides, 1],
        "dilations": [*ones, *window.dilations, 1],
        "padding": "EXPLICIT",
        "explicit_paddings": [*pads, 0, 0],
    }


def _has_gradient_kernels(x: Value, window: Window, groups: int) -> bool:
    return x.ndim <= 4 and groups == 1 and max(window.dilations) == 1


def _kernel_in_2d(shape: Shape) -> Shape:
    return (1,) * (4 - len(shape)) + shape


class TensorFlowOperations(XlaOperations):
    HAS_16_BIT_ARITHMETIC = True
    FUNCTIONS: ClassVar[dict[str, Function]] = {
        **{name: _unary(getattr(raw, own)) for name, own in _UNARY.items()},
        **{name: _binary(getattr(raw, own)) for name, own in _BINARY.items()},
        **{own.lower(): _reduction(getattr(raw, own)) for own in _REDUCTIONS},
        "relu": lambda x: raw.Relu(features=x),
        "softplus": lambda x: raw.Softplus(features=x),
        "clip": lambda x, low, high: raw.ClipByValue(t=x, clip_value_min=low, clip_value_max=high),
        "where": lambda condition, t, e: raw.SelectV2(condition=condition, t=t, e=e),
        "cast": lambda x, dtype: raw.Cast(x=x, DstT=dtype),
        "materialize": lambda x: x,
        "transpose": lambda x, perm: raw.Transpose(x=x, perm=perm),
        "reshape": lambda x, lengths: raw.Reshape(tensor=x, shape=lengths),
        "broadcast": lambda x, lengths: raw.BroadcastTo(input=x, shape=lengths),
        "slice": _slice,
        "pad": lambda x, fill, widths: raw.PadV2(input=x, paddings=widths, constant_values=fill),
        "flip": lambda x, axis: raw.ReverseV2(tensor=x, axis=axis),
        "concatenate": lambda *parts, axis: raw.ConcatV2(values=parts, axis=axis),
        "take": lambda x, index, axis: raw.GatherV2(params=x, indices=index, axis=axis),
        "sum_into": lambda rows, index, count: raw.UnsortedSegmentSum(
            data=rows, segment_ids=index, num_segments=count
        ),
        "argmax": _position(raw.ArgMax),
        "argmin": _position(raw.ArgMin),
        "cumsum": lambda x, axis: raw.Cumsum(x=x, axis=axis),
        "top_k": lambda x, k: raw.TopKV2(input=x, k=k),
    }

    def matmul(self, a: Value, b: Value, bias: Value | None = None) -> Value:
        a, b = self.factors(a, b)
        (a, adj_x), (b, adj_y) = as_stored(a), as_stored(row_per_output(b))
        shape = product_shape(swap(a) if adj_x else a, swap(b) if adj_y else b)

        def matmul(x: Any, y: Any) -> Any:
            return raw.BatchMatMulV2(x=x, y=y, adj_x=adj_x, adj_y=adj_y)

        return affine(wide(step(matmul, a, b, shape=shape)), None, bias)

    def softmax(self, x: Value, axis: int) -> Value:
        if swap(x, axis).op == "transpose":
            return super().softmax(x, axis)
        return swap(step(lambda x: raw.Softmax(logits=x), swap(x, axis)), axis)

    def log_softmax(self, x: Value, axis: int) -> Value:
        if swap(x, axis).op == "transpose":
            return super().log_softmax(x, axis)
        return swap(step(lambda x: raw.LogSoftmax(logits=x), swap(x, axis)), axis)

    def convolve_channels_last(
        self, x: Value, kernel: Value, window: Window, groups: int, shape: Shape
    ) -> Value:
        if x.ndim == 5:  # Conv3D has no explicit padding
            if max(window.dilations) > 1 and not self.on_gpu:
                raise UnsupportedError("on the CPU, its Conv3D has no dilation")
            convolve = partial(
                raw.Conv3D,
                strides=[1, *window.strides, 1],
                dilations=[1, *window.dilations, 1],
                padding="VALID",
            )
            x = pad(x, [*window.pads, (0, 0)])
        else:
            convolve = partial(raw.Conv2D, **_sliding(window))
            x, kernel = _in_2d(x), reshape(kernel, _kernel_in_2d(kernel.shape))
        lengths = (shape[0], *(1,) * (x.ndim - len(shape)), *shape[1:])
        out = step(lambda x, w: convolve(input=x, filter=w), x, kernel, shape=lengths)
        return reshape(out, shape)

    def convolve_transposed(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int, to: Shape
    ) -> Value:
        if not _has_gradient_kernels(x, window, groups) or window.places(to) != x.shape[2:]:
            return super().convolve_transposed(x, kernel, bias, window, groups, to)
        sizes = (x.shape[0], *(1,) * (2 - len(to)), *to, kernel.shape[1])
        gradient = partial(raw.Conv2DBackpropInput, input_sizes=sizes, **_sliding(window))
        kernel = outputs_last(kernel)
        operands = _in_2d(channels_last(x)), reshape(kernel, _kernel_in_2d(kernel.shape))
        out = step(lambda x, w: gradient(out_backprop=x, filter=w), *operands, shape=sizes)
        return with_bias(channels_first(reshape(out, (sizes[0], *to, -1))), bias)

    def kernel_gradient(self, x: Value, grad: Value, window: Window, groups: int) -> Value:
        if not _has_gradient_kernels(x, window, groups) or window.places(x.shape) != grad.shape[2:]:
            return super().kernel_gradient(x, grad, window, groups)
        shape = (*window.kernel, x.shape[1], grad.shape[1])
        gradient = partial(
            raw.Conv2DBackpropFilter, filter_sizes=_kernel_in_2d(shape), **_sliding(window)
        )
        operands = (_in_2d(channels_last(each)) for each in (x, grad))
        out = step(
            lambda x, g: gradient(input=x, out_backprop=g), *operands, shape=_kernel_in_2d(shape)
        )
        return transpose(reshape(out, shape), (x.ndim - 1, x.ndim - 2, *range(x.ndim - 2)))

    def take_along(self, x: Value, index: Value, axis: int) -> Value:
        gather = partial(raw.GatherV2, axis=x.ndim - 1, batch_dims=x.ndim - 1)
        x, index = swap(x, axis), swap(index, axis)
        return swap(
            step(lambda x, at: gather(params=x, indices=at), x, index, shape=index.shape), axis
        )

    def from_either_end(self, index: Value, length: int) -> Value:
        return where(index < 0, index + length, index)
