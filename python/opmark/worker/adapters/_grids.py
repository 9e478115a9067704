"""Grids as formulas, for compilers that fuse them.

No constant is as large as the grid, so no part of the work is done before the timed call.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..hosted import Case
from ._types import Array, Function


def pixel_step(length: int, align_corners: bool) -> float:
    """The distance between two pixels' centres, in a grid's coordinates."""
    return 2 / (length - align_corners)


def last_centre(length: int, align_corners: bool) -> float:
    return 1 if align_corners else 1 - 1 / length


def _centres(case: Case, grid: Array) -> list[Array]:
    """The centres of the pixels, in x and in y."""
    ends = [(last_centre(n, case.params["align_corners"]), n) for n in grid.shape[:1:-1]]
    return [np.linspace(-end, end, length).astype(grid.dtype) for end, length in ends]


def _steps(case: Case, grid: Array) -> Array:
    steps = [pixel_step(length, case.params["align_corners"]) for length in grid.shape[:1:-1]]
    return np.array(steps, grid.dtype).reshape(2, 1, 1)


def grid(case: Case, reshape: Function, load: Function = np.asarray) -> Function:
    """`load` is for a framework that takes no NumPy arrays as constants."""
    out = case.outputs[0]
    x, y = _centres(case, out)
    if case.params["transform_type"] == "warp":
        steps, planes = load(_steps(case, out)), np.eye(2, dtype=out.dtype).reshape(2, 2, 1, 1)
        across, down = load(planes[0] * x), load(planes[1] * y[:, None])
        return lambda flow: flow * steps + across + down
    x, y = load(x), load(y)

    def affine(theta: Any) -> Any:
        rows = reshape(theta, (len(out), 2, 3, 1, 1))
        return rows[:, :, 0] * x + (rows[:, :, 1] * y[:, None] + rows[:, :, 2])

    return affine


def grid_backward(case: Case, reshape: Function, load: Function = np.asarray) -> Function:
    like = case.inputs[0]
    if case.params["transform_type"] == "warp":
        steps = load(_steps(case, like))
        return lambda grad: grad * steps
    # One pass gives each row's sum weighted by x, and its plain sum. Those are then added up.
    (x, y), (batch, _, height, width) = _centres(case, like), like.shape
    along_rows = np.stack([x, np.ones_like(x)], axis=1)
    over_rows = np.zeros((2 * height, 3), like.dtype)
    over_rows[::2, 0], over_rows[1::2, 1], over_rows[1::2, 2] = 1, y, 1
    along_rows, over_rows = load(along_rows), load(over_rows)

    def affine(grad: Any) -> Any:
        sums = reshape(grad, (2 * batch * height, width)) @ along_rows
        return reshape(reshape(sums, (2 * batch, 2 * height)) @ over_rows, (batch, 6))

    return affine


def positions(case: Case, points: Any, clip: Function) -> list[Any]:
    """The x and the y of a grid's points in pixels, after the case's padding. With zeros they stay
    within two pixels of the image, so that they fit an integer."""
    found, padding = [], case.params["padding"]
    for side, length in enumerate(case.inputs[-2].shape[:1:-1]):
        coordinate, span = points[:, side], length - case.params["align_corners"]
        if padding == "reflection":
            coordinate = 1 - abs((coordinate + 1) % 4 - 2)
        low, high = (-2, length + 1) if padding == "zeros" else (0, length - 1)
        found.append(clip(coordinate * (span / 2) + (length - 1) / 2, low, high))
    return found


class Places(NamedTuple):
    """Where points fall along one side of an image that has two rings of zeros around it."""

    pixel: Array
    fraction: Array
    slope: Any


def locate(xp: Any, case: Case, coordinate: Array, length: int) -> Places:
    """`xp` is NumPy, or a library with its interface."""
    span, padding = length - case.params["align_corners"], case.params["padding"]
    slope: Any = span / 2
    if padding == "reflection":
        phase = (coordinate + 1) % 4 - 2
        coordinate, slope = 1 - xp.abs(phase), xp.sign(phase) * -slope
    position = (coordinate * span + (length - 1)) / 2
    low, high = (-2, length) if padding == "zeros" else (0, length - 1)
    slope = ((position > low) & (position < high)).astype(position.dtype) * slope
    xp.clip(position, low, high, out=position)
    pixel = xp.floor(position)
    return Places(pixel.astype(np.intp) + 2, position - pixel, slope)
