"""Checks of random operators, whose results cannot be compared by value."""

from __future__ import annotations

import functools
import math
import zlib
from typing import Any, Callable

import numpy as np
import torch

from ...verdict import chance, floats
from ...verdict.floats import Array
from ...verdict.plan import OtherCheck, Reference
from .call import Call
from .families import entry_for, matches, stem

Arguments = dict[str, Any]

_DROPOUT_ROUNDINGS = 4  # of the scale, of its reciprocal and of the product
_CALLS_ALIKE = 3  # a new worker that has a fixed seed can repeat one call of the last worker's
_LEAST_DIFFERENT = 64  # elements between two of PyTorch's calls, so that no repeat is by chance

# For samplers with independent elements: the least and the largest value.
_RANGES: dict[str, Callable[[Arguments], tuple[float, float]]] = {
    "rand(_like)?|bernoulli": lambda _: (0, 1),
    "uniform": lambda a: (a["from"], a["to"]),
    "randint(_like)?": lambda a: (a.get("low", 0), a["high"] - 1),
    "random": lambda a: (a.get("from", 0), math.inf if a.get("to") is None else a["to"] - 1),
    "exponential|log_normal|poisson|binomial|standard_gamma": lambda _: (0, math.inf),
    "geometric": lambda _: (1, math.inf),
    "randn(_like)?|normal(_functional)?|cauchy": lambda _: (-math.inf, math.inf),
}


def _outside(values: Array, low: float, high: float) -> str | None:
    beyond = values[(values < low) | (values > high)]
    return f"the result holds {beyond[0]}, which is outside {low}..{high}" if beyond.size else None


def _sampler(call: Call, native: Reference, inputs: list[Array], got: list[Array]) -> str | None:
    """Where a tensor holds parameters, the elements with the larger ones are tested alone too."""
    name, result, other = stem(call.schema.short_name), got[0], native(inputs)[0]
    values, bounds_of = floats.widened(result), entry_for(_RANGES, name)
    assert bounds_of
    bounds = np.array(bounds_of(call.arguments(list(map(floats.widened, inputs)))), float)
    bounds = floats.rounded(bounds, result.dtype) if values.dtype.kind == "f" else bounds
    fault = chance.not_finite(result, [other]) if name != "cauchy" else None
    fault = fault or _outside(values.real, *bounds)
    if matches("bernoulli|randint.*|random|poisson|geometric", name) and np.any(values % 1 > 0):
        fault = fault or "the result holds numbers that are not whole"
    parameters = [floats.numbers(x).real for x in inputs if x.shape == result.shape and x.size]
    for chosen in [..., *(x > x.mean() for x in parameters)]:
        fault = fault or chance.other_distribution(result[chosen], other[chosen])
    return fault


def _permutation(
    call: Call, native: Reference, inputs: list[Array], got: list[Array]
) -> str | None:
    values, half = floats.widened(got[0]), got[0].size // 2
    if not np.array_equal(np.sort(values), np.sort(floats.widened(native(inputs)[0]))):
        return "the result is no permutation"
    return chance.other_distribution(values[:half], values[half : 2 * half])


def _categories(call: Call, native: Reference, inputs: list[Array], got: list[Array]) -> str | None:
    """The weights of the categories that were drawn must be distributed like the reference's."""
    weights, drawn = floats.widened(inputs[0]), got[0]
    if fault := _outside(drawn, 0, weights.shape[-1] - 1):
        return fault
    if not call.arguments(inputs)["replacement"] and not np.diff(np.sort(drawn)).all():
        return "the result holds a category twice"
    own, theirs = (np.take_along_axis(weights, y, -1) for y in (drawn, native(inputs)[0]))
    is_unlike = chance.other_distribution(own, theirs)
    return is_unlike and "the categories are not drawn in proportion to their weights"


def _dropout(call: Call, _: Reference, inputs: list[Array], got: list[Array]) -> str | None:
    p, dtype = call.arguments(inputs)["p"], got[0].dtype
    x, y = floats.numbers(inputs[0]), floats.numbers(got[0])
    kept, scaled = got[1] if got[1:] else y != 0, x * (1 / (1 - p) if p < 1 else 0)
    bound = _DROPOUT_ROUNDINGS * floats.roundoff(dtype) * (abs(y) + floats.smallest_normal(dtype))
    if not np.all(abs(y - scaled * kept) <= bound):
        return "an element is neither 0 nor the input divided by 1 - p, or the mask says otherwise"
    count, total = np.count_nonzero(kept & (x != 0)), np.count_nonzero(x)
    if chance.other_share(int(count), int(total), 1 - p):
        return f"it keeps {count / total:.1%} of the elements, but should keep {1 - p:.1%}"
    return _dependence(np.asarray(kept, bool), x != 0, p)


def _dependence(kept: Array, counts: Array, p: float) -> str | None:
    """Along each axis, the two elements of a pair differ with the chance 2p(1 - p)."""
    for axis, length in enumerate(kept.shape):
        even, odd = ((slice(None),) * axis + (slice(k, length // 2 * 2, 2),) for k in (0, 1))
        both = counts[even] & counts[odd]
        count, total = np.count_nonzero((kept[even] != kept[odd]) & both), np.count_nonzero(both)
        if chance.other_share(int(count), int(total), 2 * p * (1 - p)):
            return f"neighbours along axis {axis} are not dropped independently"
    return None


_CHECKS = {
    "|".join(_RANGES): (_sampler, "range and distribution"),
    "randperm": (_permutation, "that it is a random permutation"),
    "multinomial": (_categories, "range and distribution"),
    "dropout": (_dropout, "the mask, the scale and the share kept"),
}


def _chosen(call: Call, results: list[Array]) -> Array:
    """What chance decided."""
    values = floats.numbers(results[0])
    return values != 0 if stem(call.schema.short_name) == "dropout" else values


class Repeats:
    """Finds the backends that draw the same numbers in every call."""

    def __init__(self, call: Call, native: Reference) -> None:
        self.call, self.native = call, native
        self.latest: dict[int, tuple[int, int]] = {}  # by cell: a checksum, and its calls in a row

    def fault(self, cell: int, inputs: list[Array], got: list[Array]) -> str | None:
        checksum = zlib.crc32(_chosen(self.call, got).tobytes())
        before, count = self.latest.get(cell, (None, 0))
        count = count + 1 if checksum == before else 1
        self.latest[cell] = checksum, count
        if count < _CALLS_ALIKE:
            return None
        first, second = (_chosen(self.call, self.native(inputs)) for _ in range(2))
        is_telling = np.count_nonzero(first != second) >= _LEAST_DIFFERENT
        return "it draws the same random numbers in every call" if is_telling else None


def is_random(call: Call, arguments: Arguments) -> bool:
    """PyTorch tags attention and dropout as random, whatever their arguments."""
    switches = ["dropout_p", "dropout", "train", "training"]
    switches += ["p"] * ("dropout" in call.schema.short_name)
    is_off = any(arguments.get(name) in (0, False) for name in switches)
    return torch.Tag.nondeterministic_seeded in call.op.tags and not is_off


def check_for(call: Call, native: Reference) -> tuple[OtherCheck, str]:
    """The check, and what the row says of it."""
    known = entry_for(_CHECKS, stem(call.schema.short_name))
    if not known:
        return chance.by_size, chance.BY_SIZE
    check = functools.partial(known[0], call, native)
    return lambda _, inputs, results: check(inputs, results), known[1]
