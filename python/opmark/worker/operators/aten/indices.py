"""The values of integer and boolean inputs: indices, offsets, labels and masks."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from .domains import ascending, nearly_self, visible_keys, whole
from .inputs import Arguments, Input, Recipe

_IGNORED_SHARE = 1 / 8  # of a loss's labels
_LONG_ROW = 32  # from this length on, a mask's rows are runs, as causal and padding masks have


def _in_order(x: Input, values: torch.Tensor) -> torch.Tensor:
    return values.reshape(x.shape).sort().values if x.facts.get("values") == "sorted" else values


def _indices(
    x: Input, end: int, least: int = 0, distinct_along: int | None = None, among: int | None = None
) -> torch.Tensor:
    """Distinct along an axis, or else with one value repeated and one that is `among`: a kernel
    may get either wrong."""
    low, high = x.range_within(least, end)
    if x.facts.get("values") == "distinct" and high - low >= x.size:
        return x.distinct(low, high, x.size)
    if distinct_along is not None and x.rank:
        moved = [*x.shape]
        length = moved.pop(distinct_along)
        # -1 and end - 1 are one place.
        drawn = x.distinct(low, min(high, low + end), length).reshape(*moved, length)
        return _in_order(x, drawn.movedim(-1, distinct_along))
    values = x.randint(low, high, x.size)
    if x.size > 2:
        values[-1] = values[0]
    if x.size > 1 and among is not None and low <= among < high:
        values[1] = among
    return _in_order(x, values)


def _rows_of_table(x: Input, a: Arguments) -> torch.Tensor:
    end = a.get("num_weights") or (a.get("weight") or a["self"]).shape[0]
    return _indices(x, end, among=a.get("padding_idx"))


def _along_dim(x: Input, arguments: Arguments) -> torch.Tensor:
    dim, table = arguments["dim"], arguments["self"]
    return _indices(x, table.size if dim is None else table.extent(dim))


def _written_once(x: Input, arguments: Arguments) -> torch.Tensor:
    """Which of two writes to one place wins is not defined."""
    dim = arguments["dim"]
    if arguments.get("reduce"):
        return _along_dim(x, arguments)
    return _indices(x, arguments["self"].extent(dim), distinct_along=dim if x.rank > 1 else 0)


def _flat(x: Input, arguments: Arguments) -> torch.Tensor:
    end = arguments["self"].size
    if arguments.get("accumulate", True):
        return _indices(x, end, -end)
    return x.distinct(*x.range_within(-end, end), x.size)


def _with_count(x: Input, count: int) -> torch.Tensor:
    return x.rand(x.size).argsort() < count


def _advanced_mask(x: Input, arguments: Arguments, axis: int) -> torch.Tensor:
    """It selects as many elements as there are values to put, or other indices."""
    others = [each.extent(-1) for each in arguments["indices"] if each and not _is_mask(each)]
    values, later = arguments.get("values"), arguments["self"].rank - axis - x.rank
    count = max(others, default=1)
    if isinstance(values, Input) and values.rank > later:
        count = max(count, values.shape[-1 - later])
    if count == 1 and "range" in x.facts:
        return x.integers(*x.range_within(0, 2))
    several = sum(1 for each in arguments["indices"] if each) > 1
    return _with_count(x, count if count != 1 or several else (x.size + 1) // 2)


def _is_mask(x: Input) -> bool:
    return x.dtype in (torch.bool, torch.uint8)


def _advanced(x: Input, arguments: Arguments) -> torch.Tensor:
    """One entry of the list in x[i, :, j]."""
    axes, axis = {}, 0
    for each in arguments["indices"]:
        axes[each], axis = axis, axis + (each.rank if each and _is_mask(each) else 1)
    if _is_mask(x):
        return _advanced_mask(x, arguments, axes[x])
    end = arguments["self"].shape[axes[x]]
    if arguments.get("accumulate", True):
        return _indices(x, end, -end)
    alike = [each for each in axes if each and each.shape == x.shape and not _is_mask(each)]
    ranges = [each.range_within(-(n := arguments["self"].shape[axes[each]]), n) for each in alike]
    # Entries of one shape are the digits of distinct numbers, which all of them draw alike.
    x.generator = torch.Generator().manual_seed(alike[0].generator.initial_seed())
    numbers = x.distinct(0, math.prod(high - low for low, high in ranges), x.size)
    low, high = ranges[alike.index(x)]
    stride = math.prod(high - low for low, high in ranges[: alike.index(x)])
    return low + numbers // max(stride, 1) % max(high - low, 1)


def _cuts(x: Input, total: int, count: int) -> torch.Tensor:
    """For each row, `count` + 1 ascending numbers from 0 to `total`."""
    cuts = x.randint(0, total + 1, *x.shape[:-1], count + 1).sort().values
    cuts[..., -1], cuts[..., 0] = total, 0
    return cuts


def _bag_offsets(x: Input, arguments: Arguments) -> torch.Tensor:
    gradient = arguments.get("grad")
    closed = gradient.shape[0] < x.size if gradient else arguments["include_last_offset"]
    return _cuts(x, arguments["indices"].size, x.size - closed)[: x.size]


def _segments(x: Input, arguments: Arguments) -> torch.Tensor:
    total, count = arguments["data"].shape[arguments["axis"]], x.shape[-1]
    return _cuts(x, total, count).diff() if x.name == "lengths" else _cuts(x, total, count - 1)


def _repeats(x: Input, arguments: Arguments) -> torch.Tensor:
    total = arguments.get("output_size")
    if total is None:
        return x.integers(*x.range_within(0, 1 << 62)) if "range" in x.facts else x.integers(0, 4)
    if x.size == 1 and "self" in arguments:
        source, dim = arguments["self"], arguments["dim"]
        return torch.tensor(total // max(source.size if dim is None else source.extent(dim), 1))
    return _cuts(x, total, x.size).diff()


def _classes(arguments: Arguments) -> int:
    scores = arguments["self"]
    return int(scores.extent(min(scores.rank - 1, 1)))


def _labels(x: Input, arguments: Arguments) -> torch.Tensor:
    """Some are the one to ignore, unless the id's range leaves that out. The first never is."""
    classes = _classes(arguments)
    ignored: Any = arguments.get("ignore_index")
    low, high = map(math.ceil, x.facts.get("range", (0, classes)))
    ignores = ignored is not None and ("range" not in x.facts or low <= ignored < high)
    if ignores:
        low, high = max(low, 0), min(high, classes)
    else:
        x.range_within(0, classes)
    labels = x.randint(low, high, x.size)
    if ignores:
        labels[1:][x.rand(x.size)[1:] < _IGNORED_SHARE] = ignored
        labels[:1][labels[:1] == ignored] = (ignored + 1) % max(classes, 1)
    return labels


