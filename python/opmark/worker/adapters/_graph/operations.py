"""The canonical operations, each with a formula for frameworks that have no kernel for it.

Images are (batch, channels, *lengths), and kernels are (outputs, inputs per group, *lengths),
whatever their order in memory. Products take 16-bit floats and give float32. Convolutions get their
operands from `factors`, and the other operations get theirs already widened.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Callable, ClassVar

import numpy as np

from ...hosted import UnsupportedError
from .._types import Array, Function
from .inputs import frozen
from .values import (
    Operand,
    Shape,
    Value,
    cast,
    each,
    flip,
    literal,
    memory_order,
    pad,
    part,
    reduce,
    replaced,
    reshape,
    select,
    step,
    swap,
    take,
    unbroadcast,
    where,
    wide,
)
from .windows import Window, spread, taps

# The elementwise primitives that NumPy and jax.numpy both have under these names.
UFUNCS = (
    *("add", "subtract", "multiply", "divide", "power", "floor_divide", "remainder", "negative"),
    *("abs", "sign", "square", "sqrt", "reciprocal", "exp", "expm1", "log", "log1p", "tanh"),
    *("sin", "cos", "floor", "ceil", "rint", "maximum", "minimum", "isnan", "isinf", "where"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "invert"),
)

GELU_CUBIC = 0.044715
GELU_SLOPE = math.sqrt(2 / math.pi)

# Elementwise functions that only some frameworks have. `f` applies another one by its name.
_FORMULAS: dict[str, Callable[..., Value]] = {
    "not_equal": lambda f, a, b: f("logical_not", f("equal", a, b)),
    "square": lambda f, x: x * x,
    "rsqrt": lambda f, x: f("reciprocal", f("sqrt", x)),
    "clip": lambda f, x, low, high: f("minimum", f("maximum", x, low), high),
    "relu": lambda f, x: f("maximum", x, 0),
    "sigmoid": lambda f, x: f("reciprocal", f("exp", -x) + 1),
    "hard_sigmoid": lambda f, x: f("clip", x + 3, 0, 6) * (1 / 6),
    "softplus": lambda f, x: f("log1p", f("exp", x)),
    "silu": lambda f, x: x * f("sigmoid", x),
    "gelu": lambda f, x: (f("erf", x * math.sqrt(0.5)) + 1) * x * 0.5,
    "gelu_tanh": lambda f, x: (
        (f("tanh", (x * x * (GELU_SLOPE * GELU_CUBIC) + GELU_SLOPE) * x) + 1) * x * 0.5
    ),
}


def per_channel(values: Value, images: Value) -> Value:
    return reshape(values, (-1,) + (1,) * (images.ndim - 2))


def affine(x: Value, weight: Value | None, bias: Value | None) -> Value:
    x = x if weight is None else x * wide(weight)
    return x if bias is None else x + wide(bias)


def with_bias(images: Value, bias: Value | None) -> Value:
    return affine(wide(images), None, per_channel(bias, images)) if bias else images


def by_key_heads(x: Value, key: Value) -> Value:
    """Query heads that share a key head, as one head with more rows. No key is then repeated."""
    if x.ndim < 3 or key.ndim < 3 or x.shape[-3] <= key.shape[-3]:
        return x
    return reshape(x, (*x.shape[:-3], key.shape[-3], -1, x.shape[-1]))


class Operations:
    """A framework gives its primitives, and overrides the operations that it has kernels for."""

    FUNCTIONS: ClassVar[Mapping[str, Function]]  # by a value's `op`
    HAS_STRIDES = False
    HAS_16_BIT_ARITHMETIC = False
    on_gpu = False

    def factors(self, *operands: Value) -> tuple[Value, ...]:
        """On a GPU, 16-bit floats stay as they are: its tensor cores add them up in float32."""
        is_narrow = self.on_gpu and len({x.dtype for x in operands}) == 1
        return operands if is_narrow else tuple(map(wide, operands))

    def each(self, name: str, *operands: Operand) -> Value:
        if name in self.FUNCTIONS:
            return each(name, *operands)
        if name not in _FORMULAS:
            raise UnsupportedError(f"it has no {name}")
        return _FORMULAS[name](self.each, *operands)

    def leaky_relu(self, x: Value, slope: float) -> Value:
        return each("maximum", x * slope, x) if 0 < slope <= 1 else where(x > 0, x, x * slope)

    def gated(self, grad: Value, passes: Value) -> Value:
        """A finite gradient where the condition holds, and 0 elsewhere."""
        return where(passes, grad, 0)

    def elu(self, x: Value, alpha: float, input_scale: float) -> Value:
        return where(x > 0, x, self.each("expm1", x * input_scale) * alpha)

    def matmul(self, a: Value, b: Value, bias: Value | None = None) -> Value:
        """Both have the same rank, of at least 2."""
        a, b = self.factors(a, b)
        b = swap(frozen(swap(b))) if b.op == "transpose" else frozen(b)
        return affine(wide(step("matmul", a, b, shape=product_shape(a, b))), None, bias)

    def sum_of_squares(self, x: Value, axes: Sequence[int]) -> Value:
        return reduce("sum", x * x, axes)

    def mean_square(self, x: Value, axes: Sequence[int]) -> Value:
        sums = self.sum_of_squares(x, axes)
        return sums * (sums.size / x.size)

    def moments(self, x: Value, axes: Sequence[int]) -> tuple[Value, Value, Value]:
        """The mean, x less the mean, and the variance."""
        mean = reduce("mean", x, axes)
        centred = x - mean
        return mean, centred, self.mean_square(centred, axes)

    def softmax(self, x: Value, axis: int) -> Value:
        powers = each("exp", x - reduce("max", x, [axis]))
        return powers * (1 / reduce("sum", powers, [axis]))

    def log_softmax(self, x: Value, axis: int) -> Value:
        shifted = x - reduce("max", x, [axis])
        return shifted - each("log", reduce("sum", each("exp", shifted), [axis]))

    def layer_norm(self, x: Value, weight: Value | None, bias: Value | None, eps: float) -> Value:
        """Along the last axis, as is rms_norm."""
        _, centred, variance = self.moments(x, [-1])
        return affine(centred * self.each("rsqrt", variance + eps), weight, bias)

    def rms_norm(self, x: Value, weight: Value | None, eps: float) -> Value:
        return affine(x * self.each("rsqrt", self.mean_square(x, [-1]) + eps), weight, None)

    def batch_norm(
        self, x: Value, weight: Value, bias: Value, mean: Value, variance: Value, eps: float
    ) -> Value:
        scale = self.each("rsqrt", variance + eps) * weight
        return x * per_channel(scale, x) + per_channel(bias - mean * scale, x)

    def scores(self, q: Value, k: Value, mask: Value | None, causal: bool, scale: float) -> Value:
        """Attention's logits. `mask` is added to them."""
        logits = self.matmul(by_key_heads(q * scale, k), swap(k))
        rows, columns = q.shape[-2], k.shape[-2]
        logits = affine(reshape(logits, (*logits.shape[:-3], -1, rows, columns)), None, mask)
        if not causal:
            return logits
        row, column = literal(np.arange(rows)[:, None], "i4"), literal(range(columns), "i4")
        return logits + where(row >= column, literal(0, q.dtype), -math.inf)

    def attention(
        self, q: Value, k: Value, v: Value, mask: Value | None, causal: bool, scale: float
    ) -> Value:
        """Tensors are (..., heads, length, width). A row that is wholly masked gives zeros."""
        weights = self.softmax(self.scores(q, k, mask, causal, scale), q.ndim - 1)
        out = reshape(self.matmul(by_key_heads(weights, v), v), (*weights.shape[:-1], -1))
        if mask is None:
            return out
        return where(reduce("max", unbroadcast(mask), [-1]) > -math.inf, out, 0)

    def convolve(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int
    ) -> Value:
        raise NotImplementedError

    def convolve_transposed(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int, to: Shape
    ) -> Value:
        """The gradient of `convolve` for images of the lengths `to`."""
        plain = window._replace(strides=(1,) * len(to), pads=((0, 0),) * len(to))
        from_pads = window.transposed_pads(x.shape, to)
        spaced = pad(spread(x, window.strides), from_pads)
        return self.convolve(spaced, turned(kernel, groups), bias, plain, groups)

    def kernel_gradient(self, x: Value, grad: Value, window: Window, groups: int) -> Value:
        """A convolution too, in which the batch is the channels and the gradient is the kernel."""
        batch, channels, *lengths = x.shape
        split = swap(reshape(x, (batch, groups, channels // groups, *lengths)), 0, 2)
        images = reshape(split, (channels // groups, groups * batch, *lengths))
        sliding = Window(grad.shape[2:], window.dilations, window.pads, window.strides)
        sums = self.convolve(images, swap(grad, 0, 1), None, sliding, groups)
        return swap(select(sums, dict(enumerate(map(range, window.kernel), 2))), 0, 1)

    def max_pool(self, x: Value, window: Window) -> Value:
        fill = np.iinfo(x.dtype).min if x.is_integral else -math.inf
        return _pooled(x, window, functools.partial(each, "maximum"), fill)

    def mean_pool(self, x: Value, window: Window) -> Value:
        """The padding counts, as zeros."""
        return _pooled(x, window, operator.add, 0) * (1 / math.prod(window.kernel))

    def resize(self, x: Value, sources: Sequence[Array], linear: bool, mode: str | None) -> Value:
        """`sources` has each result's position in x, for each of the last axes. `mode` is ONNX's
        name for the rule that gives these positions, if it has one."""
        for axis, positions in reversed(list(enumerate(sources, 2))):
            before = positions.astype(np.int64)
            after = np.minimum(before + 1, x.shape[axis] - 1)
            low, high = (take(x, literal(at, np.int64), axis) for at in (before, after))
            weights = literal((positions - before).reshape(-1, *[1] * (x.ndim - axis - 1)), x.dtype)
            x = (high - low) * weights + low if linear else low
        return x

    def top_k(self, x: Value, k: int, largest: bool, stable: bool) -> tuple[Value, Value]:
        """The values and their indices, in order, along the last axis."""
        both = step("top_k", x if largest else mirrored(x), shape=(*x.shape[:-1], k), k=k)
        values = part(both, 0, x.dtype)
        return values if largest else mirrored(values), cast(part(both, 1, np.int32), np.int64)

    def take_along(self, x: Value, index: Value, axis: int) -> Value:
        """The two have the same lengths along the other axes."""
        return step("take_along", x, index, shape=index.shape, axis=axis)

    def from_either_end(self, index: Value, length: int) -> Value:
        """Indices for `take`, from ones that may be negative."""
        return index


def product_shape(a: Value, b: Value) -> Shape:
    return (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])


def as_stored(matrices: Value) -> tuple[Value, bool]:
    """For a kernel that can read matrices transposed: what to pass, and whether it should."""
    is_transposed = matrices.op == "transpose" and memory_order(matrices)[-1] == matrices.ndim - 2
    return swap(matrices) if is_transposed else matrices, is_transposed


def mirrored(x: Value) -> Value:
    """In the opposite order. Negating an integer could overflow."""
    return each("invert" if x.is_integral else "negative", x)


def turned(kernel: Value, groups: int) -> Value:
    """The kernel of the plain convolution that does a transposed one's work."""
    split = swap(reshape(kernel, replaced(kernel.shape, 0, groups, -1)), 1, 2)
    joined = reshape(split, (groups * kernel.shape[1], -1, *kernel.shape[2:]))
    return flip(joined, range(2, kernel.ndim))


def _pooled(x: Value, window: Window, combine: Function, fill: float) -> Value:
    """One axis at a time, which takes the sum of the kernel's lengths in steps, not the product."""
    for axis in range(len(window.kernel)):
        x = functools.reduce(combine, taps(x, window.only(axis), fill))
    return x
