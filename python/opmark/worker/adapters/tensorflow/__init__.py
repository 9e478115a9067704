"""TensorFlow on the CPU: its own kernels called eagerly, and formulas compiled by XLA."""

from __future__ import annotations

import tensorflow as tf

from .._declare import declared_in
from .._graph.program import as_numpy as as_numpy

VERSION = tf.__version__
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """These are fixed once the first operator has run."""
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(count)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    return int(tf.config.threading.get_intra_op_parallelism_threads())
