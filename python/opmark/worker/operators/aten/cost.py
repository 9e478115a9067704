"""The flops of a call and the bytes that it must touch, for the roofline."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ...buffers import span_of
from ...protocol import WireTensor
from .. import tensors
from ..definition import Description
from .call import Call
from .families import matches, stem
from .inputs import Arguments, Input, inputs_of
from .products import product_of

UNWRITTEN = r"(new_)?empty(_like|_strided|_permuted)?|resize(_as)?"

# Keys are "STEM.ARGUMENT", as patterns. Of these inputs, a call uses only the shape or the dtype.
_UNREAD = r"""(.*_like|new_.*|fill|zero|copy|uniform|normal|log_normal|cauchy|exponential|geometric
    |random|nll_loss(2d)?_backward|.*pool\dd(_with_indices)?_backward|.*_pad\dd_backward)\.self
    | (.*_as)\.(other|the_template) | .*\.(out|grad_input)"""
# Of these it reads as many elements as the first result has.
_GATHERED = r"""(embedding)\.weight | (index(_select)?|gather|take(_along_dim)?|masked_select
    |(narrow|slice|select|diagonal|as_strided)_copy|diag|upsample_nearest(_exact)?\dd)
    \.(self|input)"""
# In place, these change as many elements as `source` or `index` has. Only sums read them first.
_SCATTERS = r"index_(put(_impl)?|add|copy|fill|reduce)|scatter(_add|_reduce)?|put"


class Cost(NamedTuple):
    flops: float
    bytes: float
    only_writes: bool = False


def _elements(spec: WireTensor) -> int:
    """Those that are broadcast or overlap count once."""
    distinct = math.prod(n for n, stride in zip(spec.shape, spec.strides) if stride or not n)
    return min(distinct, span_of(spec.shape, spec.strides))


def _bytes(spec: WireTensor, elements: float) -> float:
    return float(getattr(torch, spec.dtype).itemsize * elements)


def _scattered(a: Arguments) -> float:
    target, index = a["self"], a.get("index")
    if index is None:
        indices = [each for each in a["indices"] if each]
        if any(each.dtype in (torch.bool, torch.uint8) for each in indices):
            return float(target.size / 2)
        others = (
            n for each, n in zip([*a["indices"], *[None] * target.rank], target.shape) if not each
        )
        return math.prod(np.broadcast_shapes(*(x.shape for x in indices))) * math.prod(others)
    by_slices = "dim" in a and "src" not in a and index.rank <= 1
    return float(index.size * (target.size / max(target.extent(a["dim"]), 1) if by_slices else 1))


def _in_triangle(shape: Sequence[int], diagonal: int, is_upper: bool) -> float:
    rows, columns = shape[-2:]
    below = np.clip(np.arange(rows) + diagonal + (not is_upper), 0, columns).sum(dtype=float)
    return math.prod(shape[:-2]) * float(rows * columns - below if is_upper else below)


def _in_windows(x: Input, a: Arguments) -> float:
    """A stride that is longer than the kernel skips elements."""
    kernel = a["weight"].shape[2:]
    strides = list(a["stride"]) * len(kernel)
    return x.size * math.prod(min(length / step, 1.0) for length, step in zip(kernel, strides))


def _read(name: str, x: Input, a: Arguments, result_size: int) -> float:
    key, whole = f"{name}.{x.name}", _elements(x.spec)
    is_output = x.name in ("out", "grad_input")
    if matches(_UNREAD, key) and (x.spec.updated or not is_output):
        return 0
    if key == "bernoulli.self" and "p" in a:
        return 0
    if key in ("convolution_backward.input", "convolution_backward.weight"):
        return whole * bool(a["output_mask"][x.name == "input"])
    if matches(r"b?add(b?mm|mv|r)\.self", key) and not a["beta"]:
        return 0
    if matches(r"embedding(_bag.*)?\.weight", key):
        low, high = a["indices"].facts.get("range", (0, x.shape[0]))
        return float(min(a["indices"].size, high - low, x.shape[0]) * math.prod(x.shape[1:]))
    if matches(r"nll_loss(2d|_nd)?(_forward)?\.self", key):
        return float(a["target"].size)
    if key == "trace.self":
        return min(x.shape)
    if matches(r"tri[lu]\.self", key):
        return min(whole, _in_triangle(x.shape, a["diagonal"], name == "triu"))
    if matches(r"(convolution|conv\dd)\.input", key) and not a.get("transposed"):
        return min(whole, _in_windows(x, a))
    return min(whole, result_size) if matches(_GATHERED, key) else whole


def cost_of(
    short_name: str, inputs: Sequence[Input], a: Arguments, outputs: Sequence[WireTensor]
) -> Cost:
    """`outputs` are the schema's results, without updated inputs. None of them is a view."""
    name, written = stem(short_name), tensors.present(outputs)
    if matches(UNWRITTEN, name):
        return Cost(0, 0)
    results = [x.spec for x in inputs if x.spec.updated] + [
        None if y.absent else y for y in outputs
    ]
    product = product_of(short_name, a, results)
    flops = product.multiplications * (8 if inputs[0].dtype.is_complex else 2) if product else 0
    moved = sum(_bytes(y, _elements(y)) for y in written if not y.optional)
    only_writes = True
    for x in inputs:
        elements = _read(name, x, a, math.prod(written[0].shape) if written else x.size)
        only_writes &= elements <= 1
        if x.spec.updated and matches(_SCATTERS, name):
            adds = a.get("accumulate") or a.get("reduce") or name.endswith("_add")
            elements = min(_scattered(a), x.size) * (2 if adds else 1)
        elif x.spec.updated:
            elements += x.size
        moved += _bytes(x.spec, elements)
    return Cost(flops, moved, only_writes)


def add_cost(call: Call, case: Description) -> None:
    is_view = call.plain.aliases or call.plain.reshapes_self
    cost = (
        Cost(0, 0) if is_view else cost_of(call.schema.short_name, *inputs_of(call), call.outputs)
    )
    case.flops, case.bytes, case.only_writes = cost.flops or None, cost.bytes, cost.only_writes


def flops_of(op: Any, args: Sequence[Any], kwargs: dict[str, Any], result: Any) -> float:
    """For a call that a dispatch mode has seen. Its tensors may be on the `meta` device."""
    parameters = op._schema.arguments
    a = {each.name: each.default_value for each in parameters}
    a.update(zip((each.name for each in parameters), args), **kwargs)
    results = result if isinstance(result, (tuple, list)) else [result]
    product = product_of(op.overloadpacket.__name__, a, results)
    return 2 * product.multiplications if product else 0
