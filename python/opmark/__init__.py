"""Fast tensor kernels for anything with the buffer protocol or DLPack."""

from . import cuda, fft, random
from ._core import __version__, get_isa, get_num_threads, last_method, set_num_threads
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

__all__ = [
    "QTensor",
    "__version__",
    "affine_grid",
    "affine_grid_backward",
    "bilinear_sample",
    "bilinear_sample_backward",
    "cuda",
    "cumsum",
    "dequantize",
    "eq",
    "fft",
    "ge",
    "get_isa",
    "get_num_threads",
    "gt",
    "last_method",
    "le",
    "lt",
    "ne",
    "quantize",
    "random",
    "record",
    "set_num_threads",
    "transpose",
    "warp_grid",
    "warp_grid_backward",
]
