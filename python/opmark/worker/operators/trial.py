"""One set of inputs of a case, on which any number of backends are judged."""

from __future__ import annotations

import collections
import dataclasses
import functools
import os
from typing import Any

import numpy as np

from ..buffers import bytes_of
from ..protocol import POISON_NAN, POISON_NUMBER, TF32_VARIABLE, CheckReply, WireTensor
from ..verdict import chance, floats, parts, rule, tally, update
from ..verdict.floats import Array, DType
from ..verdict.noise import Noise, RandomReferenceError
from ..verdict.parts import Part
from ..verdict.plan import Plan
from ..verdict.projection import Projection
from ..verdict.values import proves_nothing
from . import tensors, variants
from .definition import Attempt, Comparison, Description, Operator, Params


def _all_finite(outputs: list[Array], dtypes: list[DType]) -> bool:
    pairs = ((y, dtype) for y, dtype in zip(outputs, dtypes) if floats.is_float(dtype))
    return all(np.isfinite(floats.rounded(floats.numbers(y), dtype)).all() for y, dtype in pairs)


def _laid_out(spec: WireTensor, values: Array) -> Array:
    """bfloat16 may arrive as its bits."""
    dtype, array = floats.dtype_named(spec.dtype), np.asarray(values)
    axes = zip(spec.shape, spec.strides, array.strides)
    if array.dtype == dtype and all(n < 2 or own == step * dtype.itemsize for n, step, own in axes):
        return array
    return tensors.laid_out(spec, array.view(np.uint16) if array.dtype.names else array).view(dtype)


def _is_left_out(spec: WireTensor, got: Array) -> bool:
    """A worker leaves the poison in an optional result that its backend does not compute."""
    if not spec.optional or not got.size:
        return False
    data = bytes_of(got, got.nbytes)
    return data[0] in (POISON_NAN, POISON_NUMBER) and bool(np.all(data == data[0]))


def _may_use_tf32(operator: Operator, case: Description) -> bool:
    """A user's function or operator file need not count its flops, and may still multiply."""
    multiplies = bool(case.flops) or operator.generic not in ("aten", "module", "op_bench")
    has_singles = any(x.dtype in ("float32", "complex64") for x in tensors.present(case.inputs))
    is_narrow = any(x.dtype in ("float16", "bfloat16") for x in tensors.present(case.inputs))
    return TF32_VARIABLE in os.environ and multiplies and has_singles and not is_narrow


class KnownCase:
    """A case's description, and what is learned about it only when it is needed."""

    def __init__(self, operator: Operator, params: Params) -> None:
        self.operator, self.params = operator, params
        self.description = operator.describe(params)
        self.description.tf32 = _may_use_tf32(operator, self.description)

    @functools.cached_property
    def dtypes(self) -> list[DType]:
        """Of the results."""
        results = tensors.present(self.description.results)
        return [floats.dtype_named(spec.dtype) for spec in results]

    @functools.cached_property
    def plan(self) -> Plan:
        plan = self.operator.plan(self.params, self.description)
        inputs = enumerate(tensors.present(self.description.inputs))
        return dataclasses.replace(
            plan,
            native=plan.native and plan.without_ignored(plan.native),
            constant_inputs={k for k, spec in inputs if spec.constant},
            tf32=self.description.tf32,
        )

    def draw(self, rng: np.random.Generator) -> list[Array]:
        drawn = self.operator.draw(self.params, self.description, rng)
        return list(map(_laid_out, tensors.present(self.description.inputs), drawn))

    def reference(self, inputs: list[Array], **constants: Any) -> list[Array]:
        return self.operator.reference({**self.params, **constants}, self.description, inputs)

    @functools.cached_property
    def is_finite(self) -> bool:
        """Whether the right results are, in their own dtypes."""
        inputs = [floats.widened(x) for x in self.draw(np.random.default_rng(0))]
        return _all_finite(self.plan.without_ignored(self.reference)(inputs), self.dtypes)


class _History:
    """What the draws of a case pass on to its later ones."""

    def __init__(self) -> None:
        self.projection: Projection | None = None
        self.previous: tuple[list[Part], list[Array]] | None = None
        self.draws = 0
        self.tallies: dict[tuple[int, int], tally.Tally] = collections.defaultdict(tally.Tally)
        self.is_random = False
        self.has_proved_something = False


@functools.lru_cache(maxsize=1)
def _history_of(case: KnownCase, changes: str) -> _History:
    """Only that of the latest case is kept, since it can hold large arrays."""
    return _History()


def _noise_of(case: KnownCase, inputs: list[Array], unscaled: list[Array], part: Part) -> Noise:
    operator = case.operator
    reals = {param.name for param in operator.params if param.kind in ("real", "reals")}
    constants = {k: v for k, v in operator.used_by_reference(case.params).items() if k in reals}
    return Noise(
        case.plan.without_ignored(case.reference),
        part.of_inputs(inputs),
        case.dtypes,
        constants,
        case.plan,
        part.of_inputs(unscaled) if unscaled else None,
    )


