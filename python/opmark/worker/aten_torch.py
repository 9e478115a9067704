"""Turns an AtenCall into what PyTorch takes. Its adapters and its reference process share this."""

from __future__ import annotations

import contextlib
import functools
import importlib
from typing import TYPE_CHECKING, Any

import torch

if TYPE_CHECKING:
    from .aten_call import Argument, AtenCall

OpOverload = Any  # torch._ops.OpOverload

# No other module is imported for a name in an id.
_PACKAGES_WITH_OPERATORS = ("torchvision", "torchaudio")


@functools.cache
def load_namespace(namespace: str) -> None:
    if namespace in _PACKAGES_WITH_OPERATORS:
        with contextlib.suppress(ImportError):
            importlib.import_module(namespace)


def find_operator(name: str, overload: str) -> OpOverload | None:
    namespace, _, short_name = name.partition(".")
    load_namespace(namespace)
    return getattr(getattr(getattr(torch.ops, namespace), short_name, None), overload, None)


def torch_arguments(call: AtenCall, arguments: dict[str, Any], device: str) -> dict[str, Any]:
    """Replaces names by PyTorch's objects, and numbers by tensors where it takes no number."""
    takes_numbers = torch._C._should_allow_numbers_as_tensors(call.name.partition(".")[2])

    def converted(argument: Argument) -> Any:
        kind, value = argument.kind, arguments[argument.name]
        if kind == "device":
            return None if device == "cpu" and argument.is_default else torch.device(device)
        if kind in ("dtype", "layout", "memory_format") and value is not None:
            return getattr(torch, value)
        if kind == "tensor" and isinstance(value, (int, float, complex)) and not takes_numbers:
            return as_tensor(value)
        return value

    return {each.name: converted(each) for each in call.signature}


def lstm_workspace(backward: dict[str, Any]) -> Any:
    """For the arguments of mkldnn_rnn_layer_backward. A case cannot supply the workspace: its size
    and layout depend on the build of PyTorch, and the call writes to it though its schema says no.
    """
    forward = torch.ops.aten.mkldnn_rnn_layer.default
    weights = {f"weight{k}": backward[f"weight{k + 1}"] for k in range(4)}
    given = {**backward, **weights, "cx_": backward["cx_tmp"]}
    with torch.enable_grad():  # it saves nothing without this
        return forward(*(given[each.name] for each in forward._schema.arguments))[3]


def as_tensor(value: Any) -> torch.Tensor:
    """A number becomes a tensor without axes, with all of Python's precision."""
    if isinstance(value, torch.Tensor):
        return value
    wide = {float: torch.float64, complex: torch.complex128}
    return torch.tensor(value, dtype=wide.get(type(value)))


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def from_numpy(array: Any, dtype: str) -> torch.Tensor:
    """Shares the memory. A bfloat16 array is one of ml_dtypes, or else holds the bits."""
    if dtype == "bfloat16" and array.itemsize == 2:
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array)
