"""One overload of a PyTorch operator, as the bridge sees it."""

from __future__ import annotations

import numpy as np

from ...protocol import WireParam
from ...verdict.floats import Array
from ...verdict.plan import Plan
from .. import variants
from ..definition import Description, Operator, Params
from . import cost, edges, plans, shapes, values
from .call import Call
from .canonical import FOR_BACKWARD
from .ids import argument_text
from .reference import Reference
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
    reference: Reference
    plan: Plan


def _own(case: Description) -> AtenCase:
    assert isinstance(case, AtenCase)
    return case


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
            edges.PARAM,
        ]

    def describe(self, params: Params) -> Description:
        call = Call(self.schema, params)
        shapes.find_outputs(call, values.draw)
        values.require_valid_ranges(call)
        if "dtype" not in call.params and "dtype_" in params:  # a factory's default
            aliases, outputs = call.plain.aliases, call.outputs
            call = Call(self.schema, {**params, "dtype": outputs[0].dtype})
            call.plain.aliases, call.outputs = aliases, outputs
        values.mark_varied(call)
        case = AtenCase(
            call.inputs,
            call.outputs,
            bounded=values.bounded(call),
            params=call.params,
            call=call.plain.encoded(),
        )
        case.aten, case.reference = call, Reference(call)
        case.plan = plans.plan_of(call, case.reference)
        case.checked, case.check_bytes = case.plan.checked, plans.check_bytes(call, case.plan)
        cost.add_cost(call, case)
        return case

    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        return values.draw(_own(case).aten, rng)

    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        return _own(case).reference(inputs)

    def plan(self, params: Params, case: Description) -> Plan:
        return _own(case).plan

    def input_variants(self, params: Params, case: Description) -> list[Params]:
        return edges.edges(_own(case).aten)

    def changed_inputs(
        self, params: Params, case: Description, drawn: list[Array], rng: np.random.Generator
    ) -> list[Array] | None:
        edge = params.get(variants.EDGE)
        return edges.at_edge(_own(case).aten, edge, drawn) if edge else None

    def parameter_variants(self, params: Params, case: Description) -> list[Params]:
        return list(edges.other_arguments(_own(case).aten))

    def used_by_reference(self, params: Params) -> Params:
        return {}
