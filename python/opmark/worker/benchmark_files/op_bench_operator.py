"""operator_benchmark's tests of one name and direction, as an operator with a case for each."""

from __future__ import annotations

import difflib
import itertools
from typing import Any

from ..operators.definition import BadCaseError, Description, Params, SkippedCaseError
from ..programs.program import Program
from ..programs.reference import ProgramOperator
from ..programs.survey import check_bytes
from ..protocol import Json
from . import fit, names, op_bench

_VARIANT, _INPUT = "variant", "bwd"


def _text(value: Any, separators: str = ",x") -> str:
    """So that an id needs no quotes: (3, 3) is 3,3 and [(1, 2), (3, 4)] is 1x2,3x4."""
    if isinstance(value, (tuple, list)):
        inner = separators[1:] or separators
        return separators[0].join(_text(each, inner) for each in value) or "empty"
    if callable(value):
        return names.word(getattr(value, "__name__", type(value).__name__)).strip("_")
    return op_bench.text_of(value).removeprefix("torch.").strip() or "empty"


class TestOperator(ProgramOperator):
    """Its inputs are those that `init` makes, in every call, as in the original."""

    generic = "op_bench"
    defines_results = False

    def __init__(self, name: str, memory: float) -> None:
        """`memory` is the most bytes that a case may need."""
        self.memory = memory
        self.name, self.params, self.cases, self.implementations = name, [], [], []
        self.tests: dict[frozenset[tuple[str, str]], Json] = {}

    def add(self, config: dict[str, Any], chosen_input: str | None, source: Json) -> Params:
        """Returns the test's parameters. `variant` tells apart tests that have the same config."""
        own = {names.parameter(key, _VARIANT): _text(value) for key, value in config.items()}
        own.update({_INPUT: chosen_input} if chosen_input else {})
        others = ({**own, _VARIANT: str(k)} for k in itertools.count(2))
        free = (x for x in itertools.chain([own], others) if frozenset(x.items()) not in self.tests)
        params = next(free)
        self.tests[frozenset(params.items())] = source
        known = {param.name for param in self.params}
        self.params += [names.text_param(name) for name in params if name not in known]
        return params

    def source(self, params: Params) -> Json:
        own = {param.name: params[param.name] for param in self.params if param.name in params}
        if frozenset(own.items()) not in self.tests:
            wanted = names.case_id(self.name, self.params, own)
            ids = [names.case_id(self.name, self.params, dict(each)) for each in self.tests]
            nearest = difflib.get_close_matches(wanted, ids, 1, 0)[0]
            raise BadCaseError(f"the file has no such test; the nearest is {nearest}")
        return self.tests[frozenset(own.items())]

    def describe(self, params: Params) -> Description:
        needed = check_bytes(self.source(params)["elements"], 0, 0)
        excess, cause = fit.shortage(needed, self.memory, "memory")
        if excess > 1:
            raise SkippedCaseError(cause)
        return super().describe(params)

    def build(self, params: Params) -> Program:
        return op_bench.program_of(self.source(params))
