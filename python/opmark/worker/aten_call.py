"""A call of a PyTorch operator, in plain Python values. It needs neither PyTorch nor NumPy.

The reference process makes it from the schema and the id, and backends get it as `Case.call`:

    call = AtenCall.of(case)
    arguments = call.arguments(case.specs, my_tensors)  # {"self": x, "approximate": "tanh"}
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .hosted import WrongResultError, grouped

if TYPE_CHECKING:
    from .hosted import Case
    from .protocol import Json, WireTensor


def _number(value: Any) -> Any:
    """JSON has strings for inf, nan and complex numbers."""
    if not isinstance(value, str):
        return value
    return complex(value) if value.endswith("j") else float(value)


@dataclass
class Argument:
    name: str  # the schema's
    kind: str  # a kind of parameter, such as "ints"; or "layout", "memory_format" or "device"
    value: Any = None  # as in the case's parameters
    keyword_only: bool = False
    is_default: bool = False  # the schema has this value as its default

    def plain(self, tensors: dict[str, Any]) -> Any:
        value = self.value
        if self.kind in ("tensor", "tensors"):
            if "number" in value:
                return _number(value["number"])
            return tensors[value.get("same", self.name)]
        convert = _number if self.kind.startswith(("real", "scalar")) else lambda each: each
        return list(map(convert, value)) if isinstance(value, (list, tuple)) else convert(value)


@dataclass
class AtenCall:
    name: str  # such as "aten.add"
    overload: str  # such as "Tensor" or "default"
    signature: list[Argument]
    # For each of the schema's results, the name of its output; None for an updated input.
    returns: list[str | None]
    # The operator changes the shape or strides of `self`, so each call must get a new view of it.
    reshapes_self: bool = False
    aliases: bool = False  # PyTorch's results share the memory of an input, as views do

    @staticmethod
    def is_in(case: Case) -> bool:
        return isinstance(case.call, dict) and "signature" in case.call

    @staticmethod
    def of(case: Case) -> AtenCall:
        signature = [Argument(**each) for each in case.call["signature"]]
        return AtenCall(**{**case.call, "signature": signature})

    def encoded(self) -> Json:
        return dataclasses.asdict(self)

    def arguments(self, specs: Sequence[WireTensor], tensors: Sequence[Any]) -> dict[str, Any]:
        """By the schema's names and in its order, with the defaults. `tensors` has one entry for
        each of the first `specs`. Dtypes, layouts and memory formats are names, devices None."""
        by_name = grouped(specs, tensors)
        return {each.name: each.plain(by_name) for each in self.signature}

    def without_defaults(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Leaves out what a caller would: the keywords and last arguments that are at their
        defaults."""
        kept: list[str] = []
        follows = False
        for each in reversed(self.signature):
            on_gpu = each.kind == "device" and arguments[each.name] is not None
            if follows or on_gpu or not each.is_default:
                kept.append(each.name)
                follows = not each.keyword_only
        return {name: arguments[name] for name in reversed(kept)}

    def split(self, arguments: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Into the positional ones and those that follow the schema's `*`."""
        keywords = {each.name for each in self.signature if each.keyword_only}
        positional = [value for name, value in arguments.items() if name not in keywords]
        return positional, {name: value for name, value in arguments.items() if name in keywords}

    def results(self, returned: Any) -> dict[str, Any]:
        """What the operator has returned, by the names of the outputs."""
        if not any(self.returns):
            return {}
        several = len(self.returns) > 1
        if several and not (isinstance(returned, Sequence) and len(returned) == len(self.returns)):
            raise WrongResultError(f"it must return a tuple of {len(self.returns)} results")
        pairs = zip(self.returns, returned if several else [returned])
        return {name: value for name, value in pairs if name}

    def outputs(self, returned: Any) -> tuple[Any, ...]:
        """The same as a flat tuple that matches `Case.outputs`. It suits `Kernel.unpack`."""
        flat: list[Any] = []
        for value in self.results(returned).values():
            flat.extend((value or [None]) if isinstance(value, (list, tuple)) else [value])
        return tuple(flat)
