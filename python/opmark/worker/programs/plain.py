"""PyTorch's tensors in the form in which a case holds them: strided, and of an ordinary dtype."""

from __future__ import annotations

import torch

from .program import Tensors

_CODES = {torch.qint8: torch.int8, torch.quint8: torch.uint8, torch.qint32: torch.int32}
_ORDINARY = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}
_MOST_AXES = 32  # OM_MAX_RANK


def has_plain_form(tensor: torch.Tensor) -> bool:
    """Any other input, such as a sparse one, gets its values from the seed on each side."""
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_conj() or tensor.is_neg())
        and (tensor.dtype in _ORDINARY or tensor.dtype in _CODES)
        and tensor.dim() <= _MOST_AXES
    )


def _onto(holder: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    layout = source.storage_offset(), source.shape, source.stride()
    return holder.set_(source.untyped_storage(), *layout)


def plain(tensor: torch.Tensor) -> torch.Tensor:
    """Shares the tensor's memory. For a quantized tensor, these are its integer codes."""
    if tensor.dtype not in _CODES:
        return tensor.data
    return _onto(torch.empty(0, dtype=_CODES[tensor.dtype], device=tensor.device), tensor)


def point_at(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """Gives a tensor the memory of plain values. All who hold the tensor see the change."""
    tensor.data = _onto(tensor.clone(), values) if tensor.is_quantized else values


def _quantization(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.qscheme() == torch.per_tensor_affine:
        return torch.tensor([tensor.q_scale(), tensor.q_zero_point()], dtype=torch.float32)
    return torch.cat([tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points()]).float()


def plain_results(results: Tensors) -> Tensors:
    found = {}
    for name, result in results.items():
        tensor = result.detach()
        if tensor.is_quantized:
            found[name], found[f"{name}.qparams"] = tensor.int_repr(), _quantization(tensor)
        elif tensor.is_nested:
            found[name] = torch.nested.to_padded_tensor(tensor, 0)
        elif tensor.dtype in _ORDINARY:
            found[name] = tensor.to_dense().resolve_conj().resolve_neg()
        else:  # such as float8, whose values must be exactly right
            found[name] = tensor.reshape(-1).view(torch.uint8)
    return found
