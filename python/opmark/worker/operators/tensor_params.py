"""The tensors that a case's id describes. tool/model/tensor_param.h gives their JSON form."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from ..buffers import numpy_dtype
from ..protocol import Json, WireTensor
from ..verdict import floats
from ..verdict.floats import Array, DType
from . import tensors
from .definition import Params

_USUAL_INTEGERS = (0, 100)


def given_in(params: Params) -> Params:
    return {name: value for name, value in params.items() if isinstance(value, dict)}


def is_bounded(value: Json) -> bool:
    """Whether the id says which values a tensor, or one in a list, may hold."""
    return any("range" in each or "values" in each for each in value.get("entries", [value]))


def _integers(value: Json, dtype: DType, rng: np.random.Generator) -> Array:
    shape, limits = value["shape"], np.iinfo(dtype)
    low, high = map(math.ceil, value.get("range", _USUAL_INTEGERS))
    if not limits.min <= low < high <= limits.max + 1:
        raise ValueError(f"{dtype} cannot hold the whole numbers from {low} to below {high}")
    if value.get("values") != "distinct":
        return np.asarray(rng.integers(low, high, shape, dtype))
    if math.prod(shape) > high - low:
        raise ValueError(f"there are no {math.prod(shape)} distinct values in {low}..{high}")
    return np.asarray(low + rng.choice(high - low, shape, replace=False))


def _reals(value: Json, rng: np.random.Generator) -> Array:
    shape = value["shape"]
    if value.get("values") == "distinct":
        raise ValueError("only integers can be :distinct")
    if "range" not in value:
        return np.asarray(rng.standard_normal(shape))
    low, high = value["range"]
    return np.asarray(rng.uniform(low, high, shape))


def _values(value: Json, dtype: DType, rng: np.random.Generator) -> Array:
    if dtype.kind == "b" or value.get("values") == "mask":
        values = np.asarray(rng.random(value["shape"]) < 0.5)
    elif dtype.kind == "c":
        values = np.asarray(_reals(value, rng) + 1j * _reals(value, rng))
    else:
        values = _reals(value, rng) if floats.is_float(dtype) else _integers(value, dtype, rng)
    is_sorted = value.get("values") == "sorted" and value["shape"]
    return np.asarray(np.sort(values) if is_sorted else values).astype(dtype)


def _made(params: Params, make: Callable[[WireTensor, Json], Array]) -> tensors.Arguments:
    def one(name: str, value: Json) -> Any:
        if "entries" in value:
            return [one(name, entry) for entry in value["entries"]]
        if not value:
            return None
        dtype, shape = str(value.get("dtype", params.get("dtype", "float32"))), value["shape"]
        if numpy_dtype(dtype).name != dtype:
            raise ValueError(f"{dtype} needs `pip install ml_dtypes`")
        spec = WireTensor(name, dtype, shape, value.get("strides", tensors.dense_strides(shape)))
        try:
            return make(spec, value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    return {name: one(name, value) for name, value in given_in(params).items()}


def draw(params: Params, rng: np.random.Generator) -> tensors.Arguments:
    def make(spec: WireTensor, value: Json) -> Array:
        return tensors.laid_out(spec, _values(value, numpy_dtype(spec.dtype), rng))

    return _made(params, make)


def placeholders(params: Params) -> tensors.Arguments:
    """Zeros with the same dtypes, shapes and strides."""
    return _made(params, lambda spec, _: tensors.zeros(spec))
