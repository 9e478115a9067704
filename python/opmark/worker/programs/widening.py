"""Runs PyTorch code in a wider type than it was written for."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from .modes import Mode

_FLOATS = (torch.float16, torch.bfloat16, torch.float32)


class _Widening(Mode):
    """Code names its dtypes, as in `x.float()`, and holds tensors that are not in the case."""

    def __init__(self, real: torch.dtype) -> None:
        super().__init__()
        self.wider = dict.fromkeys(_FLOATS, real)
        if real == torch.float64:
            self.wider[torch.complex64] = torch.complex128

    def _widened(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.to(self.wider[value.dtype]) if value.dtype in self.wider else value
        return self.wider.get(value, value) if isinstance(value, torch.dtype) else value

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        wide, named = tree_map(self._widened, (args, kwargs or {}))
        if op._schema.is_mutable:  # an update of a widened copy would be lost
            for k, argument in enumerate(op._schema.arguments[: len(args)]):
                if argument.is_write:
                    wide = (*wide[:k], args[k], *wide[k + 1 :])
        if op is torch.ops.aten.convolution.default and len(wide[0]) > 1 and wide[0].is_cpu:
            # In float64 it unfolds the whole batch at once, which can take 100 times the memory.
            return torch.cat([op(sample, *wide[1:]) for sample in wide[0].split(1)])
        return op(*wide, **named)


class _KeepingDefaults(TorchFunctionMode):  # type: ignore[misc]
    """RMS norm's default `eps` depends on the dtype."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in _RMS_NORMS and all(eps is None for eps in (*args[3:], kwargs.get("eps"))):
            args, kwargs["eps"] = args[:3], torch.finfo(torch.float32).eps
        return func(*args, **kwargs)


_RMS_NORMS = [each.rms_norm for each in (torch, torch.nn.functional) if hasattr(each, "rms_norm")]


@contextlib.contextmanager
def widened_to(real: torch.dtype) -> Iterator[None]:
    """Within this, all arithmetic in a narrower float type is done in `real`."""
    usual = torch.get_default_dtype()
    torch.set_default_dtype(real)
    try:
        with _KeepingDefaults(), _Widening(real):
            yield
    finally:
        torch.set_default_dtype(usual)
