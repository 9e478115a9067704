"""A call without its data: enough to tell equal calls, and to write their id later."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from ..aten_torch import OpOverload
from ..operators.aten.model_calls import Arguments

_SELECTS = (torch.ops.aten.select.int, torch.ops.aten.select_backward.default)
_SLICES = (torch.ops.aten.slice.Tensor, torch.ops.aten.slice_backward.default)
_KEPT_AS_THEY_ARE = (int, bool, str, complex, torch.dtype, torch.layout, torch.memory_format)


# The floats among a call's arguments, and the length of a slice. They may change with every call,
# as a step size does, so they are no part of its form.
Numbers = tuple[float, ...]
Frozen = tuple[tuple[str, Any], ...]


class Layout(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    place: int  # among the call's different tensors
    is_weight: bool


class Form(NamedTuple):
    op: OpOverload
    arguments: Frozen
    needs_gradient: bool
    on_gpu: bool


def tensors_in(arguments: Arguments) -> Iterator[tuple[str, torch.Tensor]]:
    for name, value in arguments.items():
        for each in value if isinstance(value, (list, tuple)) else (value,):
            if isinstance(each, torch.Tensor):
                yield name, each


def _frozen(value: Any, layouts: dict[int, Layout], numbers: list[float], varies: bool) -> Any:
    """A number keeps its type, because Python takes True and 1 for equal."""
    if isinstance(value, torch.Tensor):
        return layouts[id(value)]
    if isinstance(value, (list, tuple)):
        return list, tuple([_frozen(each, layouts, numbers, varies) for each in value])
    if isinstance(value, float) or (varies and isinstance(value, int)):
        numbers.append(value)
        return float, None
    return type(value), value if isinstance(value, _KEPT_AS_THEY_ARE) else None


def _moved_to_start(op: OpOverload, given: Arguments) -> Arguments:
    """The position of a row or a slice costs no time, and may be a token, as in `table[token]`."""
    if op in _SELECTS:
        return {**given, "index": 0}
    if op not in _SLICES:
        return given
    shape = given["self"].shape if "self" in given else given["input_sizes"]
    span = range(shape[given.get("dim", 0)])[given.get("start") : given.get("end")]
    return {**given, "start": 0, "end": len(span)}


def frozen(op: OpOverload, given: Arguments, layouts: dict[int, Layout]) -> tuple[Frozen, Numbers]:
    """The arguments in a form that can be hashed. `layouts` has their tensors by id()."""
    numbers: list[float] = []
    arguments = [
        (name, _frozen(value, layouts, numbers, name == "end" and op in _SLICES))
        for name, value in _moved_to_start(op, given).items()
    ]
    return tuple(arguments), tuple(numbers)


def thawed(value: Any, tensors: dict[int, torch.Tensor], numbers: Iterator[float]) -> Any:
    """One frozen argument again, with meta tensors, which go to `tensors` by their place."""
    if isinstance(value, Layout):
        if value.place not in tensors:
            tensors[value.place] = torch.empty_strided(
                value.shape, value.strides, dtype=value.dtype, device="meta"
            )
        return tensors[value.place]
    kind, content = value
    if kind is list:
        return [thawed(each, tensors, numbers) for each in content]
    return next(numbers) if kind is float else content
