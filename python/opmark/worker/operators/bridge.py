"""The reference process of an operator: the other end of tool/ops/python/bridge.c."""

from __future__ import annotations

import contextlib

import numpy as np

from ..buffers import address
from ..protocol import (
    Declaration,
    DescribeReply,
    FillReply,
    Json,
    Message,
    ReferenceRequest,
    RequestFailure,
    VariantsReply,
    WireTensor,
    frozen_params,
)
from . import tensors, variants
from .definition import Description, Operator, Params
from .trial import KnownCase, Trial


def _forms(case: Description) -> list[object]:
    return [(s.name, s.absent, s.dtype, s.shape) for s in case.inputs + case.outputs]


def _encoded(specs: list[WireTensor]) -> list[Json]:
    return [spec.encoded() for spec in specs]


class Bridge:
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.cases: dict[str, KnownCase] = {}
        self.trial: Trial | None = None

    def greeting(self) -> Declaration:
        operator = self.operator
        params = [param.encoded() for param in operator.params + variants.PARAMS]
        return Declaration([], operator.name, params, operator.cases, operator.implementations)

    def case(self, params: Params) -> KnownCase:
        own = {k: v for k, v in params.items() if k not in (variants.SCALE, variants.SIGNED, "out")}
        key = repr(sorted(own.items()))
        if key not in self.cases:
            self.cases[key] = KnownCase(self.operator, own)
        return self.cases[key]

    def variants(self, params: Params) -> list[Params]:
        """A parameter's change counts if the reference takes it and the tensors keep their form."""
        case, kinds = self.case(params), self.operator.variant_kinds
        inputs = case.sample_inputs() if {"scale", "sign"} & set(kinds) else []
        found = [
            *(variants.scales(case.description, inputs) if "scale" in kinds else ()),
            *(variants.signs(case.description, inputs) if "sign" in kinds else ()),
        ]
        for changes in variants.parameters(self.operator, params) if "parameters" in kinds else ():
            with contextlib.suppress(Exception):
                other = self.case({**params, **changes})
                same_forms = _forms(other.description) == _forms(case.description)
                if same_forms and (other.is_finite or not case.is_finite):
                    found.append(changes)
        return found

    def _describe(self, params: Params) -> DescribeReply:
        case = self.case(params).description
        inputs, outputs = _encoded(case.inputs), _encoded(case.outputs)
        return DescribeReply(inputs, outputs, case.bytes, case.flops, case.flops_dtype)

    def _fill(self, params: Params, seed: int) -> FillReply:
        self.trial = trial = Trial(self.case(params), params, seed)
        case = trial.case.description
        return FillReply(
            tensors.padded(case.inputs, [address(array) for array in trial.buffers], 0),
            tensors.padded(case.results, [address(array) for array in trial.outputs], 0),
        )

    def answer(self, action: str, fields: Json) -> Message:
        request = ReferenceRequest(**fields)
        params = frozen_params(request.params)
        with np.errstate(all="ignore"):
            if action == "check" and self.trial:
                return self.trial.judge()
            if action == "variants":
                return VariantsReply([variants.as_text(each) for each in self.variants(params)])
            self.trial = None
            if action == "describe":
                return self._describe(params)
            if action == "fill":
                return self._fill(params, request.seed)
        return RequestFailure(crashed="the reference process did not expect this request")
