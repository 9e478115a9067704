"""Transpose and cumsum."""

from __future__ import annotations

import tensorflow as tf

from ...hosted import Case, Kernel
from .._dense import stored_axes
from .calls import eager_kernel, stored_kernel


def transpose(case: Case) -> Kernel:
    source, shape = case.inputs[0], case.outputs[0].shape
    if source.transpose(case.params["perm"]).flags.c_contiguous:  # tf.transpose would only alias
        return stored_kernel(case, lambda x: tf.raw_ops.DeepCopy(x=tf.reshape(x, shape)))
    perm = tf.constant(stored_axes(source, case.params["perm"]))
    return stored_kernel(case, lambda x: tf.transpose(x, perm))


def cumsum(case: Case) -> Kernel:
    dtype = tf.as_dtype(case.outputs[0].dtype)
    options = tf.constant(case.params["axis"]), case.params["exclusive"], case.params["reverse"]
    if case.inputs[0].dtype == case.outputs[0].dtype:
        return eager_kernel(case, lambda x: tf.cumsum(x, *options))
    return eager_kernel(case, lambda x: tf.cumsum(tf.cast(x, dtype), *options))


OPERATORS = {"transpose": transpose, "cumsum": cumsum}
