"""Finds the shapes of convolutions and attention from a call on a batch without entries.

These are the slowest operators to run, and PyTorch has no rule in C++ for their shapes.
"""

from __future__ import annotations

import re
from typing import Any

import torch

from ..definition import BadCaseError
from .call import Call

# For each kind: the arguments whose first axis is the batch, and how many results start with it.
_BATCHED = {
    r"_?convolution|conv(_transpose)?\dd": (("input",), 1),
    "convolution_backward": (("grad_output", "input"), 1),
    "_scaled_dot_product_flash_attention_for_cpu": (("query", "key", "value"), 2),
}
_CONVOLVING = ("stride", "padding", "dilation", "transposed", "output_padding", "groups")


def _with_batch(x: torch.Tensor, length: int, device: str) -> torch.Tensor:
    return torch.empty((length, *x.shape[1:]), dtype=x.dtype, device=device)


def _require_fitting_gradient(given: dict[str, Any]) -> None:
    """The backward pass itself does not check this."""
    rest = (given[name] for name in _CONVOLVING)
    shape = torch.ops.aten.convolution(given["input"], given["weight"], None, *rest).shape[1:]
    if shape != given["grad_output"].shape[1:]:
        raise BadCaseError(
            "grad_output must have the shape of the convolution's result, which is "
            f"{'x'.join(map(str, shape))} for each entry of the batch"
        )


def _in_format_of(given: dict[str, Any], y: torch.Tensor) -> torch.Tensor:
    """A convolution's results are channels-last if its input or its weight is."""
    channels_last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(y.ndim)
    images = [given[name] for name in ("input", "weight") if name in given]
    if channels_last and any(x.stride(1) == 1 and not x.is_contiguous() for x in images):
        return y.contiguous(memory_format=channels_last)
    return y


def _is_one_batch(given: dict[str, Any], batched: tuple[str, ...]) -> bool:
    operands = [given[name] for name in (*batched, "weight") if name in given]
    return (
        all(isinstance(x, torch.Tensor) and x.ndim == operands[0].ndim >= 3 for x in operands)
        and len({len(given[name]) for name in batched}) == 1
        and given.get("attn_mask") is None
    )


def returned_by(call: Call, inputs: list[torch.Tensor]) -> Any:
    """On `meta` tensors. None if this way does not suit the call, or if PyTorch refuses it."""
    name, given = call.schema.short_name, call.arguments(inputs)
    kinds = (kind for pattern, kind in _BATCHED.items() if re.fullmatch(pattern, name))
    batched, batched_results = next(kinds, ((), 0))
    if not batched or call.schema.overload != "default" or not _is_one_batch(given, batched):
        return None
    device = "cpu" if "attention" in name else "meta"
    emptied = {**given, **{each: _with_batch(given[each], 0, device) for each in batched}}
    try:
        if "grad_output" in batched:
            _require_fitting_gradient(emptied)
        returned = call.invoke(emptied, device)
    except RuntimeError:  # its message would name the wrong batch
        return None
    results = list(returned) if isinstance(returned, tuple) else [returned]
    batch = len(given[batched[0]])
    for k, y in enumerate(results[:batched_results]):
        results[k] = y if y is None else _in_format_of(given, _with_batch(y, batch, "meta"))
    return results if isinstance(returned, tuple) else results[0]
