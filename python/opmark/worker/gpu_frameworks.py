"""How frameworks are made to share a GPU, whether an adapter or a user's file imports them.

Nothing here imports one.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys

_CUPY_DEFAULT, _CUPY_TF32 = 1, 7  # its compute types
_OUT_OF_MEMORY = re.compile(
    r"out of memory|OutOfMemory|RESOURCE_EXHAUSTED|ResourceExhausted|_ALLOC_FAILED"
)


def configure() -> None:
    """Before any is imported. By default, JAX and TensorFlow take most of the memory at once."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    allow_tf32(False)


def allow_tf32(allowed: bool) -> None:
    """Each framework has a default of its own. The variables serve those imported later."""
    precision = "tensorfloat32" if allowed else "float32"
    os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = precision
    os.environ["TRITON_F32_DEFAULT"] = "tf32" if allowed else "ieee"
    os.environ["CUPY_TF32"] = str(int(allowed))
    if torch := sys.modules.get("torch"):
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed
    if jax := sys.modules.get("jax"):
        jax.config.update("jax_default_matmul_precision", precision)
    if tf := sys.modules.get("tensorflow"):
        tf.config.experimental.enable_tensor_float_32_execution(allowed)
    if cupy := sys.modules.get("cupy"):
        for dtype in ("float32", "complex64"):
            cupy._core.set_compute_type(dtype, _CUPY_TF32 if allowed else _CUPY_DEFAULT)


def empty_torch_pool() -> None:
    """This does nothing unless PyTorch has used a GPU."""
    if cuda := sys.modules.get("torch.cuda"):
        cuda.empty_cache()


def empty_pools() -> None:
    """JAX and TensorFlow cannot."""
    empty_torch_pool()
    if cupy := sys.modules.get("cupy"):
        cupy.fft.config.get_plan_cache().clear()
        cupy.get_default_memory_pool().free_all_blocks()
    if mxnet := sys.modules.get("mxnet"):
        with contextlib.suppress(mxnet.MXNetError):  # it has allocated nothing
            mxnet.current_context().empty_cache()


def is_out_of_memory(error: Exception) -> bool:
    text = f"{type(error).__name__}: {error}"
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(text))
