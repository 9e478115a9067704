"""A harness that verifies and ranks tensor code, and fast kernels for NumPy, DLPack and buffers."""

from typing import TYPE_CHECKING

from . import cuda, fft, random
from ._activation import gelu, sigmoid, silu, tanh
from ._attention import scaled_dot_product_attention
from ._core import __version__, get_isa, get_num_threads, last_method, set_num_threads
from ._matmul import matmul
from ._norm import layer_norm, log_softmax, rms_norm, softmax
from ._pooling import max_pool2d
from ._quant import QTensor, dequantize, eq, ge, gt, le, lt, ne, quantize
from ._scan import cumsum
from ._spatial import (
    affine_grid,
    affine_grid_backward,
    bilinear_sample,
    bilinear_sample_backward,
    warp_grid,
    warp_grid_backward,
)
from ._transpose import transpose
from .recording import record

if TYPE_CHECKING:
    from ._harness import Comparison, Error, Results, bench, compare, run
else:

    def __getattr__(name):
        """A program that only uses the kernels does not wait for the harness to load."""
        if name not in __all__:
            raise AttributeError(f"module 'opmark' has no attribute '{name}'")
        from . import _harness

        return getattr(_harness, name)

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Comparison",
    "Error",
    "QTensor",
    "Results",
    "__version__",
    "affine_grid",
    "affine_grid_backward",
    "bench",
    "bilinear_sample",
    "bilinear_sample_backward",
    "compare",
    "cuda",
    "cumsum",
    "dequantize",
    "eq",
    "fft",
    "ge",
    "gelu",
    "get_isa",
    "get_num_threads",
    "gt",
    "last_method",
    "layer_norm",
    "le",
    "log_softmax",
    "lt",
    "matmul",
    "max_pool2d",
    "ne",
    "quantize",
    "random",
    "record",
    "rms_norm",
    "run",
    "scaled_dot_product_attention",
    "set_num_threads",
    "sigmoid",
    "silu",
    "softmax",
    "tanh",
    "transpose",
    "warp_grid",
    "warp_grid_backward",
]
