"""Products, convolutions and attention: their flops, and the axes along which they can be split.

Tensors may be anything that has a `shape`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Callable

from .families import entry_for, stem

Arguments = dict[str, Any]
Results = Sequence[Any]  # one for each of the schema's; None where it is absent

# Winograd's F(6x6, 3x3) has about 8 times the error of a sum in order, and much of it is the same
# for any number of channels. The upper end keeps TF32 well above the noise.
_TRANSFORM_ERROR, _LEAST_TRANSFORMED, _MOST_TRANSFORMED = 8, 1 << 16, 1 << 20


@dataclass
class Split:
    inputs: dict[str, int | None]  # an axis by the argument's name; other inputs are not split
    results: Sequence[int | None]
    is_linear: bool = False


@dataclass
class Product:
    multiplications: float
    terms: Sequence[float] = ()  # for each result, the length of its sums
    splits: list[Split] = field(default_factory=list)  # the best first


Builder = Callable[[Arguments, Results], Product]


def size(tensor: Any) -> int:
    return math.prod(tensor.shape)


def broadcast_axis(tensor: Any, axis: int, length: int) -> int | None:
    """The axis, counted from the end, unless the tensor is absent or is broadcast along it."""
    shape = getattr(tensor, "shape", ())
    return axis if len(shape) >= -axis and shape[axis] == length else None


def _matrices(left: str, right: str, bias: str = "", *, turned: bool = False) -> Builder:
    """`turned` says that the right factor has one row per column of the result."""

    def build(a: Arguments, results: Results) -> Product:
        x, w, y = a[left], a[right], results[0]
        batches = x.shape[0] if len(x.shape) > len(y.shape) >= 2 == len(w.shape) - 1 else 1
        terms = x.shape[-1] * batches
        splits = []
        rows = (left, -2, -2 if len(w.shape) > 1 else -1)
        for name, axis, of_result in [(right, -2 if turned else -1, -1), rows]:
            if len(a[name].shape) > 1:
                added = broadcast_axis(a.get(bias), of_result, y.shape[of_result])
                is_linear = "use_gelu" not in a and (a.get(bias) is None or added is not None)
                splits.append(Split({name: axis, bias: added}, [of_result], is_linear))
        splits.sort(key=lambda each: (not each.is_linear, -size(a[next(iter(each.inputs))])))
        return Product(size(y) * terms, [terms], splits)

    return build


def _as_if_transformed(terms: float, a: Arguments) -> float:
    """The length of a sum in order that is as inexact as Winograd's algorithm or an FFT, which
    libraries use for kernels that overlap at every step."""
    if any(step != 1 for step in a.get("stride") or ()) or math.prod(a["weight"].shape[2:]) == 1:
        return terms
    return max(terms, min(max(_TRANSFORM_ERROR**2 * terms, _LEAST_TRANSFORMED), _MOST_TRANSFORMED))


def _convolution(is_transposed: bool) -> Builder:
    def build(a: Arguments, results: Results) -> Product:
        name = "input" if "input" in a else "self"
        x, w, y = a[name], a["weight"], results[0]
        transposed, channels = a.get("transposed", is_transposed), 1 - len(w.shape)
        multiplications = size(x if transposed else y) * math.prod(w.shape[1:])
        splits = []
        if a.get("groups", 1) == 1:
            splits.append(Split({"weight": int(transposed), "bias": 0}, [channels], True))
        if len(x.shape) == len(w.shape):
            by_image = Split({name: 0}, [0], a.get("bias") is None)
            splits.insert(0 if by_image.is_linear and x.shape[0] >= 8 else 1, by_image)
        terms = _as_if_transformed(multiplications / max(size(y), 1), a)
        return Product(multiplications, [terms], splits)

    return build


def _convolution_backward(a: Arguments, results: Results) -> Product:
    """The gradient of the input is linear in the weight, and that of the weight in the input."""
    x, w, gradient, transposed = a["input"], a["weight"], a["grad_output"], a["transposed"]
    each = size(x if transposed else gradient) * math.prod(w.shape[1:])
    terms = [_as_if_transformed(each / max(size(y), 1), a) for y in (x, w)]
    terms.append(size(gradient) / gradient.shape[1])
    channels = int(not transposed)
    split = Split({"input": 1, "weight": channels}, [1, channels, None], True)
    wanted = sum(a["output_mask"][:2])
    return Product(each * wanted, terms, [split] if a["groups"] == 1 and wanted else [])


def _attention(a: Arguments, results: Results) -> Product:
    """The backward pass has three products over the keys' width, and two over the values'."""
    q, k, v = a["query"], a["key"], a["value"]
    queries, keys, is_backward = q.shape[-2], k.shape[-2], "grad_out" in a
    pairs: float = queries * keys
    if a.get("is_causal"):
        corner = min(queries, keys)
        pairs = corner * (corner + 1) / 2 + (queries - corner) * keys
    widths = 3 * q.shape[-1] + 2 * v.shape[-1] if is_backward else q.shape[-1] + v.shape[-1]
    splits = []
    for axis in sorted(range(len(q.shape) - 2), key=lambda axis: -q.shape[axis]):
        if q.shape[:-3] == k.shape[:-3] == v.shape[:-3] and k.shape[:-2] == v.shape[:-2]:
            axes: dict[str, int | None] = dict.fromkeys(_BY_HEAD, axis)
            axes["attn_mask"] = broadcast_axis(
                a.get("attn_mask"), axis - len(q.shape), q.shape[axis]
            )
            splits.append(Split(axes, [axis] * len(results)))
    terms = [max(queries * is_backward, keys) + q.shape[-1]] * len(results)
    return Product(math.prod(q.shape[:-2]) * pairs * widths, terms, splits)


def _layers(x: Any, weights: Sequence[Any], passes: int = 1) -> float:
    """Each position of `x` is multiplied by each matrix."""
    matrices = sum(size(each) for each in weights if len(getattr(each, "shape", ())) == 2)
    return passes * matrices * size(x) / max(int(x.shape[-1]), 1)


def _transformer(a: Arguments, _: Results) -> Product:
    x, keys = (a["query"], a["key"]) if "query" in a else (a["src"], a["src"])
    weights = [value for name, value in a.items() if "weight" in name]
    return Product(_layers(x, weights) + 2 * size(x) * keys.shape[-2])


def _recurrent(a: Arguments, _: Results) -> Product:
    is_backward = "grad_output" in a
    weights = a.get("params") or [a[f"weight{k + is_backward}"] for k in range(2)]
    return Product(_layers(a["input"] if "input" in a else a["data"], weights, 1 + is_backward))


def _einsum(a: Arguments, _: Results) -> Product:
    """Only for two operands with all their axes named; more can be multiplied in several orders."""
    operands = a["equation"].replace(" ", "").partition("->")[0].split(",")
    if len(operands) != 2 or "." in a["equation"]:
        return Product(0)
    named = (pair for each, x in zip(operands, a["tensors"]) for pair in zip(each, x.shape))
    return Product(math.prod(dict(sorted(named)).values()))


_BY_HEAD = ("query", "key", "value", "grad_out", "out", "logsumexp")
_PRODUCTS: dict[str, Builder] = {
    "b?mm|int_mm": _matrices("self", "mat2"),
    "weight_int8pack_mm": lambda a, results: Product(size(results[0]) * a["self"].shape[-1]),
    "addmm(_activation)?": _matrices("mat1", "mat2", "self"),
    "b?addbmm": _matrices("batch1", "batch2", "self"),
    "matmul|vdot": _matrices("self", "other"),
    "dot": _matrices("self", "tensor"),
    "mv": _matrices("self", "vec"),
    "addmv": _matrices("mat", "vec", "self"),
    "linear": _matrices("input", "weight", "bias", turned=True),
    r"(mkldnn_)?convolution(_mode)?|(slow_|thnn_)?conv(_dilated)?\dd(_forward)?": _convolution(
        False
    ),
    r"(slow_)?conv_transpose\dd": _convolution(True),
    "convolution_backward": _convolution_backward,
    "scaled_dot_product_(attention|flash_attention_for_cpu(_backward)?)": _attention,
    "multi_head_attention|transformer_encoder_layer_fwd": _transformer,
    "mkldnn_rnn_layer(_backward)?|lstm|gru|rnn_(tanh|relu)": _recurrent,
    "einsum": _einsum,
}


def product_of(short_name: str, arguments: Arguments, results: Results) -> Product | None:
    build = entry_for(_PRODUCTS, stem(short_name))
    return build(arguments, results) if build else None
