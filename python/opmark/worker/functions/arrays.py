"""NumPy's arrays and PyTorch's tensors, handled alike."""

from __future__ import annotations

import sys
import zlib
from typing import Any

import numpy as np

from ..verdict import floats
from ..verdict.floats import Array, DType

_DTYPES = {
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
}
_MOST_AXES = 32  # OM_MAX_RANK
_LONGEST_NAME = 63  # bytes


def is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def tensor_name(name: str) -> str:
    """A name that is too long for a case keeps its end, after a checksum of the whole."""
    encoded = name.encode(errors="replace")
    if len(encoded) <= _LONGEST_NAME:
        return encoded.decode()
    return f"{zlib.crc32(encoded):08x}...{encoded[-50:].decode(errors='ignore')}"


def dtype_name(dtype: DType) -> str:
    return "bfloat16" if floats.is_bfloat16(dtype) else dtype.name


def has_ordinary_dtype(array: Array) -> bool:
    return dtype_name(array.dtype) in _DTYPES and array.dtype.isnative


def fits_a_case(value: Any) -> bool:
    """Any other argument, such as a sparse tensor or an array of strings, is passed as it is."""
    if not is_tensor(value):
        return type(value) is np.ndarray and has_ordinary_dtype(value) and value.ndim <= _MOST_AXES
    from ..programs.plain import has_plain_form

    return has_plain_form(value) and not (value.is_quantized or value.is_meta)


def as_array(value: Any) -> Array:
    """Shares the memory of an array, or of a plain tensor on the CPU."""
    if not is_tensor(value):
        return np.asarray(value)
    from ..operators.aten.arrays import to_array

    return to_array(value)
