"""TensorFlow's quantized types carry no scale, so these are formulas."""

from __future__ import annotations

import tensorflow as tf

from ...hosted import Case, Kernel
from .._codes import Primitives, compares_codes, operators
from .._dense import Function
from .calls import eager_kernel, fused_kernel


def _kernel(case: Case, function: Function) -> Kernel:
    return (eager_kernel if compares_codes(case) else fused_kernel)(case, function)


OPERATORS = operators(Primitives(tf.cast, tf.round, tf.clip_by_value), _kernel)
