"""Chooses how the results of a call are judged. verdict/plan.py explains the choices."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from ...buffers import span_of
from ...protocol import WireTensor
from ...verdict.plan import Axes, Plan
from .. import tensors
from . import randomness, ties
from .call import Call
from .cost import UNWRITTEN
from .families import entry_for, family, matches, stem
from .inputs import Arguments, Input, inputs_of
from .products import Split, broadcast_axis, product_of
from .reference import Reference

_LARGE_PRODUCT = 1 << 18  # multiplications, from which a projection pays
_COSTLY_PRODUCT = 1 << 26

_FILLS = r"(new_)?(zeros?|ones|full|fill)(_like)?|eye|scalar_tensor|efficientzerotensor"
# These round nothing: they move or select values, or work on their bits.
_EXACT = rf"""{_FILLS}|clone|(to_)?copy|.*_copy|contiguous|cat|stack|chunk_cat|block_diag|diag_embed
    |embedding|index(_select|_fill)?|masked_index|gather|take(_along_dim)?|where|flip|roll|rot90
    |masked_(select|fill|scatter)(_backward)?|repeat(_interleave)?|tri[lu]|im2col|.*_pad(\dd|_nd)
    |(pixel|channel)_(un)?shuffle|(select|slice|diagonal|as_strided)_scatter|max_unpool\dd
    |(select|slice|diagonal|threshold|hardtanh)_backward|upsample_nearest(_exact)?\dd
    |m?sort|topk|(a|f|cum)?(max|min)(imum)?|aminmax|(nan)?median|kthvalue|mode|.*unique.*
    |(adaptive_|fractional_)?max_pool\dd(_with_indices)?|clamp(_min|_max)?|clip|relu6?|hardtanh
    |threshold|neg|sign|floor|ceil|trunc|copysign|nan_to_num|nextafter|frexp|histc
    |local_scalar_dense"""
_EXACT_UNLESS_SUMMING = r"index_put(_impl)?|put|scatter"
# Kernels of these must keep their sums in float32, whatever PyTorch's own kernels do.
_STRICT = r"sum|mean|(safe_|log_)?softmax|(layer|rms|fused_rms)_norm"
_POINTWISE = r"""(to_)?copy|fill|zero|masked_fill|rsub|floor_divide|hardswish|leaky_relu
    |(elu|hardswish|hardsigmoid|hardtanh|leaky_relu|mish|softplus)_backward"""
_BY_IMAGE = r".*(pool|_pad)\dd(_with_indices)?(_backward)?|upsample_.*(?<!backward)|grid_sampler.*"
# The positions of the results that only PyTorch's own backward kernels can interpret.
_UNSPECIFIED = {
    r"embedding_bag(_forward_only)?": (1, 2, 3),
    r"ctc_loss|log_sigmoid_forward": (1,),
    r"mkldnn_rnn_layer": (3,),
    r"batch_norm_(no_update|with_update|impl_index)": (3, 4),
}


def _is_float(spec: WireTensor) -> bool:
    return "float" in spec.dtype or "complex" in spec.dtype


def _is_exact(call: Call, a: Arguments, results: list[WireTensor]) -> bool:
    """A comparison rounds its scalar to the tensor's dtype first, so float64 would differ."""
    name, specs = stem(call.schema.short_name), tensors.present(call.inputs)
    if call.plain.aliases or call.plain.reshapes_self or not any(map(_is_float, results)):
        return True
    only_writes = matches(_EXACT_UNLESS_SUMMING, name) and not (
        a.get("accumulate") or a.get("reduce")
    )
    to_whole = name == "round" and "decimals" not in a
    # Kernels round differently from float64 to 16 bits: at once, or through float32.
    is_wide = any(spec.dtype in ("float64", "complex128") for spec in specs)
    may_round_twice = is_wide and any(spec.dtype.endswith("float16") for spec in results)
    return (only_writes or to_whole or matches(_EXACT, name)) and not may_round_twice


def _axes(
    split: Split, inputs: list[Input], a: Arguments, results: Sequence[WireTensor | None]
) -> Axes | None:
    """None if one tensor is two arguments that are split differently, or the axis is too short."""
    chosen: dict[Input, int | None] = {}
    for name, x in a.items():
        axis = split.inputs.get(name)
        if isinstance(x, Input) and chosen.setdefault(x, axis) != axis:
            return None
    of_results = [(y, axis) for y, axis in zip(results, split.results) if y]
    chosen.update((x, axis) for x in inputs for y, axis in of_results if y is x.spec)
    pairs = [*((x.spec, chosen.get(x)) for x in inputs), *of_results]
    if min((x.shape[axis] for x, axis in pairs if axis is not None), default=0) < 2:
        return None
    axes = [None if axis is None else axis % len(x.shape) for x, axis in pairs]
    return Axes(axes[: len(inputs)], axes[len(inputs) :])


