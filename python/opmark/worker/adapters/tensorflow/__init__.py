"""TensorFlow: its own kernels called eagerly, and formulas compiled by XLA."""

from __future__ import annotations

import tensorflow as tf

from ...gpu import wanted_index
from .._declare import declared_in
from .._graph.program import as_numpy as as_numpy
from . import device

VERSION = tf.__version__
ON_GPU = HAS_OWN_GPU_MEMORY = wanted_index() is not None and bool(device.wanted_gpus())
OPERATORS = declared_in(__name__)


def set_threads(count: int) -> int:
    """These are fixed once the first operator has run."""
    tf.config.set_visible_devices(device.wanted_gpus(), "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(count)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    if ON_GPU:
        device.stay_on_gpu()
    return int(tf.config.threading.get_intra_op_parallelism_threads())
