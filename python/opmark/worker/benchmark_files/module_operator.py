"""A module file as an operator. Its parameters are its globals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..operators import variants
from ..operators.aten.arrays import to_torch
from ..operators.definition import BadCaseError, Description, Params
from ..programs.program import Program
from ..programs.reference import ProgramOperator
from ..protocol import Json, WireParam
from ..verdict import floats
from ..verdict.floats import Array
from . import fit, names, neutral, overrides, redraw
from .overrides import Overrides
from .problem import Problem, problem_of, source_of

DTYPES = ["float32", "float64", "float16", "bfloat16"]
_MOST_VARIED = 4  # inputs that are changed one at a time


class ModuleOperator(ProgramOperator):
    generic = "module"

    def __init__(
        self, name: str, path: str, assigned: dict[str, str], dtypes: list[str], limits: fit.Limits
    ) -> None:
        """`assigned` has the texts of --set, some of which may be for other files. `dtypes` are
        those of --dtype."""
        self.name, self.path, self.dtypes, self.limits = name, path, dtypes, limits
        self.cases, self.implementations = [], []
        self.usual = Problem(path, {}).literals()
        self.globals = {names.parameter(each, "dtype"): each for each in self.usual}
        self.params = [
            WireParam("dtype", "dtype", choices=DTYPES, optional=True),
            *map(names.text_param, self.globals),
            WireParam(variants.EDGE, "choice", choices=list(neutral.EDGES), optional=True),
        ]
        self.assigned = {k: assigned[each] for k, each in self.globals.items() if each in assigned}

    def _replaced(self, params: Params) -> Overrides:
        texts = {**self.assigned, **params}
        return {
            name: overrides.value_of(name, texts[key], self.usual[name])
            for key, name in self.globals.items()
            if key in texts
        }

    def _dtype(self, params: Params) -> str | None:
        if "dtype" not in params and len(self.dtypes) > 1:
            raise ValueError("--dtype names several dtypes, so the id must say which, with dtype=")
        return params.get("dtype") or next(iter(self.dtypes), None)

    def canonical(self, params: Params) -> Params:
        replaced, dtype = self._replaced(params), self._dtype(params)
        texts = {
            k: overrides.text_of(replaced[v]) for k, v in self.globals.items() if v in replaced
        }
        return {**({"dtype": dtype} if dtype else {}), **texts}

    def source(self, params: Params) -> Json:
        return source_of(self.path, self._replaced(params), self._dtype(params))

    def build(self, params: Params) -> Program:
        return problem_of(self.source(params)).program()

    def arguments_drawn(self, params: Params, number: int) -> dict[str, Any]:
        return problem_of(self.source(params)).arguments(number)

    def describe(self, params: Params) -> Description:
        try:
            canonical = self.canonical(params)
        except ValueError as error:
            raise BadCaseError(str(error)) from None
        problem = problem_of(self.source(params))
        fit.require_fit(problem, self.limits)
        case = super().describe(params)
        shapes = ("x".join(map(str, spec.shape)) for spec in case.inputs if not spec.constant)
        case.params, case.note = canonical, ", ".join(filter(None, shapes))
        survey, settings = self.reference_of(params).survey, problem.settings()
        values = dict(zip(survey.inputs, map(to_torch, survey.values)))
        case.call["neutral"] = neutral.found_in(survey.program, values, settings)
        return case

    def _redrawn(self, params: Params, number: int, factor: float, signed: int) -> list[Array]:
        reference = self.reference_of(params)
        with redraw.Redrawn(factor, bool(signed)):
            return reference.with_arguments(self.arguments_drawn(params, number))

    def changed_inputs(
        self, params: Params, case: Description, drawn: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        """An input that comes from neither torch.rand nor randn is changed in the usual way."""
        if variants.EDGE in params:
            named = dict(zip(case.call["inputs"], drawn))
            drawn = neutral.changed(params[variants.EDGE], case.call["neutral"], named)
        factors = [*params.get(variants.SCALE, ()), *[1] * len(drawn)][: len(drawn)]
        signs = [*params.get(variants.SIGNED, ()), *[0] * len(drawn)][: len(drawn)]
        changes = list(zip(factors, signs))
        usual_way = {variants.SCALE: factors, variants.SIGNED: signs}
        changed = variants.changed(case, drawn, usual_way, rng)
        if kinds := set(changes) - {(1, 0)}:
            number = int(rng.integers(2**32))
            usual = self._redrawn(params, number, 1, False)
            redrawn = {kind: self._redrawn(params, number, *kind) for kind in kinds}
            doubled = self._redrawn(params, number, 2, True)
            for k, kind in enumerate(changes):
                if not _same(usual[k], doubled[k]):
                    changed[k] = redrawn[kind][k] if kind in kinds else usual[k]
        return changed

    def _stays_finite(self, params: Params, case: Description, changes: Params) -> bool:
        """Whether the reference takes such inputs as well as it takes the usual ones."""
        reference, rng = self.reference_of(params), np.random.default_rng(0)
        inputs = self.changed_inputs({**params, **changes}, case, reference.survey.values, rng)
        try:
            results = reference.native(inputs)
        except Exception:
            return False
        pairs = zip(results, reference.survey.results.values())
        return all(np.isfinite(floats.numbers(y)).all() or not x.isfinite().all() for y, x in pairs)

    def _guesses(self, params: Params, case: Description) -> Iterator[Params]:
        values = self.reference_of(params).survey.values
        varied = [
            k
            for k, (spec, x) in enumerate(zip(case.inputs, values))
            if not spec.constant and x.size and variants.is_measurement(x)
        ][:_MOST_VARIED]

        def only(chosen: list[int], value: float, other: int) -> tuple[float, ...]:
            """The weights come last, and need no entries."""
            return tuple(value if k in chosen else other for k in range(varied[-1] + 1))

        signed = [
            k
            for k in varied
            if floats.numbers(values[k]).real.min() >= 0
            if self._stays_finite(params, case, {variants.SIGNED: only([k], 1, 0)})
        ]
        signs = {variants.SIGNED: only(signed, 1, 0)} if signed else {}
        yield from [signs] if signs else []
        for k in varied:
            for factor in redraw.factors(case.inputs[k].dtype):
                yield {variants.SCALE: only([k], factor, 1), **signs}
        yield from ({variants.EDGE: edge} for edge in neutral.edges(case.call["neutral"]))

    def input_variants(self, params: Params, case: Description) -> list[Params]:
        """All inputs get signs if the reference takes them. Then each is rescaled in turn.
        Last, the weights that start as ones or zeros get other values."""
        if self.reference_of(params).is_random:
            return []
        guesses = self._guesses(params, case)
        return [each for each in guesses if self._stays_finite(params, case, each)]


def _same(first: Array, second: Array) -> bool:
    return first.tobytes() == second.tobytes()
