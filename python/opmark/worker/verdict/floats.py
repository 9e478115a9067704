"""Facts about float dtypes, bfloat16 included, which NumPy does not count as one."""

from __future__ import annotations

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]


def is_float(dtype: DType) -> bool:
    """Complex dtypes count too."""
    return dtype.kind in "fc" or dtype.name == "bfloat16"


def _limits(dtype: DType) -> Any:
    if dtype.name != "bfloat16":
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)


def real_dtype(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def roundoff(dtype: DType) -> float:
    """The largest relative error of one rounding: 2^-24 for float32."""
    return float(_limits(dtype).eps) / 2


def smallest_normal(dtype: DType) -> float:
    return float(_limits(dtype).smallest_normal)


def largest(dtype: DType) -> float:
    return float(_limits(dtype).max)


def like(dtype: DType, real: DType) -> DType:
    """The dtype of the same kind as `dtype` with the precision of `real`."""
    if dtype.kind == "c":
        return np.dtype(np.complex128 if real == np.float64 else np.complex64)
    return real if is_float(dtype) else dtype


def widened(array: Array) -> Array:
    """A copy, in float64 or complex128 if it holds floats."""
    return array.astype(like(array.dtype, np.dtype(np.float64)))
