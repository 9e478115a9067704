"""A call without its data: enough to tell equal calls, and to write their id later."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from ..aten_torch import OpOverload
from ..operators.aten.model_calls import Arguments

_KEPT_AS_THEY_ARE = (int, bool, str, complex, torch.dtype, torch.layout, torch.memory_format)


class Layout(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    place: int  # among the call's different tensors
    is_weight: bool


class Form(NamedTuple):
    """Floats are left out, because one such as a step size may change with every call."""

    op: OpOverload
    arguments: tuple[tuple[str, Any], ...]
    needs_gradient: bool
    on_gpu: bool


def tensors_in(arguments: Arguments) -> Iterator[tuple[str, torch.Tensor]]:
    for name, value in arguments.items():
        for each in value if isinstance(value, (list, tuple)) else (value,):
            if isinstance(each, torch.Tensor):
                yield name, each


def frozen(value: Any, layouts: dict[int, Layout], floats: list[float]) -> Any:
    """A value that can be hashed. `layouts` has the tensors by their id(), and floats go to
    `floats`. Numbers keep their type, because Python takes True and 1 for equal."""
    if isinstance(value, torch.Tensor):
        return layouts[id(value)]
    if isinstance(value, (list, tuple)):
        return list, tuple([frozen(each, layouts, floats) for each in value])
    if isinstance(value, float):
        floats.append(value)
        return float, None
    return type(value), value if isinstance(value, _KEPT_AS_THEY_ARE) else None


def thawed(value: Any, tensors: dict[int, torch.Tensor], floats: Iterator[float]) -> Any:
    """The reverse of `frozen`, with meta tensors, which go to `tensors` by their place."""
    if isinstance(value, Layout):
        if value.place not in tensors:
            tensors[value.place] = torch.empty_strided(
                value.shape, value.strides, dtype=value.dtype, device="meta"
            )
        return tensors[value.place]
    kind, content = value
    if kind is list:
        return [thawed(each, tensors, floats) for each in content]
    return next(floats) if kind is float else content
