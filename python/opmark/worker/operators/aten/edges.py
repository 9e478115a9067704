"""The variants that only PyTorch's operators have: other arguments, and values at an edge."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Callable

import numpy as np
import torch

from ...protocol import WireParam
from ...verdict.floats import Array
from .. import variants
from ..definition import Params
from .arrays import to_array, to_torch
from .call import Call
from .families import matches, stem
from .inputs import inputs_of
from .schema import Argument

_EXTREMES = r"(a|arg|cum)?(max|min)|aminmax|(adaptive_)?max_pool\dd(_with_indices)?"
_SOFTMAX = r"(safe_|log_)?softmax|logsumexp|cross_entropy_loss"
_ATTENTION = r"scaled_dot_product_(attention|flash_attention_for_cpu)"
_VARIANCES = r"(layer|group|instance|batch)_norm(_legit)?|(var|std)(_mean)?"


def _with_nan(x: torch.Tensor) -> None:
    """In one row, at two places if it has room: the first must win."""
    for column in {x.shape[-1] // 3, x.shape[-1] - 1}:
        x[(*(length // 2 for length in x.shape[:-1]), column)] = math.nan


def _hide_a_row(mask: torch.Tensor) -> None:
    mask[(-1,) * (mask.dim() - 1)] = -math.inf if mask.is_floating_point() else False


# For each edge: the patterns "STEM.ARGUMENT" of the inputs that it changes, and the change.
_EDGES: dict[str, tuple[str, Callable[[torch.Tensor], Any]]] = {
    "nan": (rf"({_EXTREMES}|{_SOFTMAX})\.self | {_ATTENTION}\.query", _with_nan),
    "negative": (rf"({_EXTREMES}|{_SOFTMAX})\.self", lambda x: x.sub_(1000)),
    "offset": (rf"({_VARIANCES})\.(input|self)", lambda x: x.add_(30000)),
    "ties": (rf"({_EXTREMES}|(arg)?sort|topk|kthvalue)\.self", lambda x: x.round_()),
    "masked_row": (rf"{_ATTENTION}\.attn_mask", _hide_a_row),
}
PARAM = WireParam(variants.EDGE, "choice", choices=list(_EDGES), optional=True)

_OTHER_TEXTS = {"none": "tanh", "tanh": "none", "floor": "trunc", "trunc": "floor", "sum": "amax"}
# A change of these would leave the results as they are, or make the inputs invalid.
_FIXED = r"""sparse.*|unsafe|non_blocking|half_to_float|assume_unique|implicit|check_errors
    |hermitian|benchmark|deterministic|cudnn_enabled?|allow_tf32|dropout(_p)?|train(ing)?
    |include_last_offset"""
_CHANGED_INTEGERS = r"dim|diagonal|reduction|correction"


def _changed_by(edge: str, call: Call) -> list[int]:
    """The positions of the inputs. 16 bits cannot hold a large offset and the values too."""
    name, (inputs, _) = stem(call.schema.short_name), inputs_of(call)
    return [
        k
        for k, x in enumerate(inputs)
        if matches(_EDGES[edge][0], f"{name}.{x.name}")
        and (x.dtype.is_floating_point or edge == "masked_row")
        and (x.dtype.itemsize > 2 or edge != "offset")
        and x.size * x.rank
        and all(x.spec.strides)
    ]


def edges(call: Call) -> list[Params]:
    return [{variants.EDGE: edge} for edge in _EDGES if _changed_by(edge, call)]


def at_edge(call: Call, edge: str, inputs: list[Array]) -> list[Array]:
    changed = list(inputs)
    for k in _changed_by(edge, call):
        _EDGES[edge][1](tensor := to_torch(np.copy(inputs[k], order="K")))
        changed[k] = to_array(tensor)
    return changed


def _other_value(argument: Argument, value: Any) -> Any:
    name, kind = argument.name, argument.kind
    if matches(_FIXED, name):
        return value
    if name == "eps":
        return 0.25
    if kind == "text":
        return _OTHER_TEXTS.get(value, value)
    if kind == "tensor" and isinstance(value.get("number"), (int, float)):
        return {"number": variants.other_value(value["number"])}
    if kind == "int" and matches(_CHANGED_INTEGERS, name) and value is not None:
        return {"reduction": {1: 2, 2: 1}.get(value, value)}.get(name, int(value == 0))
    if kind in ("real", "scalar") and isinstance(value, (int, float)):
        return value + 1 if type(value) is int else variants.other_value(value)
    if kind == "real" and name == "scale" and value is None:
        return 0.3
    return not value if kind == "bool" and value is not None else value


def other_arguments(call: Call) -> Iterator[Params]:
    for argument in (each for each in call.schema.arguments if each.is_in_id):
        value = call.params[argument.id_name]
        if (other := _other_value(argument, value)) != value:
            yield {argument.id_name: other}
