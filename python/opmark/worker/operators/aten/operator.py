"""One overload of a PyTorch operator, as the bridge sees it."""

from __future__ import annotations

import numpy as np

from ...protocol import WireParam
from ...verdict.floats import Array
from .. import tensor_params, tensors
from ..definition import Description, Operator, Params
from . import cost, reference, shapes, values
from .call import Call
from .canonical import FOR_BACKWARD
from .ids import argument_text
from .schema import CHOICES, DTYPES, Argument, Schema


def _param(argument: Argument) -> WireParam:
    choices = CHOICES.get(argument.kind)
    return WireParam(
        argument.id_name,
        "choice" if choices and argument.kind != "dtype" else argument.kind,
        argument_text(argument, argument.default) if argument.has_default else None,
        choices and list(choices),
        keyword=not argument.is_tensor,
        of_schema=True,
        nullable=argument.nullable,
        length=argument.length,
    )


class AtenCase(Description):
    """`call` is the JSON of `aten.plain`."""

    aten: Call


class AtenOperator(Operator):
    generic = "aten"
    outs = ("fresh",)

    def __init__(self, schema: Schema) -> None:
        self.schema, self.name, self.group = schema, schema.name, schema.group
        self.summary = str(schema.source)
        self.cases, self.implementations = [], []
        self.params = [
            WireParam("dtype", "dtype", choices=list(DTYPES), optional=True),
            *(_param(each) for each in schema.arguments if each.is_in_id),
            *([WireParam(FOR_BACKWARD, "bool", "false")] if schema.saved_results else []),
        ]

    def describe(self, params: Params) -> Description:
        call = Call(self.schema, params)
        shapes.find_outputs(call, values.draw)
        if "dtype" not in call.params and "dtype_" in params:  # a factory's default
            aliases, outputs = call.plain.aliases, call.outputs
            call = Call(self.schema, {**params, "dtype": outputs[0].dtype})
            call.plain.aliases, call.outputs = aliases, outputs
        given = zip(tensors.present(call.inputs), call.facts)
        case = AtenCase(
            call.inputs,
            call.outputs,
            bounded={spec.name for spec, facts in given if tensor_params.is_bounded(facts)},
            params=call.params,
            call=call.plain.encoded(),
        )
        case.aten = call
        cost.add_cost(call, case)
        return case

    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        assert isinstance(case, AtenCase)
        return values.draw(case.aten, rng)

    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        assert isinstance(case, AtenCase)
        return reference.compute(case.aten, inputs)

    def used_by_reference(self, params: Params) -> Params:
        return {}
