"""The canonical operations in NumPy. Products go to its BLAS, and so do convolutions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...hosted import UnsupportedError
from .._graph.inputs import frozen
from .._graph.operations import UFUNCS, Operations, mirrored, with_bias
from .._graph.values import (
    Operand,
    Shape,
    Value,
    concatenate,
    each,
    pad,
    reduce,
    replaced,
    reshape,
    select,
    step,
    swap,
)
from .._graph.windows import Window
from .._types import Array, Function

_PATCH_BYTES = 16 << 20


def _pad(x: Array, fill: Array, widths: Sequence[tuple[int, int]]) -> Array:
    """np.pad spends tens of microseconds on its arguments."""
    out = np.full([n + low + high for n, (low, high) in zip(x.shape, widths)], fill)
    out[tuple(slice(low, low + n) for n, (low, _) in zip(x.shape, widths))] = x
    return out


def _sum_into(rows: Array, index: Array, count: int) -> Array:
    """np.zeros would leave the writing to whoever reads the result. add.at is fast only in 1-D."""
    out, width = np.full((count, *rows.shape[1:]), 0, rows.dtype), rows[0].size
    places = index if width == 1 else index[:, None] * width + np.arange(width)
    np.add.at(out.reshape(-1), places.reshape(-1), rows.reshape(-1))
    return out


def _unfold(padded: Array, window: Window) -> Array:
    """(batch, channels, *kernel, *places)."""
    count = len(window.kernel)
    places, kernel = tuple(range(2, 2 + count)), range(2 + count, 2 + 2 * count)
    views = sliding_window_view(padded, window.spans, places)
    strided = views[
        tuple(slice(None, None, by) for by in (1, 1, *window.strides, *window.dilations))
    ]
    return np.ascontiguousarray(strided.transpose(0, 1, *kernel, *places))


def _fold(patches: Array, keys: Sequence[tuple[Any, ...]], lengths: Shape) -> Array:
    """The adjoint of _unfold, from (batch, channels, elements of the kernel, *places)."""
    out = np.zeros(lengths, patches.dtype)
    for element, key in enumerate(keys):
        out[key] += patches[:, :, element]
    return out


def _patches(x: Value, window: Window, groups: int, places: Shape) -> Value:
    """(batch, groups, inputs per group x elements of the kernel, places)."""
    lengths = [(m - 1) * by + span for m, by, span in zip(places, window.strides, window.spans)]
    padded = select(pad(x, window.pads), dict(enumerate(map(range, lengths), 2)))
    if max(window.kernel + window.strides) > 1:
        padded = step(_unfold, padded, shape=(*x.shape[:2], *window.kernel, *places), window=window)
    return reshape(padded, (x.shape[0], groups, -1, math.prod(places)))


def _in_parts(window: Window, places: Shape, channels: int, *batches: Value) -> list[list[Value]]:
    """A few images at a time, since the patches of a whole batch could take gigabytes."""
    per_image = math.prod((channels, *window.kernel, *places)) * batches[0].dtype.itemsize
    images, most = range(batches[0].shape[0]), max(_PATCH_BYTES // per_image, 1)
    return [[select(x, {0: images[k : k + most]}) for x in batches] for k in images[::most]]


def _top_indices(x: Array, k: int, kind: Literal["stable"] | None) -> Array:
    """Those of the k smallest elements, in order."""
    if kind or 2 * k > x.shape[-1]:
        return np.ascontiguousarray(np.argsort(x, kind=kind)[..., :k])
    some = np.argpartition(x, k - 1)[..., :k]
    return np.take_along_axis(some, np.argsort(np.take_along_axis(x, some, -1)), -1)


class NumPyOperations(Operations):
    HAS_STRIDES = True
    FUNCTIONS: ClassVar[dict[str, Function]] = {
        **{name: getattr(np, name) for name in (*UFUNCS, "flip", "matmul")},
        "clip": lambda x, low, high, out=None: x.clip(low, high, out),
        "cast": lambda x, dtype: x.astype(dtype),
        "copy": lambda x: x.copy(),
        "materialize": lambda x: x.copy(),
        "transpose": lambda x, perm: x.transpose(perm),
        "reshape": lambda x, lengths: x.reshape(lengths),
        "broadcast": lambda x, lengths: np.broadcast_to(x, lengths),
        "slice": lambda x, key: x[key],
        "pad": _pad,
        "concatenate": lambda *parts, axis: np.concatenate(parts, axis),
        "take": lambda x, index, axis: x.take(index, axis),
        "take_along": np.take_along_axis,
        "sum_into": _sum_into,
        "sum": lambda x, axis: np.add.reduce(x, axis, x.dtype, keepdims=True),
        "prod": lambda x, axis: np.multiply.reduce(x, axis, x.dtype, keepdims=True),
        "max": partial(np.maximum.reduce, keepdims=True),
        "min": partial(np.minimum.reduce, keepdims=True),
        **{
            name: partial(getattr(np, name), keepdims=True) for name in ("mean", "argmax", "argmin")
        },
        "cumsum": lambda x, axis: np.add.accumulate(x, axis, x.dtype),
    }

    def each(self, name: str, *operands: Operand) -> Value:
        x, last = operands[0], operands[-1]
        if (
            name in ("maximum", "minimum")
            and isinstance(x, Value)
            and not isinstance(last, Value)
            and not x.is_integral
        ):
            # Against a number, clip is vectorised and these two are not.
            return each("clip", x, *((last, math.inf) if name == "maximum" else (-math.inf, last)))
        if name != "erf":
            return super().each(name, *operands)
        try:
            from scipy.special import erf
        except ImportError:
            raise UnsupportedError("NumPy has no erf; `pip install scipy`") from None
        return each(erf, *operands)

    def gated(self, grad: Value, passes: Value) -> Value:
        """np.where branches on each element."""
        return grad * passes

    def sum_of_squares(self, x: Value, axes: Sequence[int]) -> Value:
        """A dot product per row needs no array of the squares."""
        first = x.ndim - len(axes)
        if x.op == "transpose" or not axes or min(axis % x.ndim for axis in axes) != first:
            return super().sum_of_squares(x, axes)
        rows = reshape(x, (*x.shape[:first], 1, -1))
        dots = step(np.matmul, rows, swap(rows), shape=(*rows.shape[:-1], 1))
        return reshape(dots, x.shape[:first] + (1,) * len(axes))

    def convolve(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int
    ) -> Value:
        places, outputs = window.places(x.shape), kernel.shape[0]
        rows = frozen(reshape(kernel, (1, groups, outputs // groups, -1)))
        parts = _in_parts(window, places, x.shape[1], x)
        patches = (_patches(part, window, groups, places) for (part,) in parts)
        out = concatenate([self.matmul(rows, own) for own in patches], 0)
        return with_bias(reshape(out, (x.shape[0], outputs, *places)), bias)

    def convolve_transposed(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int, to: Shape
    ) -> Value:
        places, outputs = x.shape[2:], kernel.shape[1] * groups
        rows = swap(frozen(reshape(kernel, (1, groups, x.shape[1] // groups, -1))))
        ranges = [window.ranges(offset, places) for offset in window.offsets()]
        keys = [(..., *(slice(r.start, r.stop, r.step) for r in axes)) for axes in ranges]
        images = []
        for (part,) in _in_parts(window, places, outputs, x):
            batch = part.shape[0]
            patches = self.matmul(rows, reshape(part, (batch, groups, -1, math.prod(places))))
            patches = reshape(patches, (batch, outputs, -1, *places))
            lengths = (batch, outputs, *window.padded(to))
            padded = step(_fold, patches, shape=lengths, keys=keys, lengths=lengths)
            images.append(pad(padded, [(-low, -high) for low, high in window.pads]))
        return with_bias(concatenate(images, 0), bias)

    def kernel_gradient(self, x: Value, grad: Value, window: Window, groups: int) -> Value:
        places, sums = grad.shape[2:], []
        for part, its_grad in _in_parts(window, places, x.shape[1], x, grad):
            rows = reshape(its_grad, (part.shape[0], groups, -1, math.prod(places)))
            patches = _patches(part, window, groups, places)
            sums.append(reduce("sum", self.matmul(rows, swap(patches)), [0]))
        return reshape(sum(sums[1:], sums[0]), (grad.shape[1], -1, *window.kernel))

    def top_k(self, x: Value, k: int, largest: bool, stable: bool) -> tuple[Value, Value]:
        """The default sort is vectorised, and the stable one is not."""
        options = {"k": k, "kind": "stable" if stable else None}
        keys, shape = mirrored(x) if largest else x, replaced(x.shape, x.ndim - 1, k)
        indices = Value(_top_indices, (keys,), shape, np.dtype(np.int64), options)
        return self.take_along(x, indices, x.ndim - 1), indices