def _independent_axes(call: Call, a: Arguments, results: list[WireTensor]) -> list[Split]:
    """For operators that work on each element, row, image or channel alone."""
    name, shape = stem(call.schema.short_name), results[0].shape
    given = {key: x for key, x in a.items() if isinstance(x, Input)}
    rank, everywhere = len(shape), len(results)
    if torch.Tag.pointwise in call.op.tags or matches(_POINTWISE, name):
        free = list(range(rank))
    elif matches(r"(safe_|log_)?softmax(_backward_data)?|cumsum", name) and rank:
        free = [axis for axis in range(rank) if axis != a["dim"] % rank]
    elif matches(r"(layer|rms|fused_rms)_norm", name) and rank > len(a["normalized_shape"]):
        leading = range(rank - len(a["normalized_shape"]))
        return [Split({"input": axis}, [axis] * everywhere) for axis in _longest(shape, leading)]
    elif matches(_BY_IMAGE, name) and all(x.rank == rank for x in given.values()):
        return [Split(dict.fromkeys(given, 0), [0] * everywhere)]
    elif matches(r"batch_norm(_legit.*|_backward|_(no|with)_update)?", name):
        channels = {key: _channel_axis(x.shape) for key, x in given.items()}
        return [Split(channels, [_channel_axis(y.shape) for y in results])]
    elif name == "nll_loss_backward" and rank == 2:
        return [Split({"self": 0, "target": 0, "grad_output": None if a["reduction"] else 0}, [0])]
    elif name == "embedding_dense_backward":
        return [Split({"grad_output": -1}, [-1])]
    else:
        return []
    return [
        Split(
            {key: broadcast_axis(x, axis - rank, shape[axis]) for key, x in given.items()},
            [axis] * everywhere,
        )
        for axis in _longest(shape, free)
    ]


def _channel_axis(shape: Sequence[int]) -> int | None:
    """Of an image, or of a statistic, which has no elements where it is not used."""
    return min(len(shape) - 1, 1) if math.prod(shape) else None


def _longest(shape: Sequence[int], axes: Sequence[int]) -> list[int]:
    """Of those that are long enough for any number of slices, the outermost comes first."""
    return sorted(axes, key=lambda axis: -min(shape[axis], math.prod(shape) >> 19))


def _terms(name: str, inputs: list[Input], a: Arguments, results: list[WireTensor]) -> list[float]:
    if matches(r"(nan)?(sum|mean)|vector_norm|adaptive_avg_pool\dd", name):
        return [inputs[0].size / max(math.prod(results[0].shape), 1)]
    if matches(r"(safe_|log_)?softmax", family(name)):
        return [inputs[0].extent(a["dim"])]
    return []


def _unspecified(call: Call, a: Arguments, results: list[WireTensor]) -> set[int]:
    name = stem(call.schema.short_name)
    places = [*(entry_for(_UNSPECIFIED, name) or ())]
    places += [1] * (matches(r"nll_loss(2d)?_forward", name) and not a["reduction"])
    names = [each for place, each in enumerate(call.plain.returns) if place in places]
    # These factor either A or its transpose, whichever suits its strides.
    names += ["LU", "pivots"] * matches(r"solve_ex|det|slogdet", name)
    return {number for number, spec in enumerate(results) if spec.name in names}


def plan_of(call: Call, reference: Reference) -> Plan:
    name, (inputs, a) = stem(call.schema.short_name), inputs_of(call)
    updated = [x.spec for x in inputs if x.spec.updated]
    results = updated + tensors.present(call.outputs)
    if matches(UNWRITTEN, name):
        return Plan(instead=lambda *_: None, checked="shapes and dtypes")
    if randomness.is_random(call, a):
        instead, checked = randomness.check_for(call, reference.native)
        return Plan(instead=instead, checked=checked)
    in_schema = [*updated, *(None if y.absent else y for y in call.outputs)]
    product = product_of(call.schema.short_name, a, in_schema)
    plan = Plan(
        reference.native,
        exact=_is_exact(call, a, results),
        lenient=not matches(_STRICT, name) and (not product or "backward" in name),
        counts={k for k, x in enumerate(inputs) if x.name in ("n", "state_steps")},
        settle=ties.settle_for(call),
        unspecified=_unspecified(call, a, results),
        may_be_constant=matches(_FILLS, name) or not any(x.size > 1 for x in inputs),
        caveat=reference.caveat,
    )
    if product:
        plan.terms = [terms for terms, y in zip(product.terms, in_schema) if y]
        splits = product.splits
    else:
        plan.terms, splits = _terms(name, inputs, a, results), _independent_axes(call, a, results)
        in_schema = [*results]
    found = ((each, _axes(each, inputs, a, in_schema)) for each in splits)
    split, plan.slices = next((each for each in found if each[1]), (None, None))
    if product and split and not plan.exact:
        is_large = product.multiplications >= _LARGE_PRODUCT
        plan.linear = plan.slices if split.is_linear and is_large else None
        plan.costly = not split.is_linear and product.multiplications >= _COSTLY_PRODUCT
    return plan


def check_bytes(call: Call, plan: Plan) -> int | None:
    """The memory that the reference process needs, or None for the usual estimate."""
    inputs = tensors.present(call.inputs)
    results = [spec for spec in inputs if spec.updated] + tensors.present(call.outputs)

    def elements(spec: WireTensor) -> int:
        return max(math.prod(spec.shape), span_of(spec.shape, spec.strides))

    own = sum(elements(x) * getattr(torch, x.dtype).itemsize for x in [*inputs, *results])
    if plan.exact:
        return int(3 * own)
    if not plan.slices:
        return None
    whole = sum(elements(x) for x, axis in zip(inputs, plan.slices.inputs) if axis is None)
    return int(2 * own + 8 * (4 * whole + sum(map(elements, results))))
