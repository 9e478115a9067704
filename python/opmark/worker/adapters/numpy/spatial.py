"""Grids and bilinear sampling, which NumPy lacks, as whole-array expressions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...hosted import Case, Kernel
from .._declare import implements
from .._grids import Places, last_centre, locate, pixel_step
from .._types import Array


def _centres(like: Array, align_corners: bool) -> Array:
    """x, y and 1 for each pixel of a grid: (3, H, W)."""
    height, width = like.shape[2:]
    x, y = (last_centre(length, align_corners) for length in (width, height))
    centres = np.ones((3, height, width), like.dtype)
    centres[0], centres[1] = np.linspace(-x, x, width), np.linspace(-y, y, height)[:, None]
    return centres


def _steps(like: Array, align_corners: bool) -> Array:
    steps = [pixel_step(length, align_corners) for length in like.shape[:1:-1]]
    return np.array(steps, like.dtype).reshape(2, 1, 1)


@implements("GridGenerator")
def grid(case: Case) -> Kernel:
    data, given, align = case.inputs[0], case.outputs[0], case.params["align_corners"]

    def call() -> object:
        out, centres = case.output(), _centres(given, align)
        if case.params["transform_type"] == "warp":
            np.multiply(data, _steps(given, align), out=out)
            out += centres[:2]
        else:
            rows = out.reshape(-1, centres[0].size)
            np.matmul(data.reshape(-1, 3), centres.reshape(3, -1), out=rows)
        return out

    return Kernel(call)


@implements("GridGenerator_backward")
def grid_backward(case: Case) -> Kernel:
    grad, align = case.inputs[0], case.params["align_corners"]

    def call() -> object:
        out = case.output()
        if case.params["transform_type"] == "warp":
            return np.multiply(grad, _steps(grad, align), out=out)
        centres = _centres(grad, align).reshape(3, -1)
        np.matmul(grad.reshape(-1, centres.shape[1]), centres.T, out=out.reshape(-1, 3))
        return out

    return Kernel(call)


def _images(case: Case) -> Iterator[tuple[Array, Array, list[Array], Places, Places]]:
    """Yields, for each image, its padded planes, the offsets of each point's four pixels, their
    values, and the places in x and y. One image at a time keeps the temporaries in cache."""
    for image, points in zip(*case.inputs[-2:]):
        x, y = (locate(np, case, points[k].ravel(), image.shape[2 - k]) for k in range(2))
        padded = np.pad(image, ((0, 0), (2, 2), (2, 2)))
        width = padded.shape[2]
        offsets = y.pixel * width + x.pixel + np.array([[0], [1], [width], [width + 1]])
        planes = padded.reshape(len(image), padded.shape[1] * width)
        yield padded, offsets, [planes.take(corner, axis=1) for corner in offsets], x, y


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    def call() -> object:
        out = case.output()
        for sampled, (_, _, (a, b, c, d), x, y) in zip(out, _images(case)):
            top, bottom = a + x.fraction * (b - a), c + x.fraction * (d - c)
            np.add(top, y.fraction * (bottom - top), out=sampled.reshape(top.shape))
        return out

    return Kernel(call)


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    def call() -> object:
        outputs = [np.empty_like(out) for out in case.outputs] if case.fresh else case.outputs
        for grad, grad_image, grad_grid, image in zip(case.inputs[0], *outputs, _images(case)):
            padded, offsets, (a, b, c, d), x, y = image
            grad = grad.reshape(a.shape)
            by_x, by_y = grad_grid.reshape(2, a.shape[1])
            by_x[:] = x.slope * (grad * (b - a + y.fraction * (d - c - b + a))).sum(0)
            by_y[:] = y.slope * (grad * (c - a + x.fraction * (d - b - c + a))).sum(0)
            rows, columns = (np.array([1 - side.fraction, side.fraction]) for side in (y, x))
            weights = (rows[:, None] * columns).reshape(offsets.shape)
            for plane, upstream in zip(grad_image, grad):
                sums = np.bincount(offsets.ravel(), (weights * upstream).ravel(), padded[0].size)
                plane[...] = sums.reshape(padded[0].shape)[2:-2, 2:-2]
        return tuple(outputs)

    return Kernel(call)
