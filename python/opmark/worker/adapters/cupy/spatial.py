"""Grids and bilinear sampling, which CuPy lacks, as expressions on the whole batch."""

from __future__ import annotations

from typing import Any

import cupy

from ...hosted import Case, Kernel
from .. import _grids
from .._declare import implements
from .arrays import kernel


@implements("GridGenerator", "GridGenerator_backward")
def grid(case: Case) -> Kernel:
    formula = _grids.grid if case.op == "GridGenerator" else _grids.grid_backward
    return kernel(case, formula(case, cupy.reshape, cupy.asarray))


class _Corners:
    """The four pixels around each point, in images that have two rings of zeros around them."""

    def __init__(self, case: Case, images: Any, points: Any) -> None:
        batch, channels, height, width = images.shape
        self.x = _grids.locate(cupy, case, points[:, :1], width)
        self.y = _grids.locate(cupy, case, points[:, 1:], height)
        self.padded = cupy.zeros((batch, channels, height + 4, width + 4), images.dtype)
        self.padded[..., 2:-2, 2:-2] = images
        planes = cupy.arange(batch * channels).reshape(batch, channels, 1, 1)
        first = (planes * (height + 4) + self.y.pixel) * (width + 4) + self.x.pixel
        self.offsets = [first, first + 1, first + (width + 4), first + (width + 5)]
        self.values = [self.padded.take(offsets) for offsets in self.offsets]


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    def sample(images: Any, points: Any) -> Any:
        at = _Corners(case, images, points)
        (a, b, c, d), across = at.values, at.x.fraction
        top, bottom = a + across * (b - a), c + across * (d - c)
        return top + at.y.fraction * (bottom - top)

    return kernel(case, sample)


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    def backward(grad: Any, images: Any, points: Any) -> Any:
        at = _Corners(case, images, points)
        (a, b, c, d), x, y = at.values, at.x, at.y
        twist, sums = d - c - b + a, cupy.zeros_like(at.padded)
        by_x = x.slope * (grad * (b - a + y.fraction * twist)).sum(1, keepdims=True)
        by_y = y.slope * (grad * (c - a + x.fraction * twist)).sum(1, keepdims=True)
        rows, columns = ((1 - side.fraction, side.fraction) for side in (y, x))
        weights = (down * across for down in rows for across in columns)
        for offsets, weight in zip(at.offsets, weights):
            cupy.add.at(sums.reshape(-1), offsets, grad * weight)
        return sums[..., 2:-2, 2:-2].copy(), cupy.concatenate([by_x, by_y], 1)

    return kernel(case, backward)
