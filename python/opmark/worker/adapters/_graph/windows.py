"""The sliding window of a convolution or of pooling, over the last axes of a value."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .values import Shape, Value, pad, replaced, reshape, select


class Window(NamedTuple):
    kernel: Shape
    strides: Shape
    pads: tuple[tuple[int, int], ...]  # before and after each axis
    dilations: Shape

    @property
    def spans(self) -> Shape:
        return tuple((k - 1) * gap + 1 for k, gap in zip(self.kernel, self.dilations))

    def padded(self, shape: Shape) -> Shape:
        return tuple(n + sum(ends) for n, ends in zip(shape[-len(self.kernel) :], self.pads))

    def places(self, shape: Shape) -> Shape:
        """How many places it takes along each of its axes of an input."""
        axes = zip(self.padded(shape), self.spans, self.strides)
        return tuple((n - span) // stride + 1 for n, span, stride in axes)

    def offsets(self) -> Iterator[Shape]:
        """Where each of the kernel's elements lies in the window, in row-major order."""
        return itertools.product(*(range(0, n, gap) for n, gap in zip(self.spans, self.dilations)))

    def ranges(self, offset: Shape, places: Shape) -> list[range]:
        """The elements of the padded input that one element of the kernel meets."""
        return [range(at, at + n * by, by) for at, n, by in zip(offset, places, self.strides)]

    def only(self, axis: int) -> Window:
        """The same along this axis, and a single element along the others."""
        ones, none = (1,) * len(self.kernel), ((0, 0),) * len(self.kernel)
        kernel, strides, dilations = (
            replaced(ones, axis, own[axis]) for own in (self.kernel, self.strides, self.dilations)
        )
        return Window(
            kernel, strides, (*none[:axis], self.pads[axis], *none[axis + 1 :]), dilations
        )

    def transposed_pads(self, shape: Shape, lengths: Shape) -> tuple[tuple[int, int], ...]:
        """The padding with which a plain convolution does a transposed one's work. Its input has
        this shape before `spread`, and its result has these lengths."""
        axes = zip(shape[2:], lengths, self.spans, self.strides, self.pads)
        return tuple(
            (span - 1 - low, length + low - (n - 1) * stride - 1)
            for n, length, span, stride, (low, _) in axes
        )


def taps(x: Value, window: Window, fill: float) -> list[Value]:
    """For each element of the kernel, what it meets at every place of the window."""
    padded, places = pad(x, window.pads, fill), window.places(x.shape)
    first = x.ndim - len(window.kernel)
    ranges = (window.ranges(offset, places) for offset in window.offsets())
    return [select(padded, dict(enumerate(each, first))) for each in ranges]


def spread(x: Value, strides: Shape) -> Value:
    """With stride - 1 zeros between neighbours along the last axes."""
    for axis, stride in enumerate(strides, x.ndim - len(strides)):
        length, later = x.shape[axis], [(0, 0)] * (x.ndim - axis - 1)
        split = pad(reshape(x, replaced(x.shape, axis, length, 1)), [(0, stride - 1), *later])
        x = pad(reshape(split, replaced(x.shape, axis, length * stride)), [(0, 1 - stride), *later])
    return x
