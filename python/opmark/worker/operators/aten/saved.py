"""Inputs that are results of another operator, such as those that a forward pass saves."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable

import torch

from ...protocol import WireTensor
from .. import tensors
from .families import entry_for, stem
from .inputs import Arguments, Input


@dataclass
class Source:
    """The operator gets the arguments of the same names, those of `more`, and its own defaults."""

    operator: str  # "" stands for the name without "_backward"
    results: dict[str, int]  # for each input that it supplies, the position of the result
    more: Callable[[Arguments], Arguments] = field(default=lambda _: {})


def _new(name: str, shape: tuple[int, ...], dtype: str) -> Input:
    """An input that only the other operator has."""
    return Input(WireTensor(name, dtype, list(shape), tensors.dense_strides(shape)), {})


def _like(saved: str, name: str = "self", **fixed: Any) -> Callable[[Arguments], Arguments]:
    return lambda a: {name: _new(name, a[saved].shape, a[saved].spec.dtype), **fixed}


def _batch_norm(a: Arguments) -> Arguments:
    return {"running_mean": None, "running_var": None, "training": True, "momentum": 0.1}


def _adaptive(a: Arguments, axes: int) -> Arguments:
    return {"output_size": a["indices"].shape[-axes:]}


def _fractional(a: Arguments) -> Arguments:
    axes, x = len(a["output_size"]), a["self"]
    shape = (*(1, *x.shape[:-axes])[-2:], axes)
    return {"random_samples": _new("random_samples", shape, x.spec.dtype)}


def _bags(a: Arguments) -> Arguments:
    """In float64, PyTorch takes the path that fills all its results."""
    rows = a.get("num_weights") or a["weight"].shape[0]
    return {
        "weight": _new("weight", (rows, a["grad"].shape[1] if a["mode"] == 2 else 1), "float64"),
        "per_sample_weights": None,
        "include_last_offset": a["grad"].shape[0] < a["offsets"].size,
    }


def _recurrent(a: Arguments) -> Arguments:
    return {"cx_": a["cx_tmp"], **{f"weight{k}": a[f"weight{k + 1}"] for k in range(4)}}


_STATISTICS = {"mean": 1, "rstd": 2, "save_mean": 1, "save_invstd": 2, "save_var": 2}
_SOFTMAX = _like("output", half_to_float=False)

# By the pattern of the stem of the operator that takes the inputs.
_SOURCES = {
    "softmax_backward_data": Source("_softmax", {"output": 0}, _SOFTMAX),
    "log_softmax_backward_data": Source("_log_softmax", {"output": 0}, _SOFTMAX),
    "(sigmoid|tanh)_backward": Source("", {"output": 0}, _like("output")),
    "(layer|group)_norm_backward": Source("", _STATISTICS, lambda _: {"eps": 1e-5}),
    "batch_norm_backward": Source("native_batch_norm", _STATISTICS, _batch_norm),
    "fused_rms_norm_backward": Source("", {"rstd": 1}),
    "weight_norm_interface_backward": Source(
        "", {"saved_norms": 1}, lambda a: {"v": a["saved_v"], "g": a["saved_g"]}
    ),
    r"max_pool\dd_with_indices_backward": Source("", {"indices": 1}),
    "adaptive_max_pool2d_backward": Source("", {"indices": 1}, lambda a: _adaptive(a, 2)),
    "adaptive_max_pool3d_backward": Source("", {"indices": 1}, lambda a: _adaptive(a, 3)),
    r"fractional_max_pool\dd_backward": Source("", {"indices": 1}, _fractional),
    "nll_loss_backward": Source("nll_loss_forward", {"total_weight": 1}),
    "nll_loss2d_backward": Source("nll_loss2d_forward", {"total_weight": 1}),
    "multilabel_margin_loss_backward": Source("multilabel_margin_loss_forward", {"is_target": 1}),
    "log_sigmoid_backward": Source("log_sigmoid_forward", {"buffer": 1}),
    "scaled_dot_product_flash_attention_for_cpu_backward": Source("", {"out": 0, "logsumexp": 1}),
    "cdist_backward": Source("_cdist_forward", {"cdist": 0}),
    "pdist_backward": Source("_pdist_forward", {"pdist": 0}),
    "ctc_loss_backward": Source("", {"neg_log_likelihood": 0, "log_alpha": 1}),
    "embedding_bag_.*backward": Source(
        "_embedding_bag", {"offset2bag": 1, "bag_size": 2, "maximum_indices": 3}, _bags
    ),
    "segment_reduce_backward": Source("segment_reduce", {"output": 0}),
    "mkldnn_rnn_layer_backward": Source("", {"output": 0, "hy_": 1, "cy_": 2}, _recurrent),
    "lu_(solve|unpack)": Source(
        "linalg_lu_factor_ex",
        {"LU": 0, "pivots": 1, "LU_data": 0, "LU_pivots": 1},
        lambda a: _like("LU" if "LU" in a else "LU_data", "A")(a),
    ),
    "ldl_solve": Source("linalg_ldl_factor_ex", {"LD": 0, "pivots": 1}, _like("LD")),
    "householder_product": Source("geqrf", {"input": 0, "tau": 1}, _like("input")),
    "or[gm]qr": Source("geqrf", {"self": 0, "input2": 1}, _like("self")),
}


def source_of(
    short_name: str, arguments: Arguments
) -> tuple[Any, Arguments, dict[str, int]] | None:
    """The other operator's overloads, its arguments, and the places of the results in use."""
    source = entry_for(_SOURCES, stem(short_name))
    if not source:
        return None
    operator = getattr(torch.ops.aten, source.operator or short_name.removesuffix("_backward"))
    given = {**arguments, **source.more(arguments)}
    wanted = {each.name: each for each in operator.default._schema.arguments}
    optional = {name: None for name, each in wanted.items() if not each.has_default_value()}
    return operator, optional | {k: v for k, v in given.items() if k in wanted}, source.results


def run(operator: Any, arguments: Arguments) -> list[torch.Tensor]:
    values = {k: v.values if isinstance(v, Input) else v for k, v in arguments.items()}
    with torch.enable_grad():  # oneDNN's recurrent layers save nothing without it
        results = operator(**values)
    return list(results) if isinstance(results, tuple) else [results]
