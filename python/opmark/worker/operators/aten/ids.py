"""Writes the id of a call of a PyTorch operator. It needs only PyTorch."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Callable

import torch

from ...aten_torch import OpOverload, dtype_name
from .canonical import FOR_BACKWARD, Json, Params, canonical
from .schema import CHOICES, DTYPES, Argument, Schema, json_value, schema_of


@dataclass
class Facts:
    """What is known about a tensor beyond its dtype, shape and strides."""

    range: tuple[float, float] | None = None  # from the first to below the second
    values: str | None = None  # "sorted", "distinct" or "mask"
    constant: bool | None = None  # None leaves it to the argument's name
    cold: bool = False


FactsOf = Callable[[str, torch.Tensor], "Facts | None"]  # takes the argument's name and one tensor


def _tensor(name: str, tensor: Any, facts_of: FactsOf | None) -> Json:
    if tensor is None:
        return {}
    if not isinstance(tensor, torch.Tensor):
        return {"number": json_value(tensor)}
    dtype = dtype_name(tensor.dtype)
    if tensor.layout != torch.strided or tensor.is_nested:
        raise ValueError(f"{name} is sparse, nested or of another layout that no id holds")
    if dtype not in DTYPES:
        raise ValueError(f"{name} has the dtype {dtype}, which no id holds")
    facts = (facts_of and facts_of(name, tensor)) or Facts()
    parts = {
        "dtype": dtype,
        "shape": list(tensor.shape),
        "strides": None if tensor.is_contiguous() else list(tensor.stride()),
        "values": facts.values,
        "range": facts.range,
        "const": facts.constant,
        "cold": facts.cold or None,
    }
    return {part: value for part, value in parts.items() if value is not None}


def _value(argument: Argument, value: Any) -> Any:
    if value is None:
        return None
    if argument.kind in CHOICES:
        name = str(value).removeprefix("torch.")
        if name not in CHOICES[argument.kind]:
            raise ValueError(f"{argument.name} is {name}, which no id holds")
        return name
    convert = {"bool": bool, "int": int, "real": float}.get(argument.kind.removesuffix("s"))
    is_list = argument.kind.endswith("s")
    entries = list(value) if isinstance(value, (list, tuple)) else [value]
    if any(isinstance(each, torch.Tensor) for each in entries):
        raise ValueError(f"{argument.name} is a tensor, but the schema has a number")
    entries = list(map(convert, entries)) if convert else entries
    if is_list and len(entries) == 1:
        entries *= max(argument.length, 1)
    return json_value(entries if is_list else entries[0])


def _params(schema: Schema, given: Mapping[str, Any], facts_of: FactsOf | None) -> Params:
    params: Params = {}
    seen: dict[int, str] = {}  # the names of the single tensors, by their identity
    for argument in (each for each in schema.arguments if each.is_in_id):
        name, value = argument.name, given.get(argument.name)
        if name not in given and not argument.has_default:
            raise ValueError(f"{schema.name} needs the argument {name}")
        if name not in given:
            params[argument.id_name] = argument.default
        elif not argument.is_tensor:
            params[argument.id_name] = _value(argument, value)
        elif isinstance(value, (list, tuple)):
            params[argument.id_name] = {"entries": [_tensor(name, x, facts_of) for x in value]}
        elif isinstance(value, torch.Tensor) and id(value) in seen and not argument.is_written:
            params[argument.id_name] = {"same": seen[id(value)]}
        else:
            params[argument.id_name] = _tensor(name, value, facts_of)
            seen[id(value)] = name
    return params


def _tensor_text(tensor: Json) -> str:
    if "entries" in tensor:
        return "+".join(map(_tensor_text, tensor["entries"])) or "empty"
    if "number" in tensor:
        return "number:" + value_text(tensor["number"])
    if "shape" not in tensor:
        return "same:" + tensor["same"] if tensor else "none"
    layout = "x".join(map(str, tensor["shape"])) or "scalar"
    parts = [
        tensor.get("dtype"),
        f"{layout}@{value_text(tensor['strides'])}" if "strides" in tensor else layout,
        tensor.get("values"),
        "..".join(str(bound).removesuffix(".0") for bound in tensor.get("range", ())),
        ("const" if tensor["const"] else "variable") if "const" in tensor else None,
        "cold" if "cold" in tensor else None,
    ]
    return ":".join(filter(None, parts))


def value_text(value: Any) -> str:
    """Of any parameter but a text."""
    if isinstance(value, dict):
        return _tensor_text(value)
    if isinstance(value, (list, tuple)):
        return ",".join(map(value_text, value)) or "empty"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def argument_text(argument: Argument, value: Any) -> str:
    if argument.kind != "text" or value is None:
        return value_text(value)
    looks_absent = argument.nullable and value.lower() in ("none", "null")
    unsafe = r"^.|[^\w.,-]" if looks_absent else r"[^\w.,-]"
    return re.sub(unsafe.encode(), lambda byte: b"%%%02X" % ord(byte[0]), value.encode()).decode()


def id_of(schema: Schema, params: Params) -> str:
    parts = [schema.name, *([f"dtype={params['dtype']}"] if "dtype" in params else [])]
    for argument in (each for each in schema.arguments if each.is_in_id):
        text = argument_text(argument, params[argument.id_name])
        if not argument.has_default or text != argument_text(argument, argument.default):
            parts.append(f"{argument.id_name}={text}")
    return "/".join(parts + [f"{FOR_BACKWARD}=true"] * bool(params.get(FOR_BACKWARD)))


def case_id(
    op: OpOverload,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    facts_of: FactsOf | None = None,
    *,
    for_backward: bool = False,
) -> str:
    """Tensors may be on any device, `meta` too, and their values are not read. `for_backward` says
    that a backward pass follows. It raises ValueError for a call that no id can hold."""
    schema = schema_of(op)
    if schema.refusal:
        raise ValueError(schema.refusal)
    given = {**dict(zip((each.name for each in schema.arguments), args)), **(kwargs or {})}
    params = canonical(schema, _params(schema, given, facts_of))
    return id_of(schema, {**params, FOR_BACKWARD: for_backward and bool(schema.saved_results)})
