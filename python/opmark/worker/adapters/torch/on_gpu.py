"""An ATen case is described by what the CPU's kernel takes and returns. This bridges the places in
which PyTorch's CUDA kernels differ."""

from __future__ import annotations

import dataclasses
import re
from functools import partial
from typing import Any, Callable

import torch

from ...aten_call import AtenCall
from ...aten_torch import OpOverload
from ...hosted import Case, Kernel, UnsupportedError
from .._types import Function

Arguments = dict[str, Any]
Prepare = Callable[[Case, OpOverload, Arguments], Kernel]

_CPU_ATTENTION = "aten._scaled_dot_product_flash_attention_for_cpu"
# Keys are "OPERATOR.ARGUMENT". CUDA's kernels take the first in float32, the others on the host.
_STATISTICS = re.compile(r"\w*(layer|batch)_norm_backward\.(mean|rstd|save_\w+)")
_ON_HOST = re.compile(
    r"_pack_padded_sequence\.lengths|\w+\.batch_sizes|_foreach_\w+\.scalars"
    r"|tensor_split\.tensor_indices_or_sections"
)


def is_cpu_attention(call: AtenCall) -> bool:
    return call.name.startswith(_CPU_ATTENTION)


def _saved_sums(out: torch.Tensor) -> torch.Tensor:
    """The logsumexp that a fused kernel has saved. One of them pads it, and one adds an axis."""
    node = out.grad_fn
    while node:
        for name in ("_saved_logsumexp", "_saved_log_sumexp"):
            if hasattr(node, name):
                return getattr(node, name).flatten(2)[..., : out.shape[-2]]
        node = node.next_functions[0][0] if node.next_functions else None
    raise UnsupportedError("on a GPU, only a fused kernel in eager mode shows its logsumexp")


def _attention(case: Case, given: Arguments, compiler: Function | None) -> Kernel:
    """By the kernel that PyTorch picks for a model. A backward pass follows an untimed forward
    pass, of which the case's `out` and `logsumexp` are the results too."""
    is_backward = "grad_out" in given
    saves = is_backward or not case.specs[-1].optional
    inputs = [given[name].detach().requires_grad_(saves) for name in ("query", "key", "value")]
    options = {name: given[name] for name in ("attn_mask", "dropout_p", "is_causal", "scale")}
    if inputs[0].shape[1] != inputs[1].shape[1]:
        options["enable_gqa"] = True
    if options["is_causal"] and options["attn_mask"] is not None:
        raise UnsupportedError("on a GPU, PyTorch's attention takes a mask or is_causal, not both")

    def attend(*tensors: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(*tensors, **options)

    forward = partial(compiler(attend) if compiler else attend, *inputs)
    kernel = Kernel(forward, own_layout=True, method=lambda: "scaled_dot_product_attention")
    if not is_backward:
        kernel.unpack = lambda out: (out, _saved_sums(out) if saves else None)
        return kernel
    outs = [forward()]
    kernel.call = lambda: torch.autograd.grad(outs, inputs, given["grad_out"], retain_graph=True)
    kernel.refresh = lambda: outs.__setitem__(0, forward())
    return kernel


def _converted(key: str, value: Any) -> Any:
    if isinstance(value, torch.Tensor) and _ON_HOST.fullmatch(key):
        return value.cpu()
    if isinstance(value, torch.Tensor) and _STATISTICS.fullmatch(key):
        return value.to(torch.promote_types(value.dtype, torch.float32))
    return value


def as_on_cpu(case: Case, results: tuple[Any, ...]) -> tuple[Any, ...]:
    """What a kernel saves for the backward pass has another dtype here, or another shape if only
    that pass can interpret it. Zeros take its place then, which fail any check of values."""
    fitted = list(results)
    for k, spec in list(enumerate(case.specs[len(case.inputs) :]))[1 : len(results)]:
        result, dtype = results[k], getattr(torch, spec.dtype)
        if spec.absent or spec.in_list or not isinstance(result, torch.Tensor):
            continue
        if list(result.shape) != spec.shape:
            fitted[k] = None if spec.optional else result.new_zeros(spec.shape, dtype=dtype)
        elif result.dtype == torch.float32 and dtype.itemsize == 2:
            fitted[k] = result.to(dtype)
    return tuple(fitted)


def kernel(
    case: Case, op: OpOverload, given: Arguments, prepare: Prepare, compiler: Function | None
) -> Kernel:
    call = AtenCall.of(case)
    if is_cpu_attention(call):
        return _attention(case, given, compiler)
    has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CUDA")
    if not has_kernel or re.search("mkldnn|nnpack", call.name):
        raise UnsupportedError(f"PyTorch has {call.name} only on the CPU")
    short_name = call.name.partition(".")[2]
    arguments = {name: _converted(f"{short_name}.{name}", each) for name, each in given.items()}
    copied = [name for name in given if arguments[name] is not given[name]]

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def refresh() -> None:
        for name in copied:
            arguments[name].copy_(given[name])

    return dataclasses.replace(
        prepare(case, op, arguments),
        refresh=refresh,
        unpack=lambda returned: as_on_cpu(case, call.outputs(returned)),
    )
