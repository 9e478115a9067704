"""The canonical operations on strided arrays. Products and convolutions go to a BLAS."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from .._graph.inputs import frozen
from .._graph.operations import UFUNCS, Operations, mirrored, with_bias
from .._graph.values import (
    Shape,
    Value,
    concatenate,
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


def _pad(xp: Any, x: Array, fill: Array, widths: Sequence[tuple[int, int]]) -> Any:
    """np.pad spends tens of microseconds on its arguments."""
    out = xp.full([n + low + high for n, (low, high) in zip(x.shape, widths)], fill)
    out[tuple(slice(low, low + n) for n, (low, _) in zip(x.shape, widths))] = x
    return out


def _sum_into(xp: Any, rows: Array, index: Array, count: int) -> Any:
    """np.zeros would leave the writing to whoever reads the result. add.at is fast only in 1-D."""
    out, width = xp.full((count, *rows.shape[1:]), 0, rows.dtype), rows[0].size
    places = index if width == 1 else index[:, None] * width + xp.arange(width)
    xp.add.at(out.reshape(-1), places.reshape(-1), rows.reshape(-1))
    return out


def _unfold(xp: Any, padded: Array, window: Window, lengths: Shape) -> Any:
    """(batch, channels, *kernel, *places). CuPy's sliding_window_view would wait for the GPU."""
    steps = [
        n * by
        for each in (window.dilations, window.strides)
        for n, by in zip(padded.strides[2:], each)
    ]
    patches = xp.lib.stride_tricks.as_strided(padded, lengths, (*padded.strides[:2], *steps))
    return xp.ascontiguousarray(patches)


def _fold(xp: Any, patches: Array, keys: Sequence[tuple[Any, ...]], lengths: Shape) -> Any:
    """The adjoint of _unfold, from (batch, channels, elements of the kernel, *places)."""
    out = xp.zeros(lengths, patches.dtype)
    for element, key in enumerate(keys):
        out[key] += patches[:, :, element]
    return out


def _patches(xp: Any, x: Value, window: Window, groups: int, places: Shape) -> Value:
    """(batch, groups, inputs per group x elements of the kernel, places)."""
    lengths = [(m - 1) * by + span for m, by, span in zip(places, window.strides, window.spans)]
    padded = select(pad(x, window.pads), dict(enumerate(map(range, lengths), 2)))
    if max(window.kernel + window.strides) > 1:
        shape = (*x.shape[:2], *window.kernel, *places)
        padded = step(partial(_unfold, xp), padded, shape=shape, window=window, lengths=shape)
    return reshape(padded, (x.shape[0], groups, -1, math.prod(places)))


def _top_indices(xp: Any, x: Array, k: int, kind: Literal["stable"] | None) -> Any:
    """Those of the k smallest elements, in order."""
    if kind or 2 * k > x.shape[-1]:
        return xp.ascontiguousarray(xp.argsort(x, kind=kind)[..., :k])
    some = xp.argpartition(x, k - 1)[..., :k]
    return xp.take_along_axis(some, xp.argsort(xp.take_along_axis(x, some, -1)), -1)


def functions_of(xp: Any) -> dict[str, Function]:
    return {
        **{name: getattr(xp, name) for name in (*UFUNCS, "flip", "matmul")},
        "clip": lambda x, low, high, out=None: x.clip(low, high, out),
        "cast": lambda x, dtype: x.astype(dtype),
        "copy": lambda x: x.copy(),
        "materialize": lambda x: x.copy(),
        "transpose": lambda x, perm: x.transpose(perm),
        "reshape": lambda x, lengths: x.reshape(lengths),
        "broadcast": lambda x, lengths: xp.broadcast_to(x, lengths),
        "slice": lambda x, key: x[key],
        "pad": partial(_pad, xp),
        "concatenate": lambda *parts, axis: xp.concatenate(parts, axis),
        "take": lambda x, index, axis: x.take(index, axis),
        "take_along": xp.take_along_axis,
        "sum_into": partial(_sum_into, xp),
        "sum": lambda x, axis: xp.add.reduce(x, axis, x.dtype, keepdims=True),
        "prod": lambda x, axis: xp.multiply.reduce(x, axis, x.dtype, keepdims=True),
        "max": partial(xp.maximum.reduce, keepdims=True),
        "min": partial(xp.minimum.reduce, keepdims=True),
        **{
            name: partial(getattr(xp, name), keepdims=True) for name in ("mean", "argmax", "argmin")
        },
        "cumsum": lambda x, axis: xp.add.accumulate(x, axis, x.dtype),
    }


class ArrayOperations(Operations):
    HAS_STRIDES = True
    xp: ClassVar[Any]  # the library's module
    PATCH_BYTES: ClassVar[int]  # that a convolution unfolds at a time

    def _in_parts(
        self, window: Window, places: Shape, channels: int, *batches: Value
    ) -> list[list[Value]]:
        """A few images at a time, since the patches of a whole batch could take gigabytes."""
        per_image = math.prod((channels, *window.kernel, *places)) * batches[0].dtype.itemsize
        images, most = range(batches[0].shape[0]), max(self.PATCH_BYTES // per_image, 1)
        return [[select(x, {0: images[k : k + most]}) for x in batches] for k in images[::most]]

    def convolve(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int
    ) -> Value:
        places, outputs = window.places(x.shape), kernel.shape[0]
        rows = frozen(reshape(kernel, (1, groups, outputs // groups, -1)))
        parts = self._in_parts(window, places, x.shape[1], x)
        patches = (_patches(self.xp, part, window, groups, places) for (part,) in parts)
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
        for (part,) in self._in_parts(window, places, outputs, x):
            batch = part.shape[0]
            patches = self.matmul(rows, reshape(part, (batch, groups, -1, math.prod(places))))
            patches = reshape(patches, (batch, outputs, -1, *places))
            lengths = (batch, outputs, *window.padded(to))
            padded = step(
                partial(_fold, self.xp), patches, shape=lengths, keys=keys, lengths=lengths
            )
            images.append(pad(padded, [(-low, -high) for low, high in window.pads]))
        return with_bias(concatenate(images, 0), bias)

    def kernel_gradient(self, x: Value, grad: Value, window: Window, groups: int) -> Value:
        places, sums = grad.shape[2:], []
        for part, its_grad in self._in_parts(window, places, x.shape[1], x, grad):
            rows = reshape(its_grad, (part.shape[0], groups, -1, math.prod(places)))
            patches = _patches(self.xp, part, window, groups, places)
            sums.append(reduce("sum", self.matmul(rows, swap(patches)), [0]))
        return reshape(sum(sums[1:], sums[0]), (grad.shape[1], -1, *window.kernel))

    def top_k(self, x: Value, k: int, largest: bool, stable: bool) -> tuple[Value, Value]:
        """The default sort is vectorised, and the stable one is not."""
        options = {"k": k, "kind": "stable" if stable else None}
        keys, shape = mirrored(x) if largest else x, replaced(x.shape, x.ndim - 1, k)
        indices = Value(partial(_top_indices, self.xp), (keys,), shape, np.dtype(np.int64), options)
        return self.take_along(x, indices, x.ndim - 1), indices
