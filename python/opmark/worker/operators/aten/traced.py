"""Matches a call in a profiler's trace against the schemas of its operator.

tool/sources/trace/signature.c writes a call as [name, whether it has strides, *arguments], and an
argument as [type, value, dims, strides]. A list has dims and strides for each of its tensors, and
as its value the likeliest dtype. All of it is the file's text, and is only ever parsed.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ...aten_torch import OpOverload
from .ids import Facts, case_id
from .model_calls import Arguments, holds_indices, portable, runs_on_cpu, wrapper_key
from .schema import CHOICES, DTYPES, Argument, Schema

Traced = list[Any]

_BY_NUMBER: dict[str, dict[int, str]] = {
    "dtype": {
        **dict(enumerate(("uint8", "int8", "int16", "int32", "int64"))),
        **{5: "float16", 6: "float32", 7: "float64", 9: "complex64", 10: "complex128"},
        **{11: "bool", 15: "bfloat16", 27: "uint16", 28: "uint32", 29: "uint64"},
    },
    "layout": dict(enumerate(CHOICES["layout"])),
    "memory_format": dict(enumerate(CHOICES["memory_format"])),
}
# A Python number in a tensor's place shows only as a tensor without axes, of one of these dtypes.
_NUMBERS = {"float64": 2.0, "int64": 2, "complex128": 2j}
_LIKELY_TEXTS = {"rounding_mode": "floor", "reduce": "sum"}
_TYPES_OF_KINDS = {"bool": (bool,), "int": (int,), "real": (int, float)}
_MISMATCH = (ValueError, LookupError, TypeError, RuntimeError, OverflowError, AttributeError)


class _InnerCallsNeededError(Exception):
    pass


def _number(text: str) -> Any:
    if text in ("True", "False"):
        return text == "True"
    with contextlib.suppress(ValueError):
        return int(text)
    return float(text)


def _numbers(text: str) -> list[Any]:
    if not text.startswith("["):
        raise ValueError("it is no list")
    return [_number(each.strip()) for each in text[1:-1].split(",") if each.strip()]


def _tensor(dtype: str, dims: list[int], strides: list[int]) -> torch.Tensor:
    if dtype not in DTYPES:
        raise ValueError("it is no tensor of a known dtype")
    return torch.empty_strided(dims, strides, dtype=getattr(torch, dtype), device="meta")


def _indexing(inner: list[Traced]) -> tuple[torch.Tensor, list[torch.Tensor | None]]:
    """`self` and `indices` of a call such as index, which a trace shows only through its inner
    calls. It views `self` with strides of 0 in place of the indexed axes, and reshapes each index.
    """
    first = next(at for at, call in enumerate(inner) if call[0] == "aten::reshape")
    view = next(call for call in inner[first::-1] if call[0] == "aten::as_strided")
    indices = [call[2] for call in inner[first:] if call[0] == "aten::reshape"]
    dtype, _, shape, _ = indices[0]
    sizes, strides = _numbers(view[3][1]), _numbers(view[4][1])
    spans = (slice(at, at + len(shape)) for at in range(len(sizes)))
    place = next(at for at in spans if sizes[at] == shape and not any(strides[at]))
    tensors = [_tensor(dtype, shape, indices[0][3]).contiguous() for _ in indices]
    return _tensor(view[2][0], *view[2][2:]), [*[None] * place.start, *tensors]


class _Binding:
    """The arguments of one overload, read from a call. It raises if they do not fit."""

    def __init__(self, schema: Schema, traced: list[Traced], inner: list[Traced] | None) -> None:
        self.schema, self.guessed = schema, set[str]()
        self.given: Arguments = {}
        if not all(each.has_default for each in schema.arguments[len(traced) :]):
            raise ValueError("there are too few arguments")
        hidden = None
        for position, (argument, one) in enumerate(zip(schema.arguments, traced)):
            if str(schema.source.arguments[position].type) == "List[Optional[Tensor]]":
                hidden = argument.name
            elif argument.is_in_id:
                self.given[argument.name] = self._value(argument, one, position)
            elif one[0] and argument.name != "pin_memory":
                raise ValueError("a trace leaves a device or generator blank")
        if hidden and inner is None:
            raise _InnerCallsNeededError
        if hidden and inner is not None:
            self.given["self"], self.given[hidden] = _indexing(inner)
            self.guessed |= {"list", "range"}

    def _value(self, argument: Argument, traced: Traced, position: int) -> Any:
        kind, text, *layouts = traced
        if argument.kind == "text" and not kind:
            self.guessed.add("string")
            if likely := _LIKELY_TEXTS.get(argument.name, argument.default):
                return likely
        if not kind and not argument.nullable:
            raise ValueError("it is missing")
        if not kind:
            return None
        if argument.kind == "tensor":
            return self._operand(argument, kind, layouts, position)
        if argument.kind == "tensors" and kind == "TensorList" and layouts:
            self.guessed.add("dtype")
            return [_tensor(text, *pair) for pair in zip(layouts[::2], layouts[1::2])]
        if layouts or argument.is_tensor or argument.kind == "text" or kind == "?":
            raise ValueError("it is of another kind")
        if not text and (argument.kind == "scalar" or argument.default is not None):
            self.guessed.add("number")  # an old trace has no values
            return 1 if argument.default is None else argument.default
        if argument.kind in _BY_NUMBER:
            return _BY_NUMBER[argument.kind][int(text)]
        is_list = argument.kind.endswith("s")
        values = _numbers(text) if is_list else [_number(text)]
        types = _TYPES_OF_KINDS.get(argument.kind.removesuffix("s"))
        if types and not all(type(each) in types for each in values):
            raise ValueError("it is a number of another type")
        return values if is_list else values[0]

    def _operand(self, argument: Argument, dtype: str, layout: Traced, position: int) -> Any:
        tensor, name = _tensor(dtype, *layout), self.schema.short_name
        if (
            position > 0
            and tensor.dim() == 0
            and dtype in _NUMBERS
            and name not in ("copy", "copy_")
            and torch._C._should_allow_numbers_as_tensors(name)
        ):
            self.guessed.add("number")
            return _NUMBERS[dtype]
        selects = holds_indices(self.schema.op, argument.name) or argument.name == "target"
        if dtype == "bool" or (selects and not tensor.is_floating_point()):
            self.guessed.add("range")
        return tensor


def _readings(schemas: list[Schema], traced: list[Traced]) -> Iterator[tuple[Schema, list[Traced]]]:
    """The ways to pair the arguments with an overload, the likeliest first."""
    count = len(traced)
    has_out = any(len(s.arguments) == count > 1 and s.arguments[-1].is_written for s in schemas)
    if has_out and traced[-1][2:3] == [[0]]:  # the call allocates its result after all
        yield from _readings(schemas, traced[:-1])
    yield from ((s, traced) for s in schemas if len(s.arguments) == count)
    # Under torch.func, the arguments of the outer calls come first.
    for schema in (s for s in schemas if s.arguments):
        own = len(schema.arguments)
        if own < count and count % own == 0:
            yield schema, traced[-own:]
    # Another version of PyTorch may have had fewer arguments.
    yield from ((s, traced) for s in schemas if len(s.arguments) > count)


def _id_of(op: OpOverload, given: Arguments, trains: bool) -> str | None:
    facts = Facts(constant=False if trains else None)
    with contextlib.suppress(ValueError):
        if runs_on_cpu(op):
            return case_id(op, (), given, lambda _name, _tensor: facts, for_backward=trains)
    return None


def match(event: dict[str, Any], schemas: list[Schema]) -> dict[str, Any]:
    """`event` has the `call`, its `inner` calls if they were asked for, and whether the model
    `trains`. The result is as tool/sources/trace/signature.h describes it."""
    _, *rest = event["call"]
    for schema, traced in _readings(schemas, rest[1:]) if rest else ():
        try:
            binding = _Binding(schema, traced, event.get("inner"))
            op, given = portable(schema.op, binding.given)
        except _InnerCallsNeededError:
            return {"needs_inner": True}
        except (*_MISMATCH, StopIteration):
            continue
        wraps = given is binding.given and bool(wrapper_key(op))
        tags = [f"guessed-{what}" for what in sorted(binding.guessed)]
        tags += ["guessed-strides"] * (not rest[0]) + ["portable"] * (given is not binding.given)
        # A text can select anything in a wrapper, and the calls within it show what it did.
        is_blind = wraps and "string" in binding.guessed
        found = None if is_blind else _id_of(op, given, bool(event.get("trains")))
        return {"id": found, "wraps": wraps, "tags": tags}
    return {"wraps": any(wrapper_key(schema.op) for schema in schemas)}
