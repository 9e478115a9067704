"""NumPy has no quantized type. These expressions leave out each step that a case can spare."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Callable

import numpy as np

from ...hosted import Case, Kernel
from .._declare import implements
from .._quantized import COMPARISONS, quantization
from .._types import Array

_FUNCTIONS = (np.equal, np.not_equal, np.less, np.greater, np.less_equal, np.greater_equal)


def _values(codes: Array, scale: float, zero_point: int, out: Array | None = None) -> Any:
    if zero_point:
        codes = np.subtract(codes, zero_point, dtype=np.int16 if codes.itemsize == 1 else np.int64)
    return np.multiply(codes, scale, out, dtype=np.float32, casting="unsafe")


def _operand(case: Case, index: int) -> Callable[[], Any]:
    if index == len(case.inputs):
        return partial(np.float32, case.params["scalar"])
    codes, coding = case.inputs[index], quantization(case, index)
    return (lambda: codes) if coding == (1, 0) else partial(_values, codes, *coding)


@implements(*COMPARISONS)
def compare(case: Case) -> Kernel:
    function: Any = _FUNCTIONS[COMPARISONS.index(case.op)]
    out, inputs = case.given(), case.inputs
    alike = len(inputs) == 2 and quantization(case, 0) == quantization(case, 1)
    if alike and all(codes.itemsize == 1 for codes in inputs):
        return Kernel(partial(function, *inputs, out=out, order="C"))
    scalar = case.params["scalar"] if len(inputs) == 1 else math.nan
    limits = np.iinfo(inputs[0].dtype)
    is_code = scalar.is_integer() and max(limits.min, 1 - 2**24) <= scalar <= min(
        limits.max, 2**24 - 1
    )
    if is_code and quantization(case, 0) == (1, 0):
        return Kernel(
            partial(function, inputs[0], inputs[0].dtype.type(scalar), out=out, order="C")
        )
    in_float32 = partial(function, out=out, order="C", signature="ff->?", casting="unsafe")
    a, b = _operand(case, 0), _operand(case, 1)
    if all(quantization(case, k) == (1, 0) for k in range(len(inputs))):
        return Kernel(partial(in_float32, a(), b()))
    return Kernel(lambda: in_float32(a(), b()))


@implements("quantize")
def quantize(case: Case) -> Kernel:
    x, given, (scale, zero_point) = case.inputs[0], case.outputs[0], quantization(case, 0)
    limits = np.iinfo(given.dtype)

    def call() -> object:
        steps = np.asarray(x / np.float32(scale))
        np.rint(steps, out=steps)
        if given.itemsize > 1:  # float32 does not hold every code
            steps = steps.astype(np.float64)
        steps += zero_point
        out = case.output()
        return np.clip(steps, limits.min, limits.max, out=out, casting="unsafe")

    return Kernel(call)


@implements("dequantize")
def dequantize(case: Case) -> Kernel:
    call = partial(_values, case.inputs[0], *quantization(case, 0))
    return Kernel(lambda: call(case.output()))
