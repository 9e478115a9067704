"""Facts about float dtypes, bfloat16 included, which NumPy does not count as one."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..buffers import numpy_dtype

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
# Without ml_dtypes, bfloat16 values travel as uint16. This dtype tells them from integers.
_BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])


@functools.cache
def dtype_named(name: str) -> DType:
    dtype = numpy_dtype(name)
    return dtype if dtype.name == name else _BFLOAT16_BITS


@functools.cache
def is_bfloat16(dtype: DType) -> bool:
    return dtype == _BFLOAT16_BITS or dtype.name == "bfloat16"


def is_float(dtype: DType) -> bool:
    """Complex dtypes count too."""
    return dtype.kind in "fc" or is_bfloat16(dtype)


def real_dtype(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


@functools.cache
def roundoff(dtype: DType) -> float:
    """The largest relative error of one rounding: 2^-24 for float32."""
    return 2.0**-8 if is_bfloat16(dtype) else float(np.finfo(dtype).eps) / 2


def smallest_normal(dtype: DType) -> float:
    return float(np.finfo(FLOAT32 if is_bfloat16(dtype) else dtype).smallest_normal)


def largest(dtype: DType) -> float:
    return (2 - 2.0**-7) * 2.0**127 if is_bfloat16(dtype) else float(np.finfo(dtype).max)


def like(dtype: DType, real: DType) -> DType:
    """The dtype of the same kind as `dtype` with the precision of `real`."""
    if dtype.kind == "c":
        return np.dtype(np.complex128 if real == np.float64 else np.complex64)
    return real if is_float(dtype) else dtype


def numbers(array: Array) -> Array:
    """The same values in a dtype that NumPy can compute with: bfloat16 becomes float32."""
    if not is_bfloat16(array.dtype):
        return array
    return np.asarray(np.left_shift(array.view(np.uint16), 16, dtype=np.uint32)).view(FLOAT32)


def widened(array: Array) -> Array:
    """A row-major copy, in float64 or complex128 if it holds floats."""
    return numbers(array).astype(like(array.dtype, FLOAT64), order="C")


def narrowed(values: Array, dtype: DType) -> Array:
    """A copy, rounded to the dtype."""
    if dtype != _BFLOAT16_BITS:
        return values.astype(dtype)
    bits = np.where(np.isnan(values), np.nan, values).astype(FLOAT32).view(np.uint32)
    to_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.asarray(to_even, np.uint16).view(dtype)


def rounded(values: Array, dtype: DType) -> Array:
    """Rounded to the dtype, and widened again."""
    return widened(narrowed(values, dtype))
