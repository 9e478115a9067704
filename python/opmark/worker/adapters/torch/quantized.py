"""PyTorch's per-tensor quantized types, which it has deprecated and may remove."""

from __future__ import annotations

from functools import partial

import torch

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .._quantized import COMPARISONS, quantization
from .tensors import tensors


def _dtype(name: str) -> torch.dtype:
    if not hasattr(torch, name):
        raise UnsupportedError(f"this PyTorch has no {name}")
    return getattr(torch, name)


def _operands(case: Case) -> list[torch.Tensor]:
    """Views, not copies, so that they follow the inputs as those change."""
    if case.on_gpu:
        raise UnsupportedError("PyTorch compares quantized tensors only on the CPU")
    names = (case.params["dtype"], case.params.get("other_dtype", case.params["dtype"]))
    operands = []
    for index, codes in enumerate(tensors(case)[:-1]):
        empty = torch.quantize_per_tensor(
            torch.empty(0), *quantization(case, index), _dtype(names[index])
        )
        operands.append(empty.set_(codes.untyped_storage(), 0, codes.shape, codes.stride()))
    return operands


@implements(*COMPARISONS)
def compare(case: Case) -> Kernel:
    a, *others = _operands(case)
    b = others[0] if others else case.params["scalar"]
    function, out = getattr(torch, case.op), tensors(case)[-1]
    if case.fresh:
        return Kernel(lambda: function(a, b), own_layout=True)
    return Kernel(lambda: function(a, b, out=out))


@implements("quantize")
def quantize(case: Case) -> Kernel:
    arguments = (tensors(case)[0], *quantization(case), _dtype(case.params["dtype"]))
    return Kernel(partial(torch.quantize_per_tensor, *arguments), allocates=True, own_layout=True)


@implements("dequantize")
def dequantize(case: Case) -> Kernel:
    return Kernel(_operands(case)[0].dequantize, allocates=True, own_layout=True)
