"""Elementwise operators and activations, each also in place if ATen has that form."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...hosted import UnsupportedError
from .._graph.operations import GELU_CUBIC, GELU_SLOPE, Operations
from .._graph.values import Operand, Value, cast, each, literal, unbroadcast, where, wide_dtype
from .._types import Function
from .table import LOWERINGS, Call


def _unary(name: str) -> Function:
    return lambda o, x: o.each(name, cast(x, np.uint8) if x.dtype == bool else x)


def _rounding(name: str) -> Function:
    return lambda o, x: x if x.is_integral else o.each(name, x)


def _binary(name: str, on_bools: str | None = None) -> Function:
    def apply(o: Operations, x: Operand, other: Operand) -> Value:
        is_bool = isinstance(x, Value) and x.dtype == bool
        return o.each(on_bools if is_bool and on_bools else name, x, other)

    return apply


def _logical(name: str) -> Function:
    return lambda o, x, other: o.each(name, cast(x, bool), cast(other, bool))


def _times(x: Any, factor: float) -> Any:
    return x if factor == 1 else x * factor


def _divide(o: Operations, x: Operand, other: Operand, rounding_mode: str | None = None) -> Value:
    if rounding_mode == "trunc":
        if any(isinstance(term, Value) and term.is_integral for term in (x, other)):
            raise UnsupportedError("it has no division of integers that rounds towards zero")
        quotient = o.each("divide", x, other)
        return o.each("floor", abs(quotient)) * o.each("sign", quotient)
    return o.each("floor_divide" if rounding_mode else "divide", x, other)


def _power(o: Operations, x: Any, exponent: Operand) -> Value:
    """As in PyTorch, the usual exponents do not go through the general function."""
    names = {2: "square", 0.5: "sqrt", -0.5: "rsqrt", -1: "reciprocal"}
    if isinstance(exponent, Value) or exponent not in (*names, 3):
        return o.each("power", x, exponent)
    return o.each("square", x) * x if exponent == 3 else o.each(names[exponent], x)


def _clamp(o: Operations, x: Value, min: Any = None, max: Any = None) -> Value:
    if min is None or max is None:
        return o.each("maximum", x, min) if max is None else o.each("minimum", x, max)
    if isinstance(min, Value) or isinstance(max, Value):
        return o.each("minimum", o.each("maximum", x, min), max)
    return o.each("clip", x, min, max)


def _gelu_backward(o: Operations, grad_output: Value, x: Value, approximate: str) -> Value:
    if approximate == "tanh":
        cubic = x * x * (GELU_SLOPE * GELU_CUBIC)
        t = o.each("tanh", (cubic + GELU_SLOPE) * x)
        return ((1 - t * t) * (cubic * 3 + GELU_SLOPE) * x + t + 1) * 0.5 * grad_output
    density = o.each("exp", x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    return ((o.each("erf", x * math.sqrt(0.5)) + 1) * 0.5 + density * x) * grad_output


def _silu_backward(o: Operations, grad_output: Value, x: Value) -> Value:
    s = o.each("sigmoid", x)
    return ((1 - s) * x + 1) * s * grad_output


def _between(x: Value, low: float, high: float) -> Value:
    return each("logical_and", x > low, x < high)


_SAME_NAME = "abs sign square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tanh erf"

# Functions of the framework's operations, and of the arguments in the dtype of the arithmetic.
_TABLE: dict[str, Function] = {
    **{name: _unary(name) for name in (*_SAME_NAME.split(), "relu", "sigmoid", "silu")},
    "neg": _unary("negative"),
    "floor": _rounding("floor"),
    "ceil": _rounding("ceil"),
    "round": _rounding("rint"),
    "add": lambda o, x, other, alpha: _binary("add", "logical_or")(o, x, _times(other, alpha)),
    "sub": lambda o, x, other, alpha: x - _times(other, alpha),
    "mul": _binary("multiply", "logical_and"),
    "div": _divide,
    "floor_divide": _binary("floor_divide"),
    "remainder": _binary("remainder"),
    "pow": _power,
    "addcmul": lambda o, x, tensor1, tensor2, value: _times(tensor1, value) * tensor2 + x,
    "addcdiv": lambda o, x, tensor1, tensor2, value: _times(tensor1, value) / tensor2 + x,
    "lerp": lambda o, x, end, weight: (end - x) * weight + x,
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": _clamp,
    "masked_fill": lambda o, x, mask, value: where(mask, value, x),
    "eq": _binary("equal"),
    "ne": _binary("not_equal"),
    "lt": _binary("less"),
    "le": _binary("less_equal"),
    "gt": _binary("greater"),
    "ge": _binary("greater_equal"),
    "logical_and": _logical("logical_and"),
    "logical_or": _logical("logical_or"),
    "logical_xor": _logical("logical_xor"),
    "logical_not": lambda o, x: o.each("logical_not", cast(x, bool)),
    "bitwise_and": _binary("bitwise_and", "logical_and"),
    "bitwise_or": _binary("bitwise_or", "logical_or"),
    "bitwise_xor": _binary("bitwise_xor", "logical_xor"),
    "bitwise_not": lambda o, x: o.each("logical_not" if x.dtype == bool else "invert", x),
    "gelu": lambda o, x, approximate: o.each("gelu_tanh" if approximate == "tanh" else "gelu", x),
    "relu6": lambda o, x: o.each("clip", x, 0, 6),
    "hardtanh": lambda o, x, min_val, max_val: o.each("clip", x, min_val, max_val),
    "hardsigmoid": _unary("hard_sigmoid"),
    "hardswish": lambda o, x: x * o.each("hard_sigmoid", x),
    "leaky_relu": lambda o, x, negative_slope: o.leaky_relu(x, negative_slope),
    "threshold": lambda o, x, threshold, value: where(x <= threshold, value, x),
    "elu": lambda o, x, alpha, scale, input_scale: _times(o.elu(x, alpha, input_scale), scale),
    "mish": lambda o, x: o.each("tanh", o.each("softplus", x)) * x,
}

# The same, for operators that have no form in place.
_NEVER_IN_PLACE: dict[str, Function] = {
    "rsub": lambda o, x, other, alpha: other - _times(x, alpha),
    "maximum": _binary("maximum", "logical_or"),
    "minimum": _binary("minimum", "logical_and"),
    "where": lambda o, condition, x, other: where(condition, x, other),
    "isnan": _unary("isnan"),
    "isinf": _unary("isinf"),
    "softplus": lambda o, x, beta, threshold: where(
        _times(x, beta) > threshold, x, _times(o.each("softplus", _times(x, beta)), 1 / beta)
    ),
    "gelu_backward": _gelu_backward,
    "silu_backward": _silu_backward,
    "sigmoid_backward": lambda o, grad_output, output: (1 - output) * output * grad_output,
    "tanh_backward": lambda o, grad_output, output: (1 - output * output) * grad_output,
    "threshold_backward": lambda o, grad_output, x, threshold: o.gated(grad_output, x > threshold),
    "hardtanh_backward": lambda o, grad_output, x, min_val, max_val: o.gated(
        grad_output, _between(x, min_val, max_val)
    ),
    "hardsigmoid_backward": lambda o, grad_output, x: o.gated(grad_output / 6, _between(x, -3, 3)),
    "hardswish_backward": lambda o, grad_output, x: (
        where(_between(x, -3, 3), x / 3 + 0.5, cast(x > 0, x.dtype)) * grad_output
    ),
    "leaky_relu_backward": lambda o, grad_output, x, negative_slope, self_is_result: where(
        x > 0, grad_output, grad_output * negative_slope
    ),
    "native_dropout_backward": lambda o, grad_output, mask, scale: o.gated(
        grad_output * scale, cast(mask, bool)
    ),
}

_MASKS = ("condition", "mask")
_KINDS = {"b": 0, "u": 1, "i": 1}  # any other is a float


def _promoted(operands: Iterable[Any]) -> np.dtype[Any]:
    """PyTorch's common dtype. Among operands of the highest kind, tensors with axes decide."""
    typed = [
        (x.dtype, 1 + bool(x.ndim))
        if isinstance(x, Value)
        else (np.dtype(np.float32 if isinstance(x, float) else type(x)), 0)
        for x in operands
    ]
    ranked = [((_KINDS.get(dtype.kind, 2), weight), dtype) for dtype, weight in typed]
    highest = max(rank for rank, _ in ranked)
    dtypes = {dtype for rank, dtype in ranked if rank == highest}
    return np.result_type(*map(wide_dtype, dtypes)) if len(dtypes) > 1 else dtypes.pop()


