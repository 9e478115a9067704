"""Watches the ATen calls of a function."""

from __future__ import annotations

import collections
from typing import Any

import torch

from ..programs.modes import tensors_among
from ..programs.observer import CostObserver, memory_of

_FLOATS = (torch.bfloat16, torch.float16, torch.float32)


class FunctionObserver(CostObserver):
    def __init__(self) -> None:
        super().__init__()
        self.dtypes: set[torch.dtype] = set()
        self.flops_by_dtype: collections.Counter[torch.dtype] = collections.Counter()
        self.sorts_stably = False
        self.made: set[int] = set()  # memory, by `memory_of`
        self.older: dict[int, torch.Tensor] = {}  # one tensor in each memory that it did not make

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        before = self.flops
        result = super().__torch_dispatch__(op, types, args, kwargs)
        inputs, results = tensors_among((args, kwargs)), tensors_among(result)
        if results:
            self.flops_by_dtype[results[0].dtype] += int(self.flops - before)
        for each in inputs:
            if memory_of(each) not in self.made and each.layout == torch.strided:
                self.older.setdefault(memory_of(each), each)
        self.made.update(map(memory_of, results))
        self.sorts_stably |= bool((kwargs or {}).get("stable"))
        # To widen a 16-bit tensor rounds nothing, and to narrow one may be the function's purpose.
        if inputs and not op.is_view and op is not torch.ops.aten._to_copy.default:
            self.dtypes.update(each.dtype for each in results if each.dtype in _FLOATS)
        return result

    def reads_of(self, held: list[Any]) -> tuple[dict[int, int], int]:
        """The elements read of each tensor among `held`, and the bytes read of all others."""
        own = {k: memory_of(x) for k, x in enumerate(held) if isinstance(x, torch.Tensor)}
        others = (
            min(self.read[memory] * x.element_size(), x.untyped_storage().nbytes())
            for memory, x in self.older.items()
            if memory not in own.values()
        )
        return {k: self.read[memory] for k, memory in own.items()}, sum(others)
