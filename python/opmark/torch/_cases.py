"""Makes the PyTorch call that a case's id describes, on tensors whose values are not set."""

import contextlib
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote

import torch

from ..worker.operators.aten.schema import Argument, schema_of
from . import _registry

Params = dict[str, str]
Calls = Iterator[Callable[[], object]]

# Operators that PyTorch answers with those of our table. No other one is ever run.
_WRAPPERS = re.compile(
    r"aten\.(linear|matmul|scaled_dot_product_attention|(log_)?softmax|layer_norm|max_pool1d"
    r"|clone|contiguous|reshape|_to_copy|grid_sampler|fft_i?[rh]?fft[2n]?)"
)
# A recording holds the first of each pair where a model in inference calls the second.
_SAME_WORK = {"max_pool2d_with_indices": "max_pool2d", "_fused_rms_norm": "rms_norm"}
_TENSOR = re.compile(r"(?:([a-z]\w*):)?(scalar|\d+(?:x\d+)*)(?:@([\d,]+))?(?::.*)?")
_PADDINGS = ("zeros", "border", "reflection")


def _ints(text: str) -> list[int]:
    return [] if text in ("", "empty", "scalar") else [int(n) for n in re.split("[x,]", text)]


def _empty(dtype: str, shape: str, strides: str | None = None) -> Any:
    """Memory that is never touched costs next to nothing."""
    options = {"dtype": getattr(torch, dtype), "device": "cpu"}
    if strides:
        return torch.empty_strided(_ints(shape), _ints(strides), **options)
    return torch.empty(_ints(shape), **options)


def _value(argument: Argument, text: str, dtype: str, earlier: dict[str, Any]) -> Any:
    if text == "none" and argument.nullable:
        return None
    if argument.kind == "tensor":
        if text.startswith("same:"):
            return earlier[text.removeprefix("same:")]
        if not (parts := _TENSOR.fullmatch(text)):
            raise ValueError(f"{text} is no tensor")
        return _empty(parts[1] or dtype, parts[2], parts[3])
    named = partial(getattr, torch)
    parsers: dict[str, Callable[[str], Any]] = {
        "dtype": named,
        "layout": named,
        "memory_format": named,
    }
    parsers |= {"bool": "true".__eq__, "int": int, "ints": _ints, "text": unquote}
    return parsers.get(argument.kind, float)(text)


def _aten(full_name: str, params: Params) -> Calls:
    name, _, overload = full_name.removeprefix("aten.").partition(".")
    op = getattr(getattr(torch.ops.aten, name), overload or "default")
    given: dict[str, Any] = {}
    for each in schema_of(op).arguments:
        if each.id_name in params:
            text = params[each.id_name]
            given[each.name] = _value(each, text, params.get("dtype", "float32"), given)
        elif each.nullable and not each.has_schema_default:
            given[each.name] = None
    if name in _SAME_WORK:
        yield partial(getattr(torch.ops.aten, _SAME_WORK[name]).default, **given)
    if name != "_fused_rms_norm":
        yield partial(op, **given)


def _input(params: Params) -> Any:
    return _empty(params["dtype"], params["shape"], params.get("strides"))


def _transpose(_: str, params: Params) -> Calls:
    x = _input(params)
    perm = _ints(params["perm"]) if "perm" in params else list(reversed(range(x.ndim)))
    yield partial(x.permute(perm).clone, memory_format=torch.contiguous_format)


def _cumsum(_: str, params: Params) -> Calls:
    if "true" not in (params.get("exclusive"), params.get("reverse")):
        yield partial(torch.cumsum, _input(params), int(params.get("axis", 0)))


def _fourier(name: str, params: Params) -> Calls:
    x, norm = _input(params), params.get("norm")
    axes = _ints(params["axes"]) if "axes" in params else list(range(x.ndim))
    lengths = [x.shape[axis] for axis in axes]
    if name == "irfftn":
        lengths[-1] = 2 * lengths[-1] - 2 + (params.get("odd") == "true")
    yield partial(getattr(torch.fft, name), x, lengths, axes, norm)
    if len(axes) == 1:  # Real input then takes another path.
        yield partial(getattr(torch.fft, name.removesuffix("n")), x, lengths[0], axes[0], norm)


def _sampler(_: str, params: Params) -> Calls:
    x = _input(params)
    sides = _ints(params["target_shape"]) if "target_shape" in params else x.shape[2:]
    grid = x.new_empty(len(x), 2, *sides).permute(0, 2, 3, 1)
    padding = _PADDINGS.index(params.get("padding", "zeros"))
    yield partial(
        torch.grid_sampler_2d, x, grid, 0, padding, params.get("align_corners") != "false"
    )


_BUILT_IN: dict[str, Callable[[str, Params], Calls]]
_BUILT_IN = {"transpose": _transpose, "cumsum": _cumsum, "BilinearSampler": _sampler}
_BUILT_IN |= dict.fromkeys(("fftn", "ifftn", "rfftn", "irfftn"), _fourier)


def can_replay(operator: str) -> bool:
    return (
        operator in _BUILT_IN
        or operator.removeprefix("aten.") in _SAME_WORK
        or operator in _registry.operators()
        or bool(_WRAPPERS.fullmatch(operator))
    )


def replay(case: str) -> None:
    """Does nothing with a call that libopmark declines, or that this PyTorch does not know."""
    name, *pairs = case.split("/")
    with contextlib.suppress(AttributeError, LookupError, RuntimeError, TypeError, ValueError):
        params = dict(pair.split("=", 1) for pair in pairs)
        if name in _BUILT_IN or can_replay(".".join(name.split(".")[:2])):
            for call in _BUILT_IN.get(name, _aten)(name, params):
                call()