def _label_lists(x: Input, _: Arguments) -> torch.Tensor:
    classes = x.extent(-1)
    labels = x.distinct(0, classes, classes)
    return labels.masked_fill_(torch.arange(classes) >= max(classes // 2, 1), -1)


def _ctc_labels(x: Input, arguments: Arguments) -> torch.Tensor:
    """No label follows itself, so that a step is enough for each."""
    choices = max(arguments["log_probs"].shape[-1] - 1, 1)
    labels = x.randint(1, choices, x.size).cumsum(0) % choices
    return labels + (labels >= arguments["blank"])


def _ctc_lengths(x: Input, arguments: Arguments) -> torch.Tensor:
    steps, labels = arguments["log_probs"].shape[0], arguments["targets"]
    if x.name == "input_lengths":
        return torch.full(x.shape, steps)
    if "log_alpha" in arguments:  # it has a column for each label and for the blanks around them
        return torch.full(x.shape, arguments["log_alpha"].shape[-1] // 2)
    return torch.full(x.shape, min(labels.size // max(x.size, 1), steps))


def _places_in_plane(x: Input, arguments: Arguments) -> torch.Tensor:
    plane = arguments["output_size"]
    return x.distinct(0, math.prod(plane), math.prod(x.shape[-len(plane) :]))


def _sources_suffice(x: Input, arguments: Arguments) -> torch.Tensor:
    source = arguments.get("source")
    available = source.size if source else math.prod(arguments["sizes"])
    target = arguments.get("self") or arguments["grad_output"]
    reach = math.prod(np.broadcast_shapes(target.shape, x.shape)) // max(x.size, 1)
    return _with_count(x, min(available // max(reach, 1), (x.size + 1) // 2))


def mask(x: Input, _: Arguments) -> torch.Tensor:
    if x.extent(-1) >= _LONG_ROW and x.name in ("mask", "condition"):
        return visible_keys(x) ^ (x.rand(*x.shape[:-1], 1) < 0.5)
    return x.rand(*x.shape) < 0.5


def _undecided(is_any: bool) -> Recipe:
    """True for half of the results."""

    def draw(x: Input, arguments: Arguments) -> torch.Tensor:
        dims = arguments.get("dim")
        axes = [dims] if isinstance(dims, int) else dims or range(x.rank)
        share = 1 - 0.5 ** (1 / max(math.prod(map(x.extent, axes)), 1))
        return (x.rand(*x.shape) < share) == is_any

    return draw


def _around_other(x: Input, arguments: Arguments) -> torch.Tensor:
    if x.dtype == torch.bool:
        return x.integers(0, 2)
    other, limits = arguments.get("other"), torch.iinfo(x.dtype)
    centre = other if isinstance(other, (int, float)) and abs(other) < 1 << 62 else 0
    low = min(max(int(centre) - 2, limits.min), limits.max - 4)
    return x.integers(low, low + 5)


# Keys are "FAMILY.ARGUMENT", as patterns. These recipes also see to what the id says of the values.
STRUCTURES: dict[str, Recipe] = {
    r"embedding.*\.indices": _rows_of_table,
    r"embedding_bag.*\.offsets": _bag_offsets,
    r"(index_(select|add|reduce|fill)|gather|scatter_(add|reduce))\.index": _along_dim,
    r"take_along_dim\.indices": _along_dim,
    r"(index_copy|scatter)\.index": _written_once,
    r"(take|put)\.index": _flat,
    r"(masked_)?index(_put.*)?\.indices": _advanced,
    r"masked_scatter\.mask": _sources_suffice,
    r"(nll_loss.*|cross_entropy_loss|multi_margin_loss)\.target": _labels,
    r"multilabel_margin_loss\.target": _label_lists,
    r"ctc_loss\.targets": _ctc_labels,
    r"ctc_loss\..*_lengths": _ctc_lengths,
    r"max_unpool\dd\.indices": _places_in_plane,
    r"segment_reduce\.(lengths|offsets)": _segments,
    r"repeat_interleave\.repeats": _repeats,
    r"searchsorted\.sorter": lambda _, a: a["sorted_sequence"].values.argsort(),
    r"one_hot\.self": lambda x, a: _indices(x, a["num_classes"] if a["num_classes"] > 0 else 100),
    r"pack_padded_sequence\.lengths": lambda x, a: (
        x.randint(1, a["input"].shape[a["batch_first"]] + 1, x.size).sort(descending=True).values
    ),
}

# These give way to what the id says.
USUAL: dict[str, Recipe] = {
    r".*\.attn_mask": lambda x, _: visible_keys(x),
    r"any\.self": _undecided(True),
    r"all\.self": _undecided(False),
    r"(nonzero.*|argwhere|count_nonzero|logical_.*|masked_select)\..*": whole(0, 2),
    r"(eq|ne|[lg][te])\..*": _around_other,
    r"(equal|allclose)\.other": nearly_self,
    r"(.*div(ide)?|fmod|remainder)\.other": whole(1, 10),
    r".*shift\.other | (float_)?pow(er)?\.exponent | (cum)?prod\.self": whole(1, 4),
    r"(sinh|cosh|logspace|(modified_bessel_)?i[01]|airy_ai|.*polynomial.*)\..*": whole(0, 8),
    r".*\.(sorted_sequence|boundaries)": ascending,
}