def _in_16_bits(value: Value) -> bool:
    """Whether one exact or correctly rounded step makes it from widened tensors alone."""
    step = value.operands[0] if value.op == "transpose" else value
    exact = ("add", "subtract", "multiply", "divide", "negative", "abs", "maximum", "minimum")
    return step.op in exact and all(x.op == "cast" for x in step.operands)


def _lower(function: Function, call: Call, **arguments: Any) -> Value:
    tensors = {k: x for k, x in arguments.items() if isinstance(x, Value) and k not in _MASKS}
    numbers = [arguments[k] for k in ("x", "other") if isinstance(arguments.get(k), (int, float))]
    # A result of bools says nothing about the operands, and an updated tensor keeps its own dtype.
    common = _promoted([*tensors.values(), *numbers])
    if call.dtype != bool:
        dtype = _promoted([literal([0], own) for own in (common, call.dtype)])
    else:
        dtype = common
        if isinstance(arguments.get("other"), float):  # PyTorch rounds it, then compares
            arguments["other"] = float(literal(arguments["other"], dtype).options["array"])

    def computed_in(dtype: np.dtype[Any]) -> Value:
        typed = {name: cast(x, dtype) for name, x in tensors.items()}
        if not typed:  # where, with two numbers
            typed["x"] = literal(arguments["x"], dtype)
        value: Value = function(call.ops, **{**arguments, **typed})
        return value

    value = computed_in(wide_dtype(dtype))
    is_narrow = call.ops.HAS_16_BIT_ARITHMETIC and _in_16_bits(unbroadcast(value))
    return computed_in(dtype) if is_narrow and common == dtype else value


def _lowering(function: Function) -> Function:
    return functools.wraps(function)(functools.partial(_lower, function))


LOWERINGS.update({name: _lowering(each) for name, each in (_TABLE | _NEVER_IN_PLACE).items()})
LOWERINGS.update({name + "_": LOWERINGS[name] for name in _TABLE})
