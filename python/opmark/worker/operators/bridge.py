"""The reference process of some operators: the other end of tool/ops/python/reference.c."""

from __future__ import annotations

import contextlib
import json
import math

import numpy as np

from ..buffers import address
from ..protocol import (
    Declaration,
    DescribeReply,
    FillReply,
    FindReply,
    Json,
    MatchReply,
    Message,
    ReferenceRequest,
    RequestFailure,
    VariantsReply,
    WireParam,
    WireTensor,
    frozen_params,
)
from . import tensors, variants
from .definition import BadCaseError, Description, Library, Operator, Params, SkippedCaseError
from .trial import KnownCase, Trial

_SHARED_PARAMS = (*variants.NAMES, "out")  # which no description depends on
_SMALL_RESULTS = 1 << 16  # elements, up to which those of a variant may grow freely


def _forms(case: Description) -> list[object]:
    return [(s.name, s.absent, s.dtype, s.shape) for s in case.inputs + case.outputs]


def _is_affordable(variant: Description, case: Description) -> bool:
    def size(each: Description) -> int:
        return sum(math.prod(spec.shape) for spec in tensors.present(each.outputs))

    return size(variant) <= 2 * size(case) + _SMALL_RESULTS


def _encoded(specs: list[WireTensor]) -> list[Json]:
    return [spec.encoded() for spec in specs]


def declaration_of(operator: Operator) -> Declaration:
    out = WireParam("out", "choice", operator.outs[0], list(operator.outs))
    params = [param.encoded() for param in [*operator.params, *variants.PARAMS, out]]
    return Declaration(
        [],
        operator.name,
        params,
        operator.cases,
        operator.implementations,
        operator.group,
        operator.generic,
        operator.summary,
        operator.signature,
    )


def _key(operator: Operator, params: Params) -> str:
    return json.dumps([operator.name, params], sort_keys=True)


class Bridge:
    def __init__(self, library: Library | Operator) -> None:
        self.library = Library([library]) if isinstance(library, Operator) else library
        self.cases: dict[str, KnownCase] = {}
        self.trial: Trial | None = None

    def greeting(self) -> Declaration:
        first, *others = [*map(declaration_of, self.library.operators.values())] or [
            Declaration([])
        ]
        first.others = [each.encoded() for each in others] or None
        return first

    def case(self, operator: Operator, params: Params) -> KnownCase:
        own = {name: value for name, value in params.items() if name not in _SHARED_PARAMS}
        key = _key(operator, own)
        if key not in self.cases:
            case = self.cases[key] = KnownCase(operator, own)
            if case.description.params is not None:
                case.params = case.description.params
                self.cases.setdefault(_key(operator, case.params), case)
        return self.cases[key]

    def variants(self, operator: Operator, params: Params) -> list[Params]:
        """A parameter's change counts if the reference takes it. Unless the operator itself
        proposes it, the tensors must also keep their form."""
        case, rng = self.case(operator, params), np.random.default_rng(0)
        found = variants.of_inputs(operator, params, case.description, lambda: case.draw(rng))
        proposed = operator.parameter_variants(params, case.description)
        for changes in variants.of_parameters(operator, params, case.description):
            with contextlib.suppress(Exception):
                other = self.case(operator, {**params, **changes})
                fits = _forms(other.description) == _forms(case.description) or (
                    changes in proposed and _is_affordable(other.description, case.description)
                )
                if fits and (other.is_finite or not case.is_finite):
                    found.append(changes)
        return found

    def _find(self, name: str) -> FindReply:
        try:
            overloads = [declaration_of(each).encoded() for each in self.library.overloads(name)]
        except BadCaseError as error:
            return FindReply(refused=str(error))
        return FindReply(overloads) if overloads else FindReply(names=self.library.names_like(name))

    def _describe(self, operator: Operator, params: Params) -> Message:
        try:
            case = self.case(operator, params).description
        except BadCaseError as error:
            return DescribeReply(refused=str(error))
        except SkippedCaseError as error:
            return RequestFailure(skipped=str(error))
        shared = {name: value for name, value in params.items() if name in _SHARED_PARAMS}
        return DescribeReply(
            _encoded(case.inputs),
            _encoded(case.outputs),
            case.bytes,
            case.flops,
            case.flops_dtype,
            params=None if case.params is None else {**case.params, **shared},
            call=case.call,
            note=case.note,
            checked=case.checked,
            check_bytes=case.check_bytes or 0,
            only_writes=case.only_writes,
            tf32=case.tf32,
            own_values=case.own_values,
        )

    def _fill(self, operator: Operator, params: Params, seed: int) -> FillReply:
        self.trial = trial = Trial(self.case(operator, params), params, seed)
        case = trial.case.description
        return FillReply(
            tensors.padded(case.inputs, [address(array) for array in trial.buffers], 0),
            tensors.padded(case.results, [address(array) for array in trial.outputs], 0),
        )

    def answer(self, action: str, fields: Json) -> Message:
        request = ReferenceRequest(**fields)
        if action == "find":
            return self._find(request.op)
        if action == "match":
            return MatchReply(self.library.match(request.event))
        if action == "declare":
            return MatchReply(self.library.declare(request.definition))
        operator = self.library.named(request.op, request.definition)
        params = frozen_params(request.params)
        with np.errstate(all="ignore"):
            if action == "check" and self.trial:
                return self.trial.judge(request.cell)
            if action == "variants":
                found = self.variants(operator, params)
                return VariantsReply([variants.as_text(each) for each in found])
            self.trial = None
            if action == "describe":
                return self._describe(operator, params)
            if action == "fill":
                return self._fill(operator, params, request.seed)
        return RequestFailure(crashed="the reference process did not expect this request")
