"""Kernels from functions of tensors."""

from __future__ import annotations

import tensorflow as tf

from ...hosted import Case, Kernel
from .._row_major import Copies, on_stored, stored
from .._types import Function
from .device import to_gpu, tried


def stored_kernel(case: Case, function: Function) -> Kernel:
    """A kernel from a function of the inputs as they are stored."""
    inputs = Copies(case, to_gpu if case.gpu else tf.convert_to_tensor)
    tensors = inputs.arrays
    call = Kernel(
        lambda: function(*tensors), allocates=True, own_layout=True, refresh=inputs.refresh
    )
    return tried(case, call)


def eager_kernel(case: Case, function: Function) -> Kernel:
    """Calls TensorFlow's own kernels directly: a graph would only add overhead."""
    return stored_kernel(case, on_stored(case, tf.transpose, function))


def fused_kernel(case: Case, function: Function) -> Kernel:
    """The inputs are arguments, so nothing is folded. XLA compiles in the first call."""
    if "compiled" not in case.shared:
        whole = on_stored(case, tf.transpose, function)
        traced = tf.function(lambda *inputs: whole(*inputs), jit_compile=True, autograph=False)
        forms = [tf.TensorSpec(array.shape, array.dtype) for array in map(stored, case.inputs)]
        case.shared["compiled"] = traced.get_concrete_function(*forms)
    return stored_kernel(case, case.shared["compiled"])
