"""Which of a model's tensors are weights, and which come from memory instead of a cache."""

from __future__ import annotations

import glob
import itertools
import mmap
import weakref
from collections import OrderedDict
from pathlib import Path

import torch

# The tensors of a smaller size cost the same from anywhere, next to the call itself.
LEAST_COLD_BYTES = 32 << 10


def odd_kind(tensor: torch.Tensor) -> str | None:
    """Its kind, unless it is plain memory that a dtype, a shape and strides describe."""
    if tensor.is_nested or tensor.is_quantized:
        return "nested" if tensor.is_nested else "quantized"
    if tensor.layout != torch.strided:
        return str(tensor.layout).removeprefix("torch.")
    has_memory = torch._C._has_storage(tensor) and not tensor._is_zerotensor()
    return None if has_memory and tensor.device.type not in ("xla", "lazy") else "symbolic"


def elements_spanned(tensor: torch.Tensor) -> int:
    if tensor.numel() == 0:
        return 0
    return 1 + sum((length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride()))


class Weight:
    """The memory of a parameter or buffer, and so of all its views."""

    def __init__(self) -> None:
        self.paged_in: set[int] = set()

    def page_in(self, view: torch.Tensor) -> None:
        """Weights are often mapped from their file, and then the first call would pay for reading
        it. One element per page is too little to warm the caches."""
        if view.is_cpu and view.data_ptr() not in self.paged_in:
            self.paged_in.add(view.data_ptr())
            step = mmap.PAGESIZE // view.element_size()
            view.as_strided((elements_spanned(view) // step,), (step,)).clone()


class Weights:
    def __init__(self) -> None:
        self._by_storage: weakref.WeakKeyDictionary[torch.UntypedStorage, Weight]
        self._by_storage = weakref.WeakKeyDictionary()
        self._modules: weakref.WeakValueDictionary[int, torch.nn.Module]
        self._modules = weakref.WeakValueDictionary()

    def _add(self, tensor: torch.Tensor) -> Weight:
        return self._by_storage.setdefault(tensor.untyped_storage(), Weight())

    def add_module(self, module: torch.nn.Module) -> None:
        if id(module) not in self._modules:
            self._modules[id(module)] = module
            for tensor in itertools.chain(module.parameters(), module.buffers()):
                if type(tensor) in (torch.Tensor, torch.nn.Parameter) and not odd_kind(tensor):
                    self._add(tensor)

    def add_copy(self, copy: torch.Tensor, weight: Weight) -> None:
        """A weight in another dtype, as autocast makes it, is still that weight."""
        self._by_storage[copy.untyped_storage()] = weight

    def of(self, tensor: torch.Tensor) -> Weight | None:
        weight = self._by_storage.get(tensor.untyped_storage())
        return weight or (self._add(tensor) if isinstance(tensor, torch.nn.Parameter) else None)


def last_cache_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).L2_cache_size)
    files = glob.glob("/sys/devices/system/cpu/cpu0/cache/index*/size")
    sizes = [Path(file).read_text().strip() for file in files]
    return max((int(size[:-1]) << 10 for size in sizes if size.endswith("K")), default=32 << 20)


class Cache:
    """Stands for the last level of cache: it keeps the blocks of memory that were used last."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.has_overflowed = False
        self._blocks: OrderedDict[int, int] = OrderedDict()
        self._used = 0

    def holds(self, address: int) -> bool:
        return address in self._blocks

    def touch(self, address: int, size: int) -> None:
        before = self._blocks.pop(address, 0)
        self._blocks[address] = max(size, before)
        self._used += max(size - before, 0)
        while self._used > self.capacity:
            self._used -= self._blocks.popitem(last=False)[1]
            self.has_overflowed = True
