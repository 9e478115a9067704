"""The quantized operators: their parameters, and formulas for frameworks that lack them."""

from __future__ import annotations

import operator
from typing import Any, Callable, NamedTuple

import numpy as np

from ..hosted import Case
from ._types import Function

COMPARISONS = ("eq", "ne", "lt", "gt", "le", "ge")
QUANTIZED = (*COMPARISONS, "quantize", "dequantize")


def quantization(case: Case, index: int = 0) -> tuple[float, int]:
    """The scale and the zero point of a quantized operand."""
    prefix = "other_" if index else ""
    return case.params[prefix + "scale"], case.params[prefix + "zero_point"]


class Primitives(NamedTuple):
    """What the formulas need beyond Python's operators."""

    cast: Callable[[Any, str], Any]
    round: Callable[[Any], Any]  # ties to even
    clip: Callable[[Any, float, float], Any]


def _single(value: float) -> float:
    return float(np.float32(value))


def decoder(use: Primitives, case: Case, index: int = 0) -> Function:
    scale, zero_point = quantization(case, index)
    scale, is_wide = _single(scale), case.inputs[index].itemsize > 1

    def decode(codes: Any) -> Any:
        if zero_point and is_wide:  # float32 does not hold every code
            steps = use.cast(use.cast(codes, "float64") - zero_point, "float32")
        else:
            steps = use.cast(codes, "float32")
            steps = steps - zero_point if zero_point else steps
        return steps if scale == 1 else steps * scale

    return decode


def _encoder(use: Primitives, case: Case) -> Function:
    (scale, zero_point), dtype = quantization(case, 0), case.outputs[0].dtype
    scale, name, is_wide = _single(scale), dtype.name, dtype.itemsize > 1
    low, high = float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)

    def encode(values: Any) -> Any:
        steps = use.round(values if scale == 1 else values / scale)
        steps = use.cast(steps, "float64") if is_wide else steps
        return use.cast(use.clip(steps + zero_point if zero_point else steps, low, high), name)

    return encode


def compares_codes(case: Case) -> bool:
    """Whether the case is a comparison whose codes are in the same order as their values."""
    dtypes = [codes.dtype.name for codes in case.inputs]
    return dtypes in (["uint8"] * 2, ["int8"] * 2) and quantization(case, 0) == quantization(
        case, 1
    )


def _comparison(use: Primitives, case: Case) -> Function:
    compare: Function = getattr(operator, case.op)
    left = decoder(use, case)
    if len(case.inputs) == 1:
        scalar = _single(case.params["scalar"])
        return lambda a: compare(left(a), scalar)
    if compares_codes(case):
        return compare
    right = decoder(use, case, 1)
    return lambda a, b: compare(left(a), right(b))


def formula(use: Primitives, case: Case) -> Function:
    """The case's operator, as a function of its inputs."""
    if case.op in COMPARISONS:
        return _comparison(use, case)
    return _encoder(use, case) if case.op == "quantize" else decoder(use, case)
