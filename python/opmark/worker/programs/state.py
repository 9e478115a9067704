"""Finds what a program carries from one call to the next, and undoes it."""

from __future__ import annotations

from typing import Any, Callable

import torch

from .plain import has_plain_form, plain
from .program import Program, Tensors, distinct


def _has_values(tensor: torch.Tensor, values: torch.Tensor) -> bool:
    return tensor.shape == values.shape and bool(
        torch.equal(tensor, values) or torch.allclose(tensor, values, 0, 0, equal_nan=True)
    )


class State:
    """State is a tensor that a call changes in place, as batch norm does with its statistics, or an
    attribute that every call replaces, such as a recurrent network's hidden state. What only the
    first call sets up is none: a lazily packed weight, or an `out=` tensor that is given its size.

    The constructor calls the program twice, and then restores it.
    """

    def __init__(self, program: Program, call: Callable[[], object]) -> None:
        tensors = {k: v for k, v in distinct(program.tensors()).items() if has_plain_form(v)}
        memory = {name: tensor.data for name, tensor in tensors.items()}
        values = {name: plain(tensor).clone() for name, tensor in tensors.items()}
        versions = {name: tensor._version for name, tensor in tensors.items()}
        holders = [
            held
            for _, module in program.submodules()
            for held in (vars(module), module._buffers, module._parameters)
            if isinstance(held, dict)
        ]
        initial = [dict(held) for held in holders]
        call()
        shapes = {name: tensor.shape for name, tensor in tensors.items()}
        after_one = [dict(held) for held in holders]
        call()

        self.resized = [k for k, v in tensors.items() if values[k].shape != v.shape == shapes[k]]
        self.updated: Tensors = {
            name: tensor
            for name, tensor in tensors.items()
            if name not in self.resized
            if tensor._version != versions[name] or not _has_values(plain(tensor), values[name])
        }
        self.values: Tensors = {name: values[name] for name in self.updated}  # to start a call with
        self.memory: Tensors = {name: memory[name] for name in self.updated}
        self.replaced: list[tuple[dict[str, Any], str, dict[str, Any]]] = [
            (held, key, first)
            for held, first, second in zip(holders, initial, after_one)
            for key, value in held.items()
            if _differs(value, second.get(key))
        ]
        self.restore()

    @property
    def drifts(self) -> bool:
        return bool(self.updated or self.replaced)

    def restore(self) -> None:
        for name, tensor in self.updated.items():
            tensor.data = self.memory[name]  # a call may have changed its shape too
            plain(tensor).copy_(self.values[name])
        for held, key, first in self.replaced:
            if key in first:
                held[key] = first[key]
            else:
                held.pop(key, None)


def _differs(value: Any, earlier: Any) -> bool:
    if isinstance(value, (int, float, str)) and type(value) is type(earlier):
        return bool(value != earlier)
    return value is not earlier
