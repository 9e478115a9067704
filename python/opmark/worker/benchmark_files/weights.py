"""Gives an answer the weights of the reference.

Both are built after the same seed, which is enough if they create their parameters in the same
order. Where weights that correspond then differ, the order may be another. But the constructor may
also have transposed or rescaled them, and then they must stay. Only the results can tell.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Hashable, Iterator
from typing import Callable

import torch

from ..programs import kernel
from ..programs.plain import has_plain_form, plain, plain_results
from ..programs.program import OWN, Program, Tensors, distinct, seed

_Key = Callable[[str, torch.Tensor], Hashable]
Transfers = list[tuple[torch.Tensor, torch.Tensor]]  # an answer's tensors, and values for them


def weights_of(program: Program) -> Tensors:
    tensors = distinct(program.tensors())
    return {k: v for k, v in tensors.items() if k.startswith(OWN) and has_plain_form(v)}


def _shape(name: str, tensor: torch.Tensor) -> Hashable:
    return tuple(tensor.shape)


def _role(name: str, tensor: torch.Tensor) -> Hashable:
    """Such as "bias". The first axis is left open, as layers are fused along it."""
    return name.rpartition(".")[2], tensor.shape[1:]


def _start(name: str, tensor: torch.Tensor) -> Hashable:
    """Tells a layer's random bias from a norm's zeros."""
    values = plain(tensor).flatten()
    return bool((values == values[:1]).all()) and tuple(values[:1].tolist()), tensor.shape[1:]


def _role_and_start(name: str, tensor: torch.Tensor) -> Hashable:
    return _role(name, tensor), _start(name, tensor)


def _grouped(tensors: Tensors, key: _Key) -> dict[Hashable, list[str]]:
    groups = collections.defaultdict(list)
    for name, tensor in tensors.items():
        groups[key(name, tensor)].append(name)
    return groups


def _matches(theirs: Tensors, program: Program) -> Iterator[tuple[list[str], list[torch.Tensor]]]:
    """Names in the reference, with the program's tensors that hold the same rows in that order.
    Several can be one on the other side, as when query, key and value are one fused layer."""
    own = {k: v for k, v in program.tensors().items() if k.startswith(OWN) and has_plain_form(v)}
    named = {k: own[k] for k, each in theirs.items() if k in own and own[k].shape == each.shape}
    yield from (([name], [tensor]) for name, tensor in named.items())
    taken = set(map(id, named.values()))
    spare = {k: v for k, v in distinct(own).items() if id(v) not in taken}
    lacking = {k: v for k, v in theirs.items() if k not in named}
    for key in (_shape, _role_and_start, _role, _shape, _start):
        offered = _grouped(spare, key)
        for group, names in _grouped(lacking, key).items():
            sizes = (
                sum(tensors[name].numel() for name in chosen)
                for tensors, chosen in ((lacking, names), (spare, offered[group]))
            )
            if len(set(sizes)) == 1 and offered[group] and (key is not _shape or len(names) == 1):
                yield names, [spare.pop(name) for name in offered[group]]
                lacking = {k: v for k, v in lacking.items() if k not in names}


def _among(given: Tensors) -> Tensors:
    return {name: each for name, each in given.items() if name.startswith(OWN)}


def agreeing(given: Tensors, program: Program) -> Tensors:
    """The program's tensors that equal a weight of the reference, under that weight's name."""
    return {
        names[0]: own[0]
        for names, own in _matches(_among(given), program)
        if len(names) == len(own) == 1 and _agree(own[0], given[names[0]])
    }


def _agree(own: torch.Tensor, given: torch.Tensor) -> bool:
    values = plain(own)
    return bool(torch.equal(values, given.to(values.device, values.dtype)))


def differing(given: Tensors, program: Program) -> Transfers:
    """The program's tensors whose counterparts in the reference have other values."""
    found: Transfers = []
    for names, own in _matches(_among(given), program):
        values = torch.cat([given[name].flatten() for name in names])
        parts = values.split([tensor.numel() for tensor in own])
        pairs = ((tensor, part.view(tensor.shape)) for tensor, part in zip(own, parts))
        found += [pair for pair in pairs if not _agree(*pair)]
    return found


def load(given: Tensors, program: Program) -> None:
    """The values are copied, so that views which the constructor has made see them too."""
    for tensor, values in differing(given, program):
        plain(tensor).copy_(values)


def _results(program: Program, given: Tensors) -> list[torch.Tensor]:
    arguments = {k: v for k, v in program.tensors().items() if not k.startswith(OWN)}
    kernel.bind(given, arguments, private=given)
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
    expected, program = _results(reference(), given), answer()
    load(given, program)
    by_name = _distance(_results(program, given), expected)
    return by_name < _distance(_results(answer(), given), expected)
