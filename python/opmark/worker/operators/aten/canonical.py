"""The canonical form of a case's parameters, so that one call has one id. It needs only PyTorch.

Parameters are as the command sends them: see tool/model/tensor_param.h and schema_value.h.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

from .schema import DTYPES, Argument, Schema

Params = dict[str, Any]
Json = dict[str, Any]

FOR_BACKWARD = "for_backward"  # a parameter: the results that a backward pass reads are required

_FLOATS = DTYPES[DTYPES.index("float16") :]


def tensors_in(schema: Schema, params: Params) -> Iterator[tuple[Argument, Json]]:
    """Those that are present, with lists spelled out."""
    for argument in schema.arguments:
        value = params[argument.id_name] if argument.is_tensor else {}
        yield from ((argument, each) for each in value.get("entries", [value]) if "shape" in each)


def with_tensors(
    schema: Schema, params: Params, change: Callable[[Argument, Json], Json]
) -> Params:
    def changed(argument: Argument, value: Json) -> Json:
        if "entries" in value:
            return {"entries": [changed(argument, each) for each in value["entries"]]}
        return change(argument, value) if "shape" in value else value

    tensors = (each for each in schema.arguments if each.is_tensor)
    return {**params, **{each.id_name: changed(each, params[each.id_name]) for each in tensors}}


def is_updated(schema: Schema, argument: Argument, params: Params) -> bool:
    """The schemas of batch and instance norm do not say that training updates their statistics."""
    if schema.reshapes_self:
        return False
    if schema.short_name == "batch_norm_update_stats":
        return argument.name != "input"
    trains = params.get("training", params.get("train", params.get("use_input_stats")))
    updates_statistics = trains and not any(
        word in schema.short_name for word in ("backward", "functional")
    )
    if argument.name in ("running_mean", "running_var") and trains is not None:
        return bool(updates_statistics)
    return argument.is_written


def is_constant(schema: Schema, argument: Argument, params: Params, tensor: Json) -> bool:
    marked = tensor.get("const", schema.is_weight(argument))
    return bool(marked) and not is_updated(schema, argument, params)


def canonical(schema: Schema, params: Params) -> Params:
    """`dtype` becomes that of the first float tensor, or else of the first tensor. Without tensors
    it stands for the schema's own argument `dtype`."""
    params, default = dict(params), params.get("dtype", "float32")
    given = [tensor.get("dtype") for _, tensor in tensors_in(schema, params)]
    own = next((each for each in schema.arguments if each.name == "dtype"), None)
    if own and all(given) and "dtype" in params and params.get("dtype_") in (None, own.default):
        params["dtype_"] = default
    params.pop("dtype", None)
    dtypes = [each or default for each in given]
    if dtypes:
        params["dtype"] = next((each for each in dtypes if each in _FLOATS), dtypes[0])
    elif own and params.get("dtype_"):
        params["dtype"], params["dtype_"] = params["dtype_"], own.default

    def shortest(argument: Argument, tensor: Json) -> Json:
        result = {name: value for name, value in tensor.items() if name not in ("dtype", "const")}
        if tensor.get("dtype", default) != params["dtype"]:
            result["dtype"] = tensor.get("dtype", default)
        constant = is_constant(schema, argument, params, tensor)
        if constant != is_constant(schema, argument, params, {}):
            result["const"] = constant
        return result

    return with_tensors(schema, params, shortest)
