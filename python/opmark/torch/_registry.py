"""Puts our kernels into PyTorch's dispatcher, and takes them out again."""

import array
import collections
import functools
from collections.abc import Collection

import torch

from .. import _torch
from . import _host

_registered: dict[int, object] = {}  # by slot


def _operator_of(overload: str) -> str:
    return "aten." + overload.partition(".")[0]


def operators() -> list[str]:
    """The names of the operators that libopmark can take."""
    return list(taken_so_far())


def taken_so_far() -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for overload, _, _, taken in _torch.slots():
        counts[_operator_of(overload)] += taken
    return counts


@functools.cache
def _has_schema(overload: str, arguments: str) -> bool:
    """An operator whose arguments PyTorch has changed is left to it."""
    name, _, form = overload.partition(".")
    op = getattr(getattr(torch.ops.aten, name, None), form or "default", None)
    expected = [*arguments.split(), *form.split()]
    return op is not None and [each.name for each in op._schema.arguments] == expected


def _is_overridden(overload: str) -> bool:
    """Whether the program has a kernel of its own there."""
    return any(f"aten/{overload}/{key}" in torch.library._impls for key in ("CPU", "AutogradCPU"))


@functools.cache
def _packed(signatures: frozenset[int]) -> bytes:
    return array.array("Q", [len(signatures), *sorted(signatures)]).tobytes()


def serve(names: Collection[str], signatures: frozenset[int] | None) -> None:
    """Our kernels then get the calls of just these operators, and take those with these signatures.
    Without signatures they take all that they should win."""
    _torch.choose(None if signatures is None else _packed(signatures))
    wanted = {
        index: (overload, key)
        for index, (overload, key, arguments, _) in enumerate(_torch.slots())
        if _operator_of(overload) in names and _has_schema(overload, arguments)
    }
    for index in _registered.keys() - wanted:
        del _registered[index]
    # A kernel for the CPU changes which one autograd calls, so all are looked up first.
    originals = {
        index: torch.library.get_kernel(f"aten::{overload}", key)
        for index, (overload, key) in wanted.items()
        if index not in _registered and not _is_overridden(overload)
    }
    with _host.warning_once():
        for index, original in originals.items():
            _registered[index] = _torch.register(index, original)
