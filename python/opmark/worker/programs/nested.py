"""The values in nested containers. This file does not need PyTorch."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Iterator, Mapping
from typing import Any


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Under names such as "x[0]" and "out.logits"."""
    if dataclasses.is_dataclass(value) and not isinstance(value, (type, Mapping)):
        value = {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        for key, entry in value.items():
            yield from leaves(f"{name}.{key}", entry)
    elif isinstance(value, (list, tuple)):
        for index, entry in enumerate(value):
            yield from leaves(f"{name}[{index}]", entry)
    else:
        yield name, value


def returned(value: Any) -> dict[str, Any]:
    """The arrays, tensors and numbers. None, and objects such as packed weights, are no results."""
    return {
        name: leaf
        for name, leaf in leaves("out", value)
        if isinstance(leaf, numbers.Number) or hasattr(leaf, "__array__")
    }
