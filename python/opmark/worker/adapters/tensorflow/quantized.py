"""TensorFlow's quantized types carry no scale, so these are formulas."""

from __future__ import annotations

import tensorflow as tf

from ...hosted import Case, Kernel
from .._declare import implements
from .._quantized import QUANTIZED, Primitives, compares_codes, formula
from .calls import eager_kernel, fused_kernel


@implements(*QUANTIZED)
def quantized(case: Case) -> Kernel:
    function = formula(Primitives(tf.cast, tf.round, tf.clip_by_value), case)
    return (eager_kernel if compares_codes(case) else fused_kernel)(case, function)
