"""OpenCV's transposes and `remap`. It works on one matrix or image per call."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import cv2
import numpy as np

from ..hosted import Case, Kernel, UnsupportedError
from ._declare import declared_in, implements
from ._grids import positions
from ._types import Array

VERSION = cv2.__version__

Call = Callable[[], object]

_PIXEL_BYTES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)  # that cv2.transpose moves
_CHANNEL_TYPES = {8: np.float64, 4: np.float32, 2: np.uint16, 1: np.uint8}
_MOST_SPLIT = 4  # channels for which split and merge have vector code
_LEAST_MATRIX = 512  # elements that make up for the cost of a Python call


def set_threads(count: int) -> int:
    cv2.setNumThreads(count)
    return int(cv2.getNumThreads())


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)


def _kernel(case: Case, calls_for: Callable[[Array], list[Call]], **options: Any) -> Kernel:
    """`calls_for` gives the calls that fill an output."""
    if case.fresh:
        raise UnsupportedError("its calls are laid out beforehand, so they need out=given")
    planned = calls_for(case.outputs[0])

    def call() -> None:
        for each in planned:
            each()

    return Kernel(planned[0] if len(planned) == 1 else call, **options)


def _merged(view: Array) -> Array:
    """The same elements, with each run of axes that are neighbours in memory as one axis."""
    lengths: list[int] = []
    stride_before = 0
    for length, stride in zip(view.shape, view.strides):
        if length == 1:
            continue
        if lengths and stride_before == length * stride:
            lengths[-1] *= length
        else:
            lengths.append(length)
        stride_before = stride
    return view.reshape(lengths)


def _as_pixels(array: Array) -> Array:
    """Each run along the last axis, as the fewest channels of a type that OpenCV has."""
    size = array.shape[-1] * array.itemsize
    return array.view(next(dtype for n, dtype in _CHANNEL_TYPES.items() if size % n == 0))


def _matrix_call(source: Array, out: Array) -> Call:
    """Both are rows x columns x channels."""
    rows, columns, channels = source.shape
    if channels == 1 and columns <= _MOST_SPLIT < rows and source.flags.c_contiguous:
        return partial(cv2.split, source.reshape(1, rows, columns), [row.T for row in out])
    if channels == 1 and rows <= _MOST_SPLIT < columns and out.flags.c_contiguous:
        return partial(cv2.merge, [row.T for row in source], out.reshape(1, columns, rows))
    return partial(cv2.transpose, source, out)


def _transpose_calls(view: Array, whole_out: Array) -> list[Call]:
    """`view` is the input with the output's order of axes."""
    source = _merged(view)
    if source.ndim == 0 or source.strides[-1] != source.itemsize:
        source = source[..., None]
    source, out = _as_pixels(source), _as_pixels(whole_out.reshape(source.shape))
    if source.ndim == 1:
        return [partial(cv2.copyTo, source[None], None, out[None])]
    # A matrix has the axes along which the input and the output are contiguous.
    pixel = source.shape[-1] * source.itemsize
    along = [k for k in range(source.ndim - 2) if source.strides[k] == pixel]
    if along and pixel in _PIXEL_BYTES and source.strides[-2] >= pixel * source.shape[along[0]]:
        sources = np.moveaxis(source, along[0], -2)
        outs, batch = np.moveaxis(out, along[0], -3), sources.shape[:-3]
        if not batch or math.prod(sources.shape[-3:-1]) >= _LEAST_MATRIX:
            return [_matrix_call(sources[at], outs[at]) for at in np.ndindex(batch)]
    order = sorted(range(source.ndim), key=lambda axis: -source.strides[axis])
    stored = source.transpose(order)
    if not stored.flags.c_contiguous:
        raise UnsupportedError("OpenCV transposes an input with gaps only by whole matrices")
    stored, out = (cv2.Mat(array, wrap_channels=False) for array in (stored, out))
    return [partial(cv2.transposeND, stored, np.argsort(order).tolist(), out)]


@implements("transpose")
def transpose(case: Case) -> Kernel:
    if case.inputs[0].size == 0:
        raise UnsupportedError("OpenCV takes no empty arrays")
    return _kernel(case, partial(_transpose_calls, case.inputs[0].transpose(case.params["perm"])))


def _border(case: Case) -> int:
    mirror = cv2.BORDER_REFLECT_101 if case.params["align_corners"] else cv2.BORDER_REFLECT
    modes = {"zeros": cv2.BORDER_CONSTANT, "border": cv2.BORDER_REPLICATE, "reflection": mirror}
    return int(modes[case.params["padding"]])


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    """`remap` takes its points in pixels, which is how its users keep them. So converting the grid
    is not timed."""
    images, grid = case.inputs
    if images.dtype != np.float32:
        raise UnsupportedError("OpenCV's coordinates are float32 at most")
    if max(*images.shape[2:], *grid.shape[2:]) >= 2**15 - 1 or grid.size * images.size == 0:
        raise UnsupportedError("OpenCV takes images of 1 to 32766 pixels a side")
    is_interleaved = case.params.get("channels") == "last"
    if is_interleaved and images.shape[1] not in (3, 4):
        raise UnsupportedError("except on 1, 3 or 4 channels, remap rounds points to 1/32 pixel")
    maps, border = np.empty_like(grid), _border(case)

    def refresh() -> None:
        maps[:, 0], maps[:, 1] = positions(case, grid.astype(np.float64), np.clip)

    def pictures(array: Array) -> Array:
        """For each image, the arrays of rows x columns x channels that it consists of."""
        return array.transpose(0, 2, 3, 1)[:, None] if is_interleaved else array[..., None]

    def calls_for(out: Array) -> list[Call]:
        return [
            partial(cv2.remap, picture, x, y, cv2.INTER_LINEAR, sampled, border)
            for image, (x, y), samples in zip(pictures(images), maps, pictures(out))
            for picture, sampled in zip(image, samples)
        ]

    refresh()
    return _kernel(case, calls_for, refresh=refresh)


OPERATORS = declared_in(__name__)
