"""What the bridge needs to know about an operator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Callable

import numpy as np

from ..protocol import CheckReply, WireParam, WireTensor
from ..verdict.floats import Array
from ..verdict.plan import Plan

Params = dict[str, Any]

VARIANT_KINDS = ("scale", "sign", "parameters")


class BadCaseError(Exception):
    """From `describe`: the case is bad input, so nothing runs. Any other error costs one case."""


class SkippedCaseError(Exception):
    """From `describe`: the case cannot run here. Its rows show the message as it is."""


@dataclass
class Description:
    """The tensors of a case and the cost of one call.

    Wherever a list of arrays goes with a list of tensors, it has none for those that are absent.
    """

    inputs: list[WireTensor]  # those that are updated in place too
    outputs: list[WireTensor]
    bytes: float | None = None  # by default, those of the tensors' touched elements
    flops: float | None = None
    flops_dtype: str | None = None
    bounded: set[str] = field(default_factory=set)  # inputs whose values no variant may change
    params: Params | None = None  # their canonical form, if it can differ from what was given
    call: Any = None  # JSON that the backends get as `Case.call`
    note: str | None = None  # what the id does not show, for the table; at most 39 bytes
    checked: str | None = None  # what is checked, if the results cannot be compared by value
    check_bytes: int | None = None  # the memory that a check needs, if not the usual copies
    only_writes: bool = False  # a call reads none of its inputs, as in fill_
    tf32: bool = False  # products may round float32 factors to TF32; this is set for the operator
    own_values: bool = False  # the inputs to time are the user's own, which the seed 0 draws

    @property
    def results(self) -> list[WireTensor]:
        """All that a call writes: the updated inputs, then the outputs."""
        return [spec for spec in self.inputs if spec.updated] + self.outputs


@dataclass
class Comparison:
    """What an operator's own check is given. Floats are float64, and every array is a copy."""

    inputs: list[Array]
    results: list[Array]
    expected: list[Array]
    matches: Callable[[int], bool]  # whether one of `results` passes the usual rule


@dataclass
class Attempt:
    """One backend's results on one draw."""

    case: Description
    inputs: list[Array]
    results: list[Array]
    changes: Params  # those of a variant
    cell: int  # tells the backends apart
    usual_verdict: Callable[[], CheckReply]


class Operator(ABC):
    name: str
    params: list[WireParam]
    cases: list[str]  # the ids of its own cases
    implementations: list[str]  # the names of the backends that come with it
    group: str | None = None  # these two are further names; see tool/model/operator.h
    generic: str | None = None
    summary: str | None = None
    signature: str | None = None  # of its function in a Python plug-in, if it has a schema
    outs: tuple[str, ...] = ("given", "fresh")  # the values of the parameter `out`, default first
    tolerance: float | None = None  # a number of roundings, in place of the usual rule
    variant_kinds: tuple[str, ...] = VARIANT_KINDS
    has_check = False

    @abstractmethod
    def describe(self, params: Params) -> Description:
        """This runs for every case that is listed, so it should not compute the reference."""

    @abstractmethod
    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        """Values for the inputs, in their own dtypes and in any layout."""

    @abstractmethod
    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        """The right `case.results`. Float inputs arrive as float64, or now and then in a narrower
        type whose precision the arithmetic should keep. They are copies, and may be changed."""

    def used_by_reference(self, params: Params) -> Params:
        """The parameters that can change the results."""
        return params

    def plan(self, params: Params, case: Description) -> Plan:
        """What makes the check cheaper, or takes the place of a comparison by value."""
        return Plan()

    def judge(self, attempt: Attempt) -> CheckReply:
        return attempt.usual_verdict()

    def input_variants(self, params: Params, case: Description) -> list[Params]:
        """Beyond those of `variant_kinds`. Each sets some of the parameters in `variants.NAMES`."""
        return []

    def changed_inputs(
        self, params: Params, case: Description, drawn: list[Array], rng: np.random.Generator
    ) -> list[Array] | None:
        """The inputs of such a variant, or None to have `drawn` rescaled in the usual way."""
        return None

    def parameter_variants(self, params: Params, case: Description) -> list[Params]:
        """Changes of parameters, beyond those that are guessed from `used_by_reference`."""
        return []

    def check(self, params: Params, case: Description, found: Comparison) -> str | None:
        """With `has_check`, this says why results are wrong, in place of the usual rule."""
        raise NotImplementedError


class Library:
    """The operators that one reference process serves. It declares these when it starts."""

    def __init__(self, operators: list[Operator]) -> None:
        self.operators = {operator.name: operator for operator in operators}

    def named(self, name: str, definition: Any = None) -> Operator:
        return self.operators[name]

    def overloads(self, name: str) -> list[Operator]:
        """For a library that is too large to declare: what a name stands for, if anything, in the
        order in which to try them. It raises BadCaseError to refuse them."""
        return []

    def names_like(self, name: str) -> list[str]:
        """The names among which to look for the one that the user meant."""
        return list(self.operators)

    def declare(self, definition: Any) -> dict[str, Any]:
        """For a library that is given its operators after it has started: what it finds."""
        raise NotImplementedError

    def match(self, event: Any) -> dict[str, Any]:
        """What the library makes of a call in a profiler's trace."""
        raise NotImplementedError
