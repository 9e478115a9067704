"""Learns what a program does from the ATen calls that it makes."""

from __future__ import annotations

import collections
from typing import Any

import torch

from ..operators.aten.cost import flops_of
from .modes import Mode, by_name, tensors_among
from .program import run_device

# These operators read only part of their first argument, or none of it.
_LOOKUPS = {"embedding", "_embedding_bag", "_embedding_bag_forward_only"}
_SELECTIONS = {"index_select", "gather", "index", "take"}  # they read as much as they write
_OVERWRITERS = {"copy_", "fill_", "zero_"}
_SHAPING = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}


def memory_of(tensor: torch.Tensor) -> int:
    """The same for a tensor and its views."""
    has_storage = tensor.layout == torch.strided and not tensor.is_nested
    return int(tensor.untyped_storage()._cdata) if has_storage else id(tensor)


def _generators() -> list[torch.Tensor]:
    device = run_device()
    on_gpu = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return [torch.get_rng_state(), *on_gpu]


def _elements_read(op: Any, given: dict[str, Any], results: list[torch.Tensor]) -> dict[int, int]:
    """By the position among the call's tensors, where that is not all of them."""
    name = op.overloadpacket.__name__
    if name in _LOOKUPS:
        return {0: given["indices"].numel() * given["weight"].shape[-1]}
    if name in _SELECTIONS:
        return {0: results[0].numel()}
    return {0: 0} if name in _OVERWRITERS else {}


class CostObserver(Mode):
    """It works on the meta device too."""

    def __init__(self) -> None:
        super().__init__()
        self.flops = 0.0
        self.written = 0  # elements, by all the calls together
        self.largest = 0  # the elements of the results of one call
        self.read: collections.Counter[int] = collections.Counter()  # elements, by `memory_of`

    def forget_cost(self) -> None:
        self.flops, self.read = 0, collections.Counter(dict.fromkeys(self.read, 0))

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = op(*args, **kwargs)
        inputs, results = tensors_among((args, kwargs)), tensors_among(result)
        if op.is_view:
            self.read.update(dict.fromkeys(map(memory_of, inputs), 0))
            return result
        parts = _elements_read(op, by_name(op, args, kwargs), results)
        for k, tensor in enumerate(inputs):
            is_out = tensor is kwargs.get("out")
            self.read[memory_of(tensor)] += 0 if is_out else parts.get(k, tensor.numel())
        elements = sum(each.numel() for each in results)
        self.written, self.largest = self.written + elements, max(self.largest, elements)
        if op.namespace == "aten":  # quantized.linear has the name, but not the arguments
            self.flops += flops_of(op, args, kwargs, result)
        return result


class Observer(CostObserver):
    """Also follows random numbers from the calls that draw them to the results."""

    def __init__(self) -> None:
        super().__init__()
        self.random: set[int] = set()  # the memory whose values depend on them
        self.reads_random = False  # Python code has seen such a value, so anything may
        self.may_change_shapes = False  # with the values of the inputs

    def is_random(self, tensor: torch.Tensor) -> bool:
        return self.reads_random or memory_of(tensor) in self.random

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        before = _generators() if torch.Tag.nondeterministic_seeded in op.tags else None
        result = super().__torch_dispatch__(op, types, args, kwargs)
        self.may_change_shapes |= not _SHAPING.isdisjoint(op.tags)
        sources = set(map(memory_of, tensors_among((args, kwargs))))
        drew = before is not None and (
            kwargs.get("generator") is not None or not all(map(torch.equal, before, _generators()))
        )
        made = set(map(memory_of, tensors_among(result)))
        if drew or sources & self.random:
            self.random |= made | (sources if op._schema.is_mutable and not made else set())
            self.reads_random |= isinstance(result, (int, float, complex))
        else:  # new tensors can be where random ones were
            self.random -= made
        return result
