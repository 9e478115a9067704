"""The caller's first function and arguments, as an operator with one case."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math

import numpy as np

from ..operators import tensors
from ..operators.definition import Attempt, Description, Operator, Params
from ..operators.touched import note_touched
from ..protocol import CheckReply, WireParam, WireTensor
from ..verdict import chance, floats, rule
from ..verdict.floats import Array
from ..verdict.noise import Noise
from ..verdict.plan import Plan
from . import precision, probing
from .arguments import Arguments
from .arrays import dtype_name
from .changes import CHANGES, Change, differ, distance
from .choices import Choices
from .parcel import Parcel
from .reference import Reference
from .results import in_dtype, settled_dtype

NAME = "function"
_NAMED_IN_ID = 4  # arrays
_NEAR = 0.1  # an old result is this much closer to the old right one than the new right one is

# The last input says whether the others were changed. The last output says whether the backend has
# refused those, by raising an error or by giving other shapes. backend.py is the other side.
_CHANGED = WireTensor("opmark.changed", "uint8", [1], [1])
_REFUSED = WireTensor("opmark.refused", "uint8", [1], [1])


def _flag(value: bool) -> Array:
    return np.array([value], np.uint8)


def _summary(arguments: Arguments) -> str:
    """Such as "float32:8x16,int64:8", so that saved results of other sizes are other cases."""
    specs = [slot.spec for slot in arguments.slots]
    words = [f"{spec.dtype}:{'x'.join(map(str, spec.shape)) or 'scalar'}" for spec in specs]
    more = [f"{len(words) - _NAMED_IN_ID}-more"] if len(words) > _NAMED_IN_ID else []
    return ",".join(words[:_NAMED_IN_ID] + more) or "no-arrays"


def _touched_bytes(spec: WireTensor) -> int:
    count = math.prod(n if step else min(n, 1) for n, step in zip(spec.shape, spec.strides))
    return min(count, spec.touched or count) * floats.dtype_named(spec.dtype).itemsize


def _are_finite(arrays: list[Array]) -> bool:
    return all(np.isfinite(floats.numbers(each)).all() for each in arrays)


class FunctionOperator(Operator):
    name = generic = NAME
    outs = ("fresh",)
    variant_kinds = ()  # probing.py lists them
    first: Reference  # `describe` sets these three
    choices: Choices
    change: Change | None

    def __init__(self, path: str) -> None:
        self.parcel = Parcel(path, is_eager=True)
        self.arguments = Arguments(self.parcel)
        self.tolerance = self.parcel.context["tolerance"]
        self.general: set[tuple[int, int]] = set()  # the cells and inputs whose probe has passed
        self.notes: dict[int, str] = {}  # what was checked, by cell
        summary = _summary(self.arguments)
        self.params = [WireParam("of", "choice", choices=[summary])]
        self.cases, self.implementations = [f"{NAME}/of={summary}"], []

    def _choose_change(self) -> Change | None:
        """The gentlest one that the first function takes, and that changes its results. Trying
        them can show further inputs that it updates."""
        first, rng = self.first, np.random.default_rng(1)
        for change in () if first.is_random else CHANGES:
            inputs = self._changed(change, rng)
            with contextlib.suppress(Exception):
                outcome = first.run(inputs, self.parcel.new_function())
                first.note_updates(inputs, outcome)
                if first.moves(outcome):
                    return change
        return None

    def _changed(self, change: Change, rng: np.random.Generator) -> list[Array]:
        """Elements that share their memory, as in a broadcast array, end up with one value."""
        return [
            tensors.laid_out(slot.spec, change(slot.values, rng)).view(slot.values.dtype)
            for slot in self.first.slots
        ]

    @functools.cached_property
    def returned(self) -> dict[str, Array]:
        """On the caller's values."""
        first, precisions = self.first, self.arguments.float_dtypes
        results = first.own.results if first.has_fixed_shapes else {}
        return {name: in_dtype(y, settled_dtype(y, precisions)) for name, y in results.items()}

    @property
    def own_results(self) -> list[Array]:
        first = self.first
        return [*first.flat(first.own)[: len(first.updated)], *self.returned.values()]

    def describe(self, params: Params) -> Description:
        self.first = first = Reference(self.parcel, self.arguments)
        self.change, self.choices = self._choose_change(), Choices(first)
        inputs = [
            dataclasses.replace(slot.spec, updated=k in first.updated)
            for k, slot in enumerate(first.slots)
        ]
        outputs = [
            WireTensor(name, dtype_name(y.dtype), list(y.shape), tensors.dense_strides(y.shape))
            for name, y in self.returned.items()
        ]
        dtypes, context = self.arguments.float_dtypes, self.parcel.context
        return Description(
            [*inputs, _CHANGED],
            [*outputs, _REFUSED],
            bytes=context["bytes_moved"] or self._bytes_moved(inputs, outputs),
            flops=context["flops"] or first.traits.flops or None,
            flops_dtype=first.traits.flops_dtype
            or (dtype_name(dtypes[0]) if dtypes else "float32"),
            call={"changed": first.changed, "has_fixed_shapes": first.has_fixed_shapes},
            checked=self._checked() or self._caveat(),
            own_values=True,
        )

    def _bytes_moved(self, inputs: list[WireTensor], outputs: list[WireTensor]) -> int:
        """Of a table, only what the indices select. This sets `touched` on the inputs."""
        first = self.first
        if first.makes_views:
            return 0
        for k, count in first.traits.read.items():
            inputs[k].touched = 0 if inputs[k].updated else count
        if not first.is_random and not any(first.traits.read.values()):
            case, expected = Description(inputs, outputs), first.flat(first.own)
            note_touched(case, first.in_own_dtypes, first.values, [*map(floats.widened, expected)])
        moved = [*inputs, *(spec for spec in inputs if spec.updated), *outputs]
        return sum(map(_touched_bytes, moved)) + first.traits.held_bytes

    def _caveat(self) -> str | None:
        if self.change:
            return None
        return "the values, but not whether they are cached, as no change of an array alters them"

    def _checked(self) -> str | None:
        if not self.first.has_fixed_shapes:
            return "only that it runs, as the first function's shapes are random"
        if not self.own_results:
            return "only that it returns nothing and changes no array, like the first function"
        return (
            f"{chance.BY_SIZE}, as the first function is random" if self.first.is_random else None
        )

    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        is_own = rng.bit_generator.state == np.random.default_rng(0).bit_generator.state
        if is_own or not self.change:
            return [*self.first.values, _flag(False)]
        return [*self._changed(self.change, rng), _flag(True)]

    def _in_own_dtypes(self, inputs: list[Array]) -> list[Array]:
        if not self.first.has_fixed_shapes:
            return [*self.own_results, _flag(False)]
        return [*self.first.in_own_dtypes(inputs), _flag(False)]

    def _in_given_dtypes(self, inputs: list[Array]) -> list[Array]:
        return [*self.first.in_given_dtypes(inputs), _flag(False)]

    def plan(self, params: Params, case: Description) -> Plan:
        count = len(self.own_results)
        if self._checked():
            is_comparable = self.first.has_fixed_shapes
            instead = chance.by_size if is_comparable else lambda *_: None
            return Plan(instead=instead, checked=self._checked() or "", unspecified=[count])
        return dataclasses.replace(self._by_value(), may_be_random=True, unspecified=[count])

    def _by_value(self) -> Plan:
        return Plan(self._in_own_dtypes, lenient=True, settle=self.choices)

    def input_variants(self, params: Params, case: Description) -> list[Params]:
        if self._checked() or not self.parcel.context["variants"]:
            return []
        return probing.listed(case, [*self.first.values, _flag(True)])

    def changed_inputs(
        self, params: Params, case: Description, drawn: list[Array], rng: np.random.Generator
    ) -> list[Array]:
        return probing.Variant(params).of(case, [*self.first.values, _flag(True)])

    def _passes(self, wide: bool, inputs: list[Array], results: list[Array]) -> bool:
        run = self._in_given_dtypes if wide else self._in_own_dtypes
        dtypes = [y.dtype for y in results]
        noise = Noise(run, [*inputs, _flag(False)], dtypes, {}, self._by_value())
        return not any(
            y.shape != output.expected.shape or rule.judge(noise, k, rule.Place(""), y, None).fault
            for k, (y, output) in enumerate(zip(noise.settled(results), noise.outputs))
        )

    @functools.cached_property
    def is_wide(self) -> bool:
        """Whether the function means the same in float64. It does not if it refuses that dtype, or
        if its own result is wrong by that measure, as when an epsilon depends on the dtype."""
        if self._checked():
            return False
        with contextlib.suppress(Exception):
            return self._passes(True, self.first.values, self.own_results)
        return False

    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        return self._in_given_dtypes(inputs) if self.is_wide else self._in_own_dtypes(inputs)

    def _is_stale(self, inputs: list[Array], results: list[Array]) -> bool:
        """Whether the results that should have changed are the old ones, and wrong."""
        first = self.first
        outcome = first.run(inputs, self.parcel.new_function())
        initial = [inputs[k] for k in sorted(first.updated)]
        for old in (self.own_results, initial):
            moved = [
                (y, before, after)
                for y, before, after in zip(results, old, first.flat(outcome))
                if differ(before, after)
            ]
            if moved and all(
                distance(y, before) <= (_NEAR * distance(after, before) if same else 0)
                for y, before, after in moved
                for same in [before.shape == after.shape]
            ):
                first.renew()
                return not self._passes(self.is_wide, inputs, results)
        return False

    @functools.cached_property
    def _precision(self) -> floats.DType | None:
        return precision.narrowest(self.first, self.is_wide)

    def _usual_verdict(self, attempt: Attempt) -> CheckReply:
        """No function need be more precise than the arithmetic of the first."""
        reply = attempt.usual_verdict()
        if (
            reply.mismatch
            and not (self._checked() or self.tolerance)
            and self._precision is not None
        ):
            narrow = [precision.at_most(y, self._precision) for y in attempt.results[:-1]]
            if self._passes(self.is_wide, attempt.inputs[:-1], narrow):
                name = dtype_name(self._precision)
                self.notes[attempt.cell] = f"the values as {name}, which the first function uses"
                return CheckReply(reply.error, None)
        return reply

    def _on_variant(self, attempt: Attempt) -> str | None:
        """It counts only where the first function itself is finite and right."""
        variant, inputs = probing.Variant(attempt.changes), attempt.inputs[:-1]
        key = attempt.cell, variant.number
        if not variant.is_probe and key not in self.general:
            return None
        fault = self._usual_verdict(attempt).mismatch
        if variant.is_probe and not fault:
            self.general.add(key)
        if variant.is_probe or not fault:
            return None
        if variant.is_signed and not _are_finite(attempt.results):  # as from the log of a negative
            return None
        own = self.first.in_own_dtypes(inputs)
        own = [floats.narrowed(floats.widened(y), z.dtype) for y, z in zip(own, attempt.results)]
        if not _are_finite(own) or not self._passes(self.is_wide, inputs, own):
            return None
        return f"{fault} ({variant.explained(attempt.case)})"

    def _verdict(self, attempt: Attempt) -> CheckReply:
        """An honest function may rely on what the caller knows about the data. So on changed inputs
        other than a variant's it may give anything, except its old results."""
        inputs, results, fault = attempt.inputs, attempt.results, None
        if not inputs[-1][0]:
            return self._usual_verdict(attempt)
        if not results[-1][0]:
            with contextlib.suppress(Exception):  # the first function refuses these inputs
                if attempt.changes:
                    fault = self._on_variant(attempt)
                elif self._is_stale(inputs[:-1], results[:-1]):
                    fault = "it gave the same result for other inputs, as if it had cached it"
        return CheckReply(0, fault)

    def judge(self, attempt: Attempt) -> CheckReply:
        """A row shows the `checked` of its last check."""
        reply = self._verdict(attempt)
        reply.checked = reply.checked or self.notes.get(attempt.cell)
        if reply.checked and not attempt.changes:
            self.notes[attempt.cell] = reply.checked
        return reply
