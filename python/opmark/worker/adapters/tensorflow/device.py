"""Keeps TensorFlow's tensors and work on the GPU. An eager call there returns once its kernels are
queued."""

from __future__ import annotations

import dataclasses
from typing import Any

import tensorflow as tf

from ...gpu import wanted_index
from ...hosted import Case, Kernel, UnsupportedError
from .._types import Array

NO_KERNEL = (tf.errors.NotFoundError, tf.errors.UnimplementedError, tf.errors.InvalidArgumentError)


def wanted_gpus() -> list[Any]:
    index = wanted_index()
    return [] if index is None else tf.config.list_physical_devices("GPU")[index : index + 1]


def _name() -> str:
    return str(tf.config.list_logical_devices("GPU")[0].name)


def stay_on_gpu() -> None:
    """By default, an operator that has no GPU kernel would quietly run on the CPU."""
    tf.config.set_soft_device_placement(False)
    tf.device(_name()).__enter__()


def on_host(value: Any, dtype: Any) -> Any:
    """For shapes and bounds, which even a GPU's kernel reads from the host's memory."""
    with tf.device("CPU:0"):
        return tf.constant(value, dtype)


def _require_on_gpu(tensor: Any) -> Any:
    if not tensor.backing_device.endswith(_name()):
        raise UnsupportedError(f"TensorFlow keeps this {tensor.dtype.name} tensor on the host")
    return tensor


def to_gpu(array: Array) -> Any:
    return _require_on_gpu(tf.identity(tf.convert_to_tensor(array)))


def lack_of_kernel(error: Any) -> UnsupportedError:
    return UnsupportedError(error.message.rpartition("}} ")[2].strip())


def tried(case: Case, kernel: Kernel) -> Kernel:
    """On a GPU, one call shows that it can run there, and another how much memory it takes."""
    if not case.gpu:
        return kernel
    try:
        tf.nest.map_structure(_require_on_gpu, kernel.call())
    except NO_KERNEL as error:
        raise lack_of_kernel(error) from None
    memory, name = tf.config.experimental, _name()
    memory.reset_memory_stats(name)
    before = memory.get_memory_info(name)["current"]
    kernel.call()
    needed = max(memory.get_memory_info(name)["peak"] - before, 0)
    return dataclasses.replace(kernel, gpu_bytes=needed)
