"""Transpose."""

from __future__ import annotations

import tensorflow as tf

from ...hosted import Case, Kernel
from .._declare import implements
from .._row_major import stored_axes
from .calls import stored_kernel


@implements("transpose")
def transpose(case: Case) -> Kernel:
    source, shape = case.inputs[0], case.outputs[0].shape
    if source.transpose(case.params["perm"]).flags.c_contiguous:  # tf.transpose would only alias
        return stored_kernel(case, lambda x: tf.raw_ops.DeepCopy(x=tf.reshape(x, shape)))
    perm = tf.constant(stored_axes(source, case.params["perm"]))
    return stored_kernel(case, lambda x: tf.transpose(x, perm))
