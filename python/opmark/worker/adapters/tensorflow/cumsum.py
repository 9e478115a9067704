"""Cumulative sums."""

from __future__ import annotations

import tensorflow as tf

from ...hosted import Case, Kernel
from .._declare import implements
from .calls import eager_kernel


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    dtype = tf.as_dtype(case.outputs[0].dtype)
    options = tf.constant(case.params["axis"]), case.params["exclusive"], case.params["reverse"]
    if case.inputs[0].dtype == case.outputs[0].dtype:
        return eager_kernel(case, lambda x: tf.cumsum(x, *options))
    return eager_kernel(case, lambda x: tf.cumsum(tf.cast(x, dtype), *options))
