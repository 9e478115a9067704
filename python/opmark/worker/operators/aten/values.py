"""Draws valid and realistic inputs for a call.

An input gets the first of these that applies: the structure that its operator needs (indices.py),
what the id says, the result of a forward pass (saved.py), its domain or usual scale (domains.py).
"""

from __future__ import annotations

import functools
import math
import zlib
from typing import Callable

import numpy as np
import torch

from ...verdict.floats import Array
from .. import tensor_params, tensors
from ..definition import BadCaseError
from . import domains, indices, saved
from .arrays import to_array
from .call import Call
from .families import entry_for, family, matches, stem
from .inputs import Arguments, Input, Recipe, inputs_of

_USUAL_INTEGERS = (0, 100)
_LARGEST_SHUFFLE = 1 << 20  # elements; a larger tensor is rotated

# The inputs whose values decide the time, through branches that a processor would learn.
_VARIED = r"""((arg|m)?sort|topk|kthvalue|(nan)?(median|quantile)|mode|.*unique.*|nonzero.*|argwhere
    |searchsorted|bucketize)\.self | isin\.elements | masked_select\.mask"""
# Where the results' shapes depend on values, they do not depend on these inputs.
_ONLY_COPIED = r"""(masked_select|index|repeat_interleave)\.self | bincount\.weights
    | (ctc_loss|lstsq)\..* | pack_padded_sequence\.input"""
# Nor do they depend on the order of the elements, for these operators.
_ANY_ORDER = r"""nonzero.*|argwhere|where|masked_select|index|unique2?|bincount|one_hot
    |repeat_interleave"""
# Saved results whose shapes depend on the path that the forward pass took.
_UNREAD_IN_SOME_MODES = "offset2bag|bag_size|maximum_indices|buffer|total_weight"
_REFLECTORS = "tau|input2"  # a call may use only the first few of a QR decomposition's


def _key(short_name: str, x: Input) -> str:
    return f"{family(short_name)}.{x.name}"


def _as_the_id_says(x: Input, arguments: Arguments) -> torch.Tensor:
    kind = x.facts.get("values")
    if kind == "mask" and "range" in x.facts and x.is_float:  # the two ends of the range
        low, high = x.facts["range"]
        return torch.where(domains.visible_keys(x), high, torch.tensor(low, dtype=torch.float64))
    if kind == "mask":
        return indices.mask(x, arguments) if x.name != "attn_mask" else domains.visible_keys(x)
    if x.is_float:
        if kind == "distinct":
            raise BadCaseError(f"{x.name}: only integers can be :distinct")
        values = x.uniform(*x.facts["range"]) if "range" in x.facts else x.normal()
    else:
        is_bool = x.dtype == torch.bool
        least, most = (0, 1) if is_bool else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        usual = (0, 2) if is_bool else (0, max(_USUAL_INTEGERS[1], x.size * (kind == "distinct")))
        low, high = x.range_within(least, most + 1) if "range" in x.facts else usual
        if kind == "distinct" and x.size > high - low:
            raise BadCaseError(f"{x.name}: there are no {x.size} distinct values in {low}..{high}")
        high = min(high, (1 << 63) - 1)
        values = x.distinct(low, high, x.size) if kind == "distinct" else x.integers(low, high)
    return values.sort().values if kind == "sorted" else values


def _by_dtype(x: Input, arguments: Arguments) -> torch.Tensor:
    if x.dtype == torch.bool:
        return indices.mask(x, arguments)
    if not x.is_float:
        return x.integers(*_USUAL_INTEGERS)
    target = arguments.get("dtype") or getattr(arguments.get("self"), "spec", x.spec).dtype
    # Converting a negative number to an unsigned integer is undefined.
    return x.uniform(*_USUAL_INTEGERS) if str(target).startswith("uint") else x.normal()


def _special_recipe(short_name: str, x: Input) -> Recipe | None:
    """One whose values no variant may change."""
    key = _key(short_name, x)
    if not x.is_float and (structure := entry_for(indices.STRUCTURES, key)):
        return structure
    if tensor_params.is_bounded(x.facts):
        return _as_the_id_says
    is_truth = matches(r"(any|all)\.self", key)
    return entry_for(domains.DOMAINS if x.is_float and not is_truth else indices.USUAL, key)


def _prepare(short_name: str, x: Input, arguments: Arguments, generator: torch.Generator) -> None:
    scaled = entry_for(domains.SCALES, _key(short_name, x)) if x.is_float else None
    recipe = _special_recipe(short_name, x) or scaled or _by_dtype
    x.generator, x.make = generator, functools.partial(recipe, x, arguments)


