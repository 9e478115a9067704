"""Which of a model's calls become cases. Recordings and traces follow the same rules. It needs
only PyTorch."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

from ...aten_torch import OpOverload
from .schema import schema_of

Arguments = dict[str, Any]  # by the schema's names

# These allocate a tensor, and then call the sampler that is the case.
_FILLERS = re.compile(r"aten::rand(n|int)?(_like)?(\..*)?|aten::normal\.float_float")
# Under a dispatch mode these would compute vectors too, so they stay whole.
_WHOLE = ("aten::linalg_svdvals", "aten::linalg_eigvalsh", "aten::linalg_eigvals")
_GPU_ATTENTION = re.compile(r"_scaled_dot_product_(flash|efficient|cudnn)_attention(_backward)?")
_NORM_BACKWARD = re.compile(r"native_(batch|layer|group)_norm_backward")
_GPU_LIBRARY = re.compile(r"(cudnn|miopen)_(batch_norm(_backward)?|convolution)")
# What the GPU's operators name in another way.
_RENAMED = {
    "attn_mask": "attn_bias",
    "grad_out": "grad_out_ grad_output",
    "momentum": "exponential_average_factor",
    "eps": "epsilon",
    "save_invstd": "save_var",
    "input": "self",
}


def has_kernel(op: OpOverload, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key))


@functools.cache
def wrapper_key(op: OpOverload, device: str = "CPU") -> str | None:
    """If the operator only calls others, as linear calls addmm: the dispatch key of its code."""
    if (
        op.name() in _WHOLE
        or not torch._C._dispatch_has_kernel(op.name())
        or has_kernel(op, device)
    ):
        return None
    explicit = "CompositeExplicitAutograd"
    if has_kernel(op, explicit):
        return explicit if _FILLERS.fullmatch(op.name()) else None
    implicit = "CompositeImplicitAutograd"
    is_wrapper = has_kernel(op, implicit) and not has_kernel(op, explicit + "NonFunctional")
    return implicit if is_wrapper else None


def runs_on_cpu(op: OpOverload) -> bool:
    """A case needs that, for its reference."""
    return bool(torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CPU"))


def holds_indices(op: OpOverload, name: str) -> bool:
    """Those of pooling are no free choice: they come from its forward pass."""
    return name in ("index", "indices") and "pool" not in op.name()


def _statistics_as_on_cpu(given: Arguments) -> Arguments:
    """A GPU saves a norm's statistics in float32, and the CPU in the dtype of its parameters."""
    models = (given.get(name) for name in ("weight", "running_mean", "input"))
    dtype = next(tensor.dtype for tensor in models if tensor is not None)
    saved = {name: given.get(name) for name in ("mean", "rstd", "save_mean", "save_invstd")}
    return {name: x.to(dtype) for name, x in saved.items() if x is not None and x.dtype != dtype}


def _equivalent(name: str, given: Arguments) -> tuple[OpOverload, Arguments] | None:
    """The operator, and those of its arguments that it cannot take over from the GPU's."""
    aten = torch.ops.aten
    if _NORM_BACKWARD.fullmatch(name) and (changed := _statistics_as_on_cpu(given)):
        return getattr(aten, name).default, changed
    if name in ("_softmax", "_log_softmax") and given["half_to_float"]:
        return getattr(aten, name[1:]).int, {"dtype": torch.float32}
    if _GPU_ATTENTION.fullmatch(name) and not name.endswith("backward"):
        grouped = given["query"].shape[1] != given["key"].shape[1]
        return aten.scaled_dot_product_attention.default, {"enable_gqa": grouped}
    if _GPU_ATTENTION.fullmatch(name):
        sums = torch.empty(given["query"].shape[:3], device="meta")
        op = aten._scaled_dot_product_flash_attention_for_cpu_backward.default
        return op, {"logsumexp": sums, "dropout_p": 0.0, "is_causal": given.get("is_causal", False)}
    if not _GPU_LIBRARY.fullmatch(name):
        return None
    if name.endswith("convolution"):
        zeros = [0] * len(given["stride"])
        return aten.convolution.default, {"transposed": False, "output_padding": zeros}
    if name.endswith("backward"):
        return aten.native_batch_norm_backward.default, {"train": True, "output_mask": [True] * 3}
    return aten.native_batch_norm.default, {}


def portable(op: OpOverload, given: Arguments) -> tuple[OpOverload, Arguments]:
    """The same call as every device can make it. It returns `given` itself if nothing differs."""
    schema = schema_of(op)
    found = _equivalent(schema.short_name, given) if schema.namespace == "aten" else None
    if not found:
        return op, given
    other, arguments = found
    for name in (each.name for each in schema_of(other).arguments):
        for own in (name, *_RENAMED.get(name, "").split()):
            if own in given:
                arguments.setdefault(name, given[own])
    return other, arguments
