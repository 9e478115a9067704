"""Gives an answer the weights of the reference.

Both are built after the same seed, which is enough if they create their parameters in the same
order. Where weights of the same name then differ, the order may be another. But the constructor may
also have transposed or rescaled them, and then they must stay. Only the results can tell.
"""

from __future__ import annotations

import collections
import math
from typing import Callable

import torch

from ..programs import kernel
from ..programs.plain import has_plain_form, plain, plain_results
from ..programs.program import OWN, Program, Tensors, distinct, seed


def _of_unique_shape(tensors: Tensors) -> dict[torch.Size, str]:
    counts = collections.Counter(each.shape for each in tensors.values())
    return {each.shape: name for name, each in tensors.items() if counts[each.shape] == 1}


def counterparts(given: Tensors, program: Program) -> Tensors:
    """For the reference's weights: the program's of that name, or the only one of that shape."""
    theirs = {name: each for name, each in given.items() if name.startswith(OWN)}
    own = {k: v for k, v in program.tensors().items() if k.startswith(OWN) and has_plain_form(v)}
    pairs = {k: own[k] for k, each in theirs.items() if k in own and own[k].shape == each.shape}
    paired = set(map(id, pairs.values()))
    spare = _of_unique_shape({k: v for k, v in distinct(own).items() if id(v) not in paired})
    lacking = _of_unique_shape({k: v for k, v in theirs.items() if k not in pairs})
    return {
        **pairs,
        **{name: own[spare[shape]] for shape, name in lacking.items() if shape in spare},
    }


def agree(own: torch.Tensor, given: torch.Tensor) -> bool:
    values = plain(own)
    return bool(torch.equal(values, given.to(values.device, values.dtype)))


def _results(program: Program, given: Tensors, weights: Tensors) -> list[torch.Tensor]:
    arguments = {k: v for k, v in program.tensors().items() if not k.startswith(OWN)}
    kernel.bind(given, {**arguments, **weights}, private=given)
    seed(0)
    run = program.start()
    return list(plain_results(run.results(run.call())).values())


def _distance(results: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    if [each.shape for each in results] != [each.shape for each in expected]:
        return math.inf
    pairs = (
        (each.to(y.device, torch.complex128) for each in (x, y)) for x, y in zip(results, expected)
    )
    return sum(float((x - y).abs().nan_to_num(1e30).sum()) for x, y in pairs)


def is_closer_by_name(
    given: Tensors, reference: Callable[[], Program], answer: Callable[[], Program]
) -> bool:
    """Each trial has a new program, because a call may change it."""
    program = reference()
    expected = _results(program, given, program.tensors())
    as_seeded = _distance(_results(answer(), given, {}), expected)
    program = answer()
    return _distance(_results(program, given, counterparts(given, program)), expected) < as_seeded