class Trial:
    """The command copies the inputs from `buffers`, and a backend's results into `outputs`."""

    def __init__(self, case: KnownCase, params: Params, seed: int) -> None:
        self.case, self.operator, self.plan = case, case.operator, case.plan
        self.changes = {name: params[name] for name in variants.NAMES if name in params}
        self.history = history = _history_of(case, repr(self.changes))
        rng, described = np.random.default_rng(seed), case.description
        specs, self.results = tensors.present(described.inputs), tensors.present(described.results)
        self.buffers = drawn = case.draw(rng)
        if self.changes:
            changed = self.operator.changed_inputs(params, described, drawn, rng)
            changed = changed or variants.changed(described, drawn, params, rng)
            self.buffers = list(map(_laid_out, specs, changed))
        self.updated = [k for k, spec in enumerate(specs) if spec.updated]
        self.outputs = [tensors.zeros(y).view(dtype) for y, dtype in zip(self.results, case.dtypes)]
        self.labels = tensors.labels(described.results)
        unscaled = drawn if variants.rescales(self.changes) else []
        measure = functools.partial(_noise_of, case, self.buffers, unscaled)
        self.parts = parts.split(self.plan, self.buffers + self.outputs, measure)
        history.draws += 1
        if self.plan.costly:
            if history.previous:
                parts.keep_most(self.parts, self.buffers, *history.previous, history.draws)
            history.previous = self.parts, self.buffers

    def _by_rule(self, part: Part, results: list[Array], number: int) -> rule.Verdict:
        label, tolerance, got = self.labels[number], self.operator.tolerance, results[number]
        error, fault = rule.judge(part.noise, number, part.place(number, label), got, tolerance)
        if number < len(self.updated):
            initial = part.noise.inputs[self.updated[number]]
            expected = floats.numbers(part.noise.outputs[number].expected)
            if fault and np.array_equal(floats.numbers(initial), expected):
                fault += f"; the reference leaves {label} unchanged"
            if not fault and tolerance is None and not self.plan.exact and part is self.parts[0]:
                fault = update.mismatch(label, initial, got, expected)
        return rule.Verdict(error, fault)

    def _by_check(self, outputs: list[Array]) -> str | None:
        whole = self.parts[0]
        found = Comparison(
            [floats.widened(array) for array in self.buffers],
            [floats.widened(array) for array in outputs],
            [output.expected.copy() for output in whole.noise.outputs],
            lambda number: not self._by_rule(whole, outputs, number).fault,
        )
        return self.operator.check(self.case.params, self.case.description, found)

    def _by_own_check(self) -> CheckReply:
        known = self.parts[0].noise.outputs
        try:
            fault = self._by_check(self.outputs)
        except Exception as error:  # on an index that is out of range, for instance
            fault = f"the file's check raised {type(error).__name__}: {error}"
        if fault and (refusal := self._by_check([y.expected.astype(y.dtype) for y in known])):
            raise ValueError(f"the reference's own outputs are refused: {refusal}")
        return CheckReply(max(map(rule.error_of, self.outputs, known), default=0), fault)

    @functools.cached_property
    def _projected(self) -> tuple[Projection, Noise]:
        case, history = self.case, self.history
        history.projection = history.projection or Projection(self.plan, self.outputs)
        return history.projection, history.projection.noise(
            case.reference, self.buffers, case.dtypes
        )

    def _by_parts(self, cell: int) -> CheckReply:
        plan, history, reply = self.plan, self.history, CheckReply(0, None)
        pairs = enumerate(zip(self.results, self.outputs))
        judged = [k for k, pair in pairs if k not in plan.ignored and not _is_left_out(*pair)]
        for part in self.parts if judged else ():
            noise, results = part.noise, part.of_results(self.outputs)
            results = noise.settled(results)
            for number in judged:
                error, reply.mismatch = self._by_rule(part, results, number)
                reply.error = max(reply.error, error)
                is_tiny = 0 < self.outputs[number].size < tally.TINY and len(self.parts) == 1
                if is_tiny and not (reply.mismatch or noise.rescaled or self.operator.tolerance):
                    count = history.tallies[cell, number]
                    reply.mismatch = count.add(self.labels[number], results[number], number, noise)
                    reply.undecided |= count.undecided
                if reply.mismatch:
                    self._require_finite_reference(noise)
                    return reply
            if not history.has_proved_something:
                expected = [noise.outputs[number].expected for number in judged]
                reply.checked = proves_nothing(expected, plan.may_be_constant)
                history.has_proved_something = not reply.checked
            part.forget_noise()
        if plan.random:
            reply.mismatch = chance.not_finite_among(
                plan.random, self.case.reference, self.buffers, self.outputs
            )
        return reply

    def _require_finite_reference(self, noise: Noise) -> None:
        if variants.SCALE in self.changes or variants.SIGNED in self.changes:
            finite = _all_finite([y.expected for y in noise.outputs], self.case.dtypes)
            if noise.overflows or (not finite and self.case.is_finite):
                raise ValueError("the reference does not stay finite on these inputs")

    def _by_value(self, cell: int) -> CheckReply:
        if self.operator.has_check:
            reply = self._by_own_check()
            if reply.mismatch:
                self._require_finite_reference(self.parts[0].noise)
            return reply
        if self.plan.linear:
            projection, noise = self._projected
            if (error := projection.error_if_right(noise, self.outputs)) is not None:
                return CheckReply(error, None)
        return self._by_parts(cell)

    def judge(self, cell: int = 0) -> CheckReply:
        """`cell` tells the backends apart."""
        case, usual = self.case.description, functools.partial(self._usual_verdict, cell)
        attempt = Attempt(case, self.buffers, self.outputs, self.changes, cell, usual)
        return self.operator.judge(attempt)

    def _usual_verdict(self, cell: int) -> CheckReply:
        plan, reference = self.plan, self.case.reference
        if plan.instead:
            fault = plan.instead(reference, self.buffers, self.outputs)
            return CheckReply(0, fault, checked=plan.checked or None)
        if not self.history.is_random:
            try:
                reply = self._by_value(cell)
                reply.checked = reply.checked or plan.caveat() or plan.checked or None
                return reply
            except RandomReferenceError:
                if not plan.may_be_random:
                    raise
                self.history.is_random = True
        fault = chance.by_size(reference, self.buffers, self.outputs)
        return CheckReply(0, fault, checked=chance.BY_SIZE)
