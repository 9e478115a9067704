"""One overload of a PyTorch operator, as the bridge sees it."""

from __future__ import annotations

import numpy as np

from ...protocol import CheckReply
from ...verdict.floats import Array
from ...verdict.plan import Plan
from .. import variants
from ..definition import Attempt, Description, Operator, Params
from . import cost, edges, examples, plans, randomness, shapes, values
from .call import Call
from .inputs import inputs_of
from .params import params_of, plugin_signature
from .reference import Reference
from .schema import Schema


class AtenCase(Description):
    """`call` is the JSON of `aten.plain`."""

    aten: Call
    reference: Reference
    plan: Plan
    repeats: randomness.Repeats | None  # for a random call


def _own(case: Description) -> AtenCase:
    assert isinstance(case, AtenCase)
    return case


class AtenOperator(Operator):
    generic = "aten"
    outs = ("fresh",)

    def __init__(self, schema: Schema) -> None:
        self.schema, self.name, self.group = schema, schema.name, schema.group
        self.summary = str(schema.source)
        self.cases, self.implementations = examples.guesses(schema), []
        self.params, self.signature = [*params_of(schema), edges.PARAM], plugin_signature(schema)

    def describe(self, params: Params) -> Description:
        call = Call(self.schema, params)
        shapes.find_outputs(call, values.draw)
        values.require_valid_ranges(call)
        if "dtype" not in call.params and "dtype_" in params:  # a factory's default
            call = Call(self.schema, {**params, "dtype": call.outputs[0].dtype})
            shapes.find_outputs(call, values.draw)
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
        is_random = randomness.is_random(call, inputs_of(call)[1])
        case.repeats = randomness.Repeats(call, case.reference.native) if is_random else None
        cost.add_cost(call, case)
        return case

    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        return values.draw(_own(case).aten, rng)

    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        return _own(case).reference(inputs)

    def plan(self, params: Params, case: Description) -> Plan:
        return _own(case).plan

    def judge(self, attempt: Attempt) -> CheckReply:
        reply, repeats = attempt.usual_verdict(), _own(attempt.case).repeats
        # Each variant loads the case afresh, which may set a backend's seed again.
        if repeats and not reply.mismatch and not attempt.changes:
            reply.mismatch = repeats.fault(attempt.cell, attempt.inputs, attempt.results)
        return reply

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
