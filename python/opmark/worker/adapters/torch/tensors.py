"""Tensors that share the worker's arrays."""

from __future__ import annotations

import torch

from ...aten_torch import from_numpy
from ...gpu import GpuArray
from ...hosted import Case, UnsupportedError
from .._types import Array


def _tensor(array: Array, dtype: str) -> torch.Tensor:
    try:
        return from_numpy(array, dtype)
    except TypeError:
        raise UnsupportedError(f"this PyTorch has no {array.dtype}") from None


class _Bytes:
    """The whole buffer of a GPU array. It is shown as bytes: the interface lacks some dtypes."""

    def __init__(self, array: GpuArray) -> None:
        self.array = array
        self.__cuda_array_interface__ = {
            "version": 2,
            "data": (array.pointer, False),
            "shape": (array.size,),
            "typestr": "|u1",
        }


def _like_on_gpu(like: torch.Tensor, array: GpuArray) -> torch.Tensor:
    device = torch.device("cuda", array.gpu.index)
    if array.size == 0:
        return torch.empty_like(like, device=device)
    flat = torch.as_tensor(_Bytes(array), device=device).view(like.dtype)
    return flat.as_strided(like.shape, like.stride())


def tensors(case: Case) -> list[torch.Tensor]:
    """The inputs, then the outputs."""
    on_host = [_tensor(*pair) for pair in zip(case.inputs + case.outputs, case.dtypes)]
    return [_like_on_gpu(*pair) for pair in zip(on_host, case.on_gpu)] or on_host
