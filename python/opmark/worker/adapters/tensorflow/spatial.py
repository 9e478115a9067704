"""Grids and bilinear sampling, which TensorFlow lacks, as formulas that XLA fuses."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf

from ...hosted import Case, Kernel
from .. import _grids
from .._declare import implements
from .calls import fused_kernel


def _taps(position: Any, length: int) -> list[tuple[Any, Any]]:
    """The two pixels around each point and their weights, which are 0 outside the image."""
    before = tf.floor(position)
    first, fraction = tf.cast(before, tf.int32), position - before
    taps = []
    for pixel, weight in ((first, 1 - fraction), (first + 1, fraction)):
        inside = tf.clip_by_value(pixel, 0, length - 1)
        taps.append((inside, weight * tf.cast(inside == pixel, weight.dtype)))
    return taps


def _sample(case: Case, images: Any, points: Any) -> Any:
    batch, channels, height, width = images.shape
    x, y = _grids.positions(case, points, tf.clip_by_value)
    planes = tf.reshape(images, (batch, channels, height * width))
    terms = [
        tf.gather(planes, row * width + column, axis=2, batch_dims=1) * (down * across)[:, None]
        for row, down in _taps(y, height)
        for column, across in _taps(x, width)
    ]
    return tf.add_n(terms)


@implements("GridGenerator")
def grid(case: Case) -> Kernel:
    return fused_kernel(case, _grids.grid(case, tf.reshape))


@implements("GridGenerator_backward")
def grid_backward(case: Case) -> Kernel:
    return fused_kernel(case, _grids.grid_backward(case, tf.reshape))


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    return fused_kernel(case, partial(_sample, case))


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    """XLA drops the forward result, which nothing uses."""

    def backward(grad: Any, *inputs: Any) -> Any:
        return tuple(tf.gradients(_sample(case, *inputs), list(inputs), grad))

    return fused_kernel(case, backward)
