"""What differs between JAX on the CPU and on a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax

from ...gpu import wanted_index
from ...hosted import Case
from .._types import Array

_DEFAULT_STREAM = 1  # DLPack's number for it


def use_gpu() -> bool:
    """False if this JAX has none. It is shown only the one, or it would take memory on all."""
    jax.config.update("jax_platforms", "cuda,cpu")
    jax.config.update("jax_cuda_visible_devices", str(wanted_index()))
    try:
        jax.config.update("jax_default_device", jax.devices("cuda")[0])
    except RuntimeError:
        return False
    return True


def load(array: Array) -> Any:
    """A copy to a GPU may otherwise start later, in another thread."""
    return jax.device_put(array).block_until_ready()


def _wait_until_done(results: Sequence[Any]) -> None:
    for result in results:
        result.block_until_ready()


def _wait_until_queued(results: Sequence[Any]) -> None:
    """Waiting for the GPU would put the launch into the time. But XLA may launch from another
    thread. An export to a stream returns as soon as the work has been queued."""
    results[-1].__dlpack__(stream=_DEFAULT_STREAM)


finish = _wait_until_done if wanted_index() is None else _wait_until_queued


def gpu_bytes(case: Case, compiled: Any) -> int | None:
    """XLA's pool hides its calls' memory from the driver."""
    needs = compiled.memory_analysis() if case.gpu else None
    return needs and int(needs.temp_size_in_bytes + needs.output_size_in_bytes)
