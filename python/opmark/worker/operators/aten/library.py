"""Finds PyTorch's operators by name."""

from __future__ import annotations

import collections
import functools
import warnings
from typing import Any

import torch

from ...aten_torch import find_operator, load_namespace
from ..definition import BadCaseError, Library, Operator
from .operator import AtenOperator
from .schema import Schema, outward_refusal, schema_of

# In an id, `2` is a shape or a number. These arguments are more often numbers, and others tensors.
_USUALLY_NUMBERS = ("exponent", "min", "max", "value", "fill_value", "src", "start", "end")


def _preference(schema: Schema) -> tuple[object, ...]:
    """The default overload, then those whose types are the usual ones, then the shortest."""
    unusual = sum(
        (each.name in _USUALLY_NUMBERS) == (each.kind == "tensor")
        for each in schema.arguments
        if each.kind == "tensor" or (each.kind == "scalar" and not each.has_default)
    )
    return schema.overload != "default", unusual, len(schema.arguments), schema.overload


@functools.cache
def _overloads_in(namespace: str) -> dict[str, list[str]]:
    """By the operators' names. TorchScript's own, such as aten::save, are not the dispatcher's."""
    load_namespace(namespace)
    found = collections.defaultdict(list)
    for full_name in sorted(torch._C._dispatch_get_all_op_names()):
        if full_name.startswith(namespace + "::"):
            name, _, overload = full_name.partition(".")
            found[name.replace("::", ".")].append(overload or "default")
    return dict(found)


def _spelled(typed: str, names: list[str]) -> str | None:
    """The name itself, or else one that differs only in letter case or by '-' for '_'."""
    folded = typed.lower().replace("-", "_")
    return typed if typed in names else next((n for n in names if n.lower() == folded), None)


def _parts(name: str) -> tuple[str, str, str]:
    """The namespace, the operator's name with it, and the overload."""
    plain = name.removeprefix("torch.ops.").replace("::", ".")
    namespace, short_name, overload = [*plain.split(".", 2), "", ""][:3]
    return namespace.lower(), f"{namespace}.{short_name}", overload


@functools.cache
def _operator(group: str, overload: str) -> AtenOperator:
    return AtenOperator(schema_of(find_operator(group, overload)))


class AtenLibrary(Library):
    def __init__(self) -> None:
        super().__init__([])
        warnings.simplefilter("ignore")
        torch.set_grad_enabled(False)

    def named(self, name: str, definition: object = None) -> Operator:
        _, group, overload = _parts(name)
        return _operator(group, overload or "default")

    def overloads(self, name: str) -> list[Operator]:
        namespace, typed, overload = _parts(name)
        if refusal := outward_refusal(typed.lower(), []):
            raise BadCaseError(refusal)
        known = _overloads_in(namespace)
        if not known and typed.replace(namespace, "aten", 1) not in _overloads_in("aten"):
            raise BadCaseError(
                f"unknown operator '{name[:80]}': PyTorch {torch.__version__} has none in the "
                f"namespace '{namespace[:80]}'"
            )
        group = _spelled(typed, list(known))
        if not group:
            return []
        chosen = [_spelled(overload, known[group])] if overload else known[group]
        operators = [_operator(group, each) for each in chosen if each]
        operators.sort(key=lambda each: _preference(each.schema))
        runnable: list[Operator] = [each for each in operators if not each.schema.refusal]
        if operators and not runnable:
            raise BadCaseError(operators[0].schema.refusal)
        return runnable

    def names_like(self, name: str) -> list[str]:
        namespace, typed, _ = _parts(name)
        known = _overloads_in(namespace) or _overloads_in("aten")
        group = _spelled(typed, list(known))
        return [f"{group}.{overload}" for overload in known[group]] if group else list(known)

    def match(self, event: Any) -> dict[str, Any]:
        from . import traced

        namespace, group, _ = _parts(event["call"][0])
        overloads = _overloads_in(namespace).get(group, []) if namespace.isidentifier() else []
        return traced.match(event, [_operator(group, each).schema for each in overloads])