def _take_from_source(short_name: str, arguments: Arguments, generator: torch.Generator) -> None:
    source = saved.source_of(short_name, arguments)
    if not source:
        return
    operator, its_arguments, places = source
    for x in its_arguments.values():
        if isinstance(x, Input) and x not in arguments.values():
            _prepare(operator.__name__, x, its_arguments, generator)
    results = functools.cache(lambda: saved.run(operator, its_arguments))

    def take(x: Input, place: int, otherwise: Callable[[], torch.Tensor]) -> torch.Tensor:
        if not x.size:
            return otherwise()
        result = results()[place]
        result = result[..., : x.extent(-1)] if matches(_REFLECTORS, x.name) else result
        if result.numel() == x.size:
            return result
        if not matches(_UNREAD_IN_SOME_MODES, x.name):
            shape = "x".join(map(str, result.shape))
            raise BadCaseError(f"{x.name} must have the shape that {operator} gives it, {shape}")
        return otherwise()

    for name, place in places.items():
        x = arguments.get(name)
        if isinstance(x, Input) and not (x.is_float and tensor_params.is_bounded(x.facts)):
            x.make = functools.partial(take, x, place, x.make)


def _decides_shapes(call: Call, x: Input) -> bool:
    return call.has_dynamic_shapes and not matches(_ONLY_COPIED, _key(call.schema.short_name, x))


def _shuffled(x: Input, values: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    if x.size > _LARGEST_SHUFFLE:
        return values.flatten().roll(int(torch.randint(x.size, (), generator=generator)))
    return values.flatten()[torch.randperm(x.size, generator=generator)]


def _generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


@functools.lru_cache(maxsize=1)
def _fixed_values(call: Call) -> dict[int, torch.Tensor]:
    """Those of the latest case's inputs that every draw shares, by position."""
    return {}


def _keep(call: Call, k: int, x: Input, generator: torch.Generator) -> None:
    """Draws the input once, from a seed of its own. Later draws can only change its order."""
    make, fixed = x.make, _fixed_values(call)
    keeps_order = (
        x.spec.constant
        or x.facts.get("values") == "sorted"
        or x.spec.strides != tensors.dense_strides(x.shape)
        or not matches(_ANY_ORDER, stem(call.schema.short_name))
    )

    def kept() -> torch.Tensor:
        if k not in fixed:
            x.generator = _generator(zlib.crc32(f"{k} {x.shape}".encode()))
            fixed[k] = x.laid_out(make())
        return fixed[k] if keeps_order else _shuffled(x, fixed[k], generator)

    x.make = kept


def draw(call: Call, rng: np.random.Generator) -> list[Array]:
    """One array per input that is present, in its own dtype and layout."""
    name, generator = call.schema.short_name, _generator(int(rng.integers(1 << 62)))
    inputs, arguments = inputs_of(call)
    for x in inputs:
        _prepare(name, x, arguments, generator)
    _take_from_source(name, arguments, generator)
    for k, x in enumerate(inputs):
        if x.spec.constant or _decides_shapes(call, x):
            _keep(call, k, x, generator)
    try:
        return [to_array(x.values) for x in inputs]
    except (IndexError, RuntimeError, ValueError):
        # A recipe trips over shapes that do not fit, and PyTorch has the better message for that.
        call.invoke(call.arguments([x.laid_out(torch.zeros(x.shape)) for x in inputs]))
        raise


def bounded(call: Call) -> set[str]:
    """The inputs that a variant must leave as they are."""
    name, (inputs, arguments) = call.schema.short_name, inputs_of(call)
    found = {x.name for x in inputs if _special_recipe(name, x) or _decides_shapes(call, x)}
    if saved.source_of(name, arguments):
        found |= {x.name for x in inputs if not x.name.startswith("grad")}
    return found


def mark_varied(call: Call) -> None:
    name = call.schema.short_name
    for spec in tensors.present(call.inputs):
        is_mask = stem(name) == "index" and spec.name == "indices" and call.has_dynamic_shapes
        is_varied = is_mask or matches(_VARIED, f"{stem(name)}.{spec.name}")
        spec.varied = is_varied and not spec.constant and math.prod(spec.shape) > 1


def require_valid_ranges(call: Call) -> None:
    """Raises BadCaseError if the id asks for values that cannot be drawn, or are no indices."""
    inputs, arguments = inputs_of(call)
    for x in inputs:
        _prepare(call.schema.short_name, x, arguments, _generator(0))
    for x in inputs:
        is_doubtful = x.facts.get("values") == "distinct" or ("range" in x.facts and not x.is_float)
        if is_doubtful and x.size <= _LARGEST_SHUFFLE:
            x.make()
