"""Puts our kernels into PyTorch's dispatcher, and takes them out again."""

import array
import collections
import functools
import re
from collections.abc import Collection
from typing import Any

import torch

from .. import _torch
from . import _host

# As in ext/torch/unboxed.h.
_LETTERS = {"Tensor": "T", "Optional[Tensor]": "O", "number": "S", "int": "i", "bool": "b"}
_LETTERS |= {"float": "f", "Optional[float]": "F", "List[int]": "L", "str": "s"}
_LETTERS |= {"Optional[ScalarType]": "y", "Symint": "I"}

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


def _find(overload: str) -> Any:
    name, _, form = overload.partition(".")
    return getattr(getattr(torch.ops.aten, name, None), form or "default", None)


@functools.cache
def _types_of(overload: str, arguments: str) -> str | None:
    """None if PyTorch lacks the operator or has changed its arguments. It is then left alone."""
    if not (op := _find(overload)):
        return None
    given = op._schema.arguments
    if [each.name for each in given] != [*arguments.split(), *overload.split(".")[1:]]:
        return None
    symbolic = re.findall(r"SymInt\?? (\w+)", str(op._schema))  # `real_type` shows them as int
    types = ("Sym" * (each.name in symbolic) + str(each.real_type) for each in given)
    return "".join(_LETTERS.get(each, "?") for each in types)


def _may_replace(overload: str, key: str) -> bool:
    """Not if the program has a kernel of its own, or a composite has gained one for the CPU."""
    if any(f"aten/{overload}/{each}" in torch.library._impls for each in ("CPU", key)):
        return False
    return key == "CPU" or not torch._C._dispatch_has_kernel_for_dispatch_key(
        f"aten::{overload}", "CPU"
    )


def _forget_dispatch(overload: str) -> None:
    """torch.compile caches which keys have a kernel, and crashes if one of those has gone."""
    _find(overload)._dispatch_cache.clear()


@functools.cache
def _packed(signatures: frozenset[int]) -> bytes:
    return array.array("Q", [len(signatures), *sorted(signatures)]).tobytes()


def serve(names: Collection[str], signatures: frozenset[int] | None) -> None:
    """Our kernels then get the calls of just these operators, and take those with these signatures.
    Without signatures they take all that they should win."""
    _torch.choose(None if signatures is None else _packed(signatures))
    tested = _host.release() in _host.TESTED
    with _host.warning_once():
        for slot, (overload, key, arguments, _) in enumerate(_torch.slots()):
            wanted = _operator_of(overload) in names
            if not wanted and slot in _registered:
                del _registered[slot]
                _forget_dispatch(overload)
            elif wanted and slot not in _registered:
                types = _types_of(overload, arguments)
                if types and _may_replace(overload, key):
                    _forget_dispatch(overload)
                    original = torch.library.get_kernel(f"aten::{overload}", "CPU")
                    _registered[slot] = _torch.register(slot, original, types if tested else "")
