"""An overload's schema, in the terms of a case's parameters. It needs only PyTorch."""

from __future__ import annotations

import functools
import math
import re
from dataclasses import dataclass
from typing import Any

import torch

from ...aten_torch import OpOverload

DTYPES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
CHOICES = {
    "dtype": DTYPES,
    "layout": ("strided",),
    "memory_format": ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d"),
}
# The numbers by which schemas give their defaults.
_BY_NUMBER = {
    "dtype": ("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"),
    "layout": CHOICES["layout"],
    "memory_format": CHOICES["memory_format"],
}
_KINDS = {
    "Tensor": "tensor",
    "List[Tensor]": "tensors",
    "List[Optional[Tensor]]": "tensors",
    "bool": "bool",
    "List[bool]": "bools",
    "int": "int",
    "List[int]": "ints",
    "float": "real",
    "List[float]": "reals",
    "number": "scalar",
    "complex": "scalar",
    "List[number]": "scalars",
    "str": "text",
    "ScalarType": "dtype",
    "Layout": "layout",
    "MemoryFormat": "memory_format",
    "Device": "device",
}
_RESULT_TYPES = ("Tensor", "List[Tensor]", "int", "bool", "float", "number")
_WEIGHTS = ("weight", "bias", "running_mean", "running_var")

# The positions of the results that only a backward pass reads.
_SAVED_RESULTS = {
    r"_?native_(layer|group|batch)_norm(_legit.*)?(?<!functional)|_fused_rms_norm": range(1, 3),
    r"_batch_norm_(no_update|with_update|impl_index)": range(1, 5),
    r"_scaled_dot_product_.*attention(_for_cpu)?": range(1, 9),
    r"max_pool\dd_with_indices|adaptive_max_pool\dd": range(1, 2),
    r"nll_loss(2d)?_forward|log_sigmoid_forward|_weight_norm_interface": range(1, 2),
    r"_embedding_bag(_forward_only)?": range(1, 4),
    r"mkldnn_rnn_layer": range(3, 4),
}

# Namespaces whose operators reach other processes or the profiler, or load or run code.
_OUTWARD_NAMESPACES = re.compile(
    r"_?c10d.*|symm_mem|_dtensor|profiler|debug.*|export|inductor|static_runtime|image|video.*"
)
_OUTWARD_OPERATORS = re.compile(r"aten\.(from_file|save|load|_?print|warn|_?backward)")
_OUTWARD_ARGUMENTS = re.compile(r".*(file|path|folder|directory|url|code|script|name)s?", re.I)


def outward_refusal(group: str, text_arguments: list[str]) -> str | None:
    is_outward = (
        _OUTWARD_OPERATORS.fullmatch(group)
        or _OUTWARD_NAMESPACES.fullmatch(group.partition(".")[0])
        or any(map(_OUTWARD_ARGUMENTS.fullmatch, text_arguments))
    )
    reason = (
        "opmark runs no operator that touches files, prints, runs code or talks to other processes"
    )
    return f"{group} is refused: {reason}" if is_outward else None


def json_value(value: Any) -> Any:
    """A number, or a list of them, as tool/model/schema_value.h has it in JSON."""
    if isinstance(value, (list, tuple)):
        return tuple(map(json_value, value))
    if isinstance(value, complex):
        return f"{value.real}{value.imag:+}j"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True)
class Argument:
    name: str
    kind: str  # one of _KINDS' values, or "" if no id can hold it
    nullable: bool
    has_default: bool  # in an id, where an optional argument is none unless it is given
    has_schema_default: bool
    default: Any  # as a case's parameter
    length: int  # as in int[2]; else 0
    keyword_only: bool
    is_written: bool

    @property
    def id_name(self) -> str:
        """`dtype` and `out` are parameters of every case."""
        return self.name + "_" if self.name in ("dtype", "out") else self.name

    @property
    def is_tensor(self) -> bool:
        return self.kind in ("tensor", "tensors")

    @property
    def is_in_id(self) -> bool:
        return self.kind not in ("", "device")


def _argument(source: Any) -> Argument:
    type_name = str(source.real_type)
    nullable = type_name.startswith("Optional[")
    kind = _KINDS.get(type_name[len("Optional[") : -1] if nullable else type_name, "")
    is_axis_name = kind == "text" and re.fullmatch(r"(\w+_)?dim\d?", source.name)
    if is_axis_name or source.name == "pin_memory":
        kind = ""
    default = source.default_value if source.has_default_value() else None
    if kind in _BY_NUMBER and default is not None:
        default = _BY_NUMBER[kind][default]
    if kind == "real" and default is not None:
        default = float(default)
    return Argument(
        source.name,
        kind,
        nullable,
        nullable or source.has_default_value(),
        source.has_default_value(),
        {} if kind in ("tensor", "tensors") else json_value(default),
        source.N or 0,
        source.kwarg_only,
        bool(source.alias_info and source.alias_info.is_write),
    )


class Schema:
    def __init__(self, op: OpOverload) -> None:
        self.op, self.source = op, op._schema
        self.group: str = self.source.name.replace("::", ".")
        self.namespace, _, self.short_name = self.group.partition(".")
        self.overload: str = self.source.overload_name or "default"
        self.name = f"{self.group}.{self.source.overload_name}".removesuffix(".")
        self.arguments = [_argument(each) for each in self.source.arguments]
        self.reshapes_self = torch.Tag.inplace_view in op.tags
        self.saved_results = next(
            (at for name, at in _SAVED_RESULTS.items() if re.fullmatch(name, self.short_name)), ()
        )

    def is_weight(self, argument: Argument) -> bool:
        """Whether it is constant unless the id says otherwise."""
        return argument.name in _WEIGHTS and "backward" not in self.short_name

    @functools.cached_property
    def refusal(self) -> str | None:
        """Why opmark never runs this overload."""
        texts = [each.name for each in self.arguments if each.kind == "text"]
        if refusal := outward_refusal(self.group, texts):
            return refusal
        for argument, source in zip(self.arguments, self.source.arguments):
            if not argument.kind and not argument.has_default:
                kind = "the name of an axis" if "str" in str(source.type) else f"a {source.type}"
                return f"the argument {argument.name} of {self.name} is {kind}, which no id holds"
        for result in self.source.returns:
            if str(result.real_type) not in _RESULT_TYPES:
                return f"{self.name} returns a {result.real_type}, which opmark cannot check"
        if not self.source.returns and not any(each.is_written for each in self.arguments):
            return f"{self.name} returns nothing and updates nothing, so opmark cannot check it"
        return None


@functools.cache
def schema_of(op: OpOverload) -> Schema:
    return Schema(op)
