"""Fourier transforms. The kernels take the last one to three axes, and have no norm=."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .._fft import FFTS
from .._row_major import stored_axes
from .._types import Function
from .calls import stored_kernel


def _moving(perm: tuple[int, ...]) -> list[Function]:
    return [] if list(perm) == sorted(perm) else [partial(tf.transpose, perm=tf.constant(perm))]


def _transform(name: str, lengths: list[int], dtype: Any) -> Function:
    """The kernel under tf.signal, whose wrappers spend several operators on padding."""
    if len(lengths) > 3:
        raise UnsupportedError("TensorFlow's FFT kernels transform at most three axes")
    kernel = getattr(tf.raw_ops, name[:-1].upper() + ("", "2D", "3D")[len(lengths) - 1])
    result_type = {"rfftn": "Tcomplex", "irfftn": "Treal"}.get(name)
    options = {"fft_length": tf.constant(lengths), result_type: dtype} if result_type else {}
    return lambda x: kernel(input=x, **options)


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    name, source, out, axes = case.op, case.inputs[0], case.outputs[0], case.params["axes"]
    lengths = [(out if name == "irfftn" else source).shape[axis] for axis in axes]
    if name in ("fftn", "ifftn"):
        axes = sorted(axes)  # their order is free, and this one moves the least
    order = [axis for axis in range(source.ndim) if axis not in axes] + list(axes)
    dtype = tf.as_dtype(out.dtype)

    steps = _moving(stored_axes(source, order))
    if name != "rfftn" and source.dtype.kind == "f":
        steps.append(partial(tf.cast, dtype=dtype))
    steps.append(_transform(name, lengths, dtype))
    power = {"backward": 0, "ortho": 0.5, "forward": 1}[case.params["norm"]]
    if power:
        factor = math.prod(lengths) ** (power if name.startswith("i") else -power)
        steps.append(partial(tf.multiply, tf.constant(np.array(factor, out.dtype))))
    steps += _moving(tuple(np.argsort(order).tolist()))

    def call(x: Any) -> Any:
        for step in steps:
            x = step(x)
        return x

    return stored_kernel(case, call)
