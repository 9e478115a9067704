"""The variants that only PyTorch's operators have: other arguments, and values at an edge."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, Callable, NamedTuple

import numpy as np
import torch

from ...protocol import WireParam
from ...verdict.floats import Array
from .. import variants
from ..definition import Params
from .arrays import to_array, to_torch
from .call import Call
from .families import matches, stem
from .inputs import Input, inputs_of
from .schema import Argument

_EXTREMES = r"(a|arg|cum)?(max|min)|aminmax|(adaptive_)?max_pool\dd(_with_indices)?"
_SOFTMAX = r"(safe_|log_)?softmax|logsumexp|cross_entropy_loss"
_ATTENTION = r"scaled_dot_product_(attention|flash_attention_for_cpu)"
_VARIANCES = r"(layer|group|instance|batch)_norm(_legit)?|(var|std)(_mean)?"
_SUMS = rf"sum|mean|(vector_|(fused_)?rms_)?norm|{_VARIANCES}"
_STEPS = r"round|threshold|(threshold|hardtanh|leaky_relu)_backward"
_BY_SIGN = rf"""({_EXTREMES}|abs|relu|clamp(_min)?|div|floor_divide|remainder|fmod|.*(r|right_)shift
    |(arg)?sort|topk)\.self | index(_put(_impl)?)?\.indices | (take|put)\.index"""
_OUTLIER = 100  # beyond the usual values of floats and of integers


def _is_real(x: Input) -> bool:
    return bool(x.dtype.is_floating_point)


def _is_wide(x: Input) -> bool:
    """16 bits cannot hold a large offset and the values too."""
    return _is_real(x) and x.dtype.itemsize > 2


def _is_signed(x: Input) -> bool:
    return x.dtype.is_signed and not x.dtype.is_complex


def _with_nan(x: torch.Tensor) -> None:
    """In one row, at two places if it has room: the first must win."""
    for column in {x.shape[-1] // 3, x.shape[-1] - 1}:
        x[(*(length // 2 for length in x.shape[:-1]), column)] = math.nan


def _hide_a_row(mask: torch.Tensor) -> None:
    mask[(-1,) * (mask.dim() - 1)] = -math.inf if mask.is_floating_point() else False


def _ending_in(x: torch.Tensor, value: float) -> None:
    """That element is the last along every axis."""
    x[(-1,) * x.dim()] = value


def _with_infinities(x: torch.Tensor) -> None:
    x[(0,) * x.dim()] = -math.inf
    _ending_in(x, math.inf)


class _Change(NamedTuple):
    edge: str
    inputs: str  # a pattern of "STEM.ARGUMENT"
    apply: Callable[[torch.Tensor], Any]
    suits: Callable[[Input], bool] = _is_real
    needs_zero: str = ""  # an argument, without whose being 0 the change tells nothing


_CHANGES = [
    _Change("nan", rf"({_EXTREMES}|{_SOFTMAX})\.self | {_ATTENTION}\.query", _with_nan),
    _Change("nan", r"(max|min)imum\.self", _with_nan),
    _Change("nan", r"b?add(b?mm|mv)\.self", _with_nan, needs_zero="beta"),
    _Change("negative", rf"({_EXTREMES}|{_SOFTMAX})\.self", lambda x: x.sub_(1000)),
    # -1 - i is a valid index wherever i is.
    _Change(
        "negative", _BY_SIGN, torch.Tensor.bitwise_not_, lambda x: _is_signed(x) and not x.is_float
    ),
    _Change("offset", rf"({_VARIANCES})\.(input|self)", lambda x: x.add_(30000), _is_wide),
    _Change("ties", rf"({_EXTREMES}|(arg)?sort|topk|kthvalue)\.self", lambda x: x.round_()),
    _Change("halves", rf"({_STEPS})\.self", lambda x: x.mul_(2).round_().div_(2)),
    _Change("infinite", r"(clamp(_min|_max)?|clip|hardtanh)\.self", _with_infinities),
    _Change("infinite", r"(where|masked_fill)\.self", lambda x: x.fill_(math.inf)),
    _Change(
        "last_high",
        rf"({_EXTREMES}|topk|{_SOFTMAX}|{_SUMS})\.(input|self)",
        lambda x: _ending_in(x, _OUTLIER),
        _is_signed,
    ),
    _Change("last_high", r"any\.self", lambda x: _ending_in(x.zero_(), 1), lambda _: True),
    _Change(
        "last_low",
        r"((a|arg|cum)?min|aminmax|topk)\.self",
        lambda x: _ending_in(x, -_OUTLIER),
        _is_signed,
    ),
    _Change("last_low", r"all\.self", lambda x: _ending_in(x.fill_(1), 0), lambda _: True),
    _Change("masked_row", rf"{_ATTENTION}\.attn_mask", _hide_a_row, lambda _: True),
]
_EDGES = list(dict.fromkeys(change.edge for change in _CHANGES))
PARAM = WireParam(variants.EDGE, "choice", choices=_EDGES, optional=True)

_OTHER_TEXTS = {"none": "tanh", "tanh": "none", "floor": "trunc", "trunc": "floor", "sum": "amax"}
# A change of these would leave the results as they are, or make the inputs invalid.
_FIXED = r"""sparse.*|unsafe|non_blocking|half_to_float|assume_unique|implicit|check_errors
    |hermitian|benchmark|deterministic|cudnn_enabled?|allow_tf32|dropout(_p)?|train(ing)?
    |include_last_offset"""
_CHANGED_INTEGERS = r"dim|diagonal|reduction|correction|padding_idx|ignore_index"
_FOR_NONE = {"scale": 0.3, "correction": 0, "divisor_override": 3}
_ENLARGED = {"eps": 0.25, "lr": 0.5}  # their usual effect can be less than one rounding
_HUGE = 1e4  # from here on a number stands for "no limit" or "masked", and so would its double


def _is_restricted(x: Input) -> bool:
    """By the id. A mask that has no range can hold any rows."""
    return "range" in x.facts or x.facts.get("values") in ("sorted", "distinct")


def _changes_of(edge: str, call: Call) -> list[tuple[int, _Change]]:
    """With the positions of the inputs."""
    name, (inputs, _) = stem(call.schema.short_name), inputs_of(call)
    return [
        (k, change)
        for k, x in enumerate(inputs)
        if x.size * x.rank and all(x.spec.strides) and not _is_restricted(x)
        for change in _CHANGES
        if change.edge == edge and matches(change.inputs, f"{name}.{x.name}") and change.suits(x)
        if not call.params.get(change.needs_zero)
    ]


def edges(call: Call) -> list[Params]:
    return [{variants.EDGE: edge} for edge in _EDGES if _changes_of(edge, call)]


def at_edge(call: Call, edge: str, inputs: list[Array]) -> list[Array]:
    changed = list(inputs)
    for k, change in _changes_of(edge, call):
        change.apply(tensor := to_torch(np.copy(inputs[k], order="K")))
        changed[k] = to_array(tensor)
    return changed


def _other_list(name: str, values: Sequence[int]) -> Sequence[int]:
    if name in ("stride", "dilation"):
        return tuple(each + 1 for each in values)
    if name == "padding" or (name == "dim" and len(values) == 1):
        return tuple(int(each == 0) for each in values)
    return values


def _other_value(argument: Argument, value: Any) -> Any:
    name, kind = argument.name, argument.kind
    if matches(_FIXED, name):
        return value
    if name in _ENLARGED and kind != "tensor":
        return _ENLARGED[name]
    if value is None:
        return _FOR_NONE.get(name)
    if kind == "text":
        return _OTHER_TEXTS.get(value, value)
    if kind == "ints" and value:
        return _other_list(name, value)
    if kind == "tensor" and isinstance(value.get("number"), (int, float)):
        return {"number": variants.other_value(value["number"])}
    if kind == "int" and matches(_CHANGED_INTEGERS, name):
        return {"reduction": {1: 2, 2: 1}.get(value, value)}.get(name, int(value == 0))
    if kind in ("real", "scalar") and value in ("inf", "-inf"):
        return math.copysign(1.5, float(value))
    if kind in ("real", "scalar") and isinstance(value, (int, float)):
        if type(value) is float and abs(value) >= _HUGE:
            return math.copysign(1.5, value)
        return value + 1 if type(value) is int else variants.other_value(value)
    return not value if kind == "bool" else value


def other_arguments(call: Call) -> Iterator[Params]:
    for argument in (each for each in call.schema.arguments if each.is_in_id):
        value = call.params[argument.id_name]
        if (other := _other_value(argument, value)) != value:
            yield {argument.id_name: other}
