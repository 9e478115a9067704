"""Measures how much rounding can move a reference's outputs on given inputs.

The reference is a black box, so each measurement is one more run of it, on changed inputs. A
"nudge" multiplies every input element by 1 plus or minus a few roundings, at random. Measurements
are made in stages, and only while a result has not yet passed. docs/reference/verdicts.md has the
formulas.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Callable

import numpy as np

from . import floats
from .angles import Factors, scaled_angles
from .floats import FLOAT32, FLOAT64, Array, DType
from .in_order import InOrder
from .plan import Plan, Reference
from .values import is_constant, is_mask, sample_of, typical_size

_LIBRARY_ROUNDINGS = 3  # exp, erf and the like are good to a few roundings of float32 or float64
_TF32_ROUNDOFF = 2.0**-10  # tensor cores may cut a float32 off after 10 bits, without rounding
_NUDGE = 2  # roundings, so that a nudge crosses every jump that rounding could cross
_TIE_NUDGE, _TIE_PAIRS = 12, 8  # roundings at most, and pairs of runs
_RELATIVE_NUDGES = 6
_ANGLE_NUDGES = 4
_MOST_PROBED = 6  # inputs that are changed one at a time; a model has hundreds
_MOST_OWN_ERROR = 4  # times the root of the unit roundoff, as a share of an element's size


class RandomReferenceError(ValueError):
    """Randomness would pass for noise, and excuse any result."""


def accumulator_roundoff(dtype: DType) -> float:
    """16-bit data is summed in float32."""
    return min(floats.roundoff(dtype), floats.roundoff(FLOAT32))


def step_roundoff(dtype: DType) -> float:
    """The relative error that one step of a right kernel may have."""
    return max(floats.roundoff(dtype), _LIBRARY_ROUNDINGS * accumulator_roundoff(dtype))


@dataclass
class OutputNoise:
    """What is known so far about one output. A figure that is not yet measured is zero."""

    expected: Array
    dtype: DType
    typical: float
    least: float = 0  # on rescaled inputs: the typical size and drift on those that were drawn
    least_drift: float = 0
    terms: float = 1  # how many input elements go into one element
    most_terms: float = 1  # and into the longest sum, where the data decides their lengths
    sharing: float = 1  # how many elements may share one sum, as a row of softmax does
    norm: Any = 0.0  # of each element's changes under the nudges
    samples: list[Array] = field(default_factory=list)  # of those changes, one for each nudge
    own_error: Any = 0.0  # of the reference itself in the case's precision
    coherent: list[Array] = field(default_factory=list)  # changes when a whole input is scaled
    largest_jump: Any = 0.0  # the largest of those changes, as at a step of round(x)
    by_constants: Any = 0.0  # the change when parameters are rounded to float32
    by_angles: Any = 0.0  # the drift when each angle of a sine or cosine is off by one step
    lowest: Any = None  # the range of an integer output under the nudges
    highest: Any = None

    def drift(self) -> Any:
        """The root mean square change when every input element is off by one rounding."""
        return self.norm / np.sqrt(max(len(self.samples), 1)) / _NUDGE

    def terms_by_element(self) -> Any:
        """Where sums differ in length, a sum's drift grows as the root of its length."""
        if self.most_terms <= self.terms or not np.any(self.norm):
            return self.terms
        sample = sample_of(np.asarray(self.norm))
        short = np.quantile(sample[sample > 0], 0.25) if sample.any() else np.max(self.norm)
        return np.clip(self.terms * (self.norm / short) ** 2, self.terms, self.most_terms)


class Noise:
    """The reference's outputs for one set of inputs, and their noise.

    `constants` are the float parameters. For rescaled inputs, `unscaled` holds the original ones.
    """

    def __init__(
        self,
        reference: Reference,
        inputs: list[Array],
        dtypes: list[DType],
        constants: dict[str, Any],
        plan: Plan,
        unscaled: list[Array] | None = None,
    ) -> None:
        self.constants, self.plan = constants, plan
        self.reference, self.inputs, self.unscaled = reference, inputs, unscaled
        self.rescaled = unscaled is not None
        if plan.exact and plan.native:
            self.outputs = [OutputNoise(y, y.dtype, 0) for y in plan.native(inputs)]
        else:
            self.outputs = [
                OutputNoise(values, dtype, typical_size(values), lowest=values, highest=values)
                for values, dtype in zip(self._run({}), dtypes)
            ]
        for output, terms in zip(self.outputs, plan.terms):
            output.terms = max(terms, 1)
        self.overflows = False  # the reference's own formula does, in the case's precision
        self.stage = 0

    def _prepare(self) -> None:
        """Most results pass before any noise is measured, and then need none of this."""
        inputs, dtypes = self.inputs, [output.dtype for output in self.outputs]
        self.rounded = [
            k
            for k, array in enumerate(inputs)
            if floats.is_float(array.dtype) and array.size and not is_mask(array)
            if k not in self.plan.counts
        ]
        candidates = dtypes + [inputs[k].dtype for k in self.rounded] + [FLOAT64]
        self.precision = floats.real_dtype(next(filter(floats.is_float, candidates)))
        self.steps = {
            k: max(
                step_roundoff(self.precision),
                step_roundoff(inputs[k].dtype),
                self._roundoff(inputs[k]),
            )
            for k in self.rounded
        }
        # Nearly equal terms, such as exp(x) of small x, are all rounded the same way in a sum.
        self.equal_terms = self.rescaled or all(is_constant(inputs[k]) for k in self.rounded)
        self.rng = np.random.default_rng(0)
        constant = self.plan.constant_inputs
        by_weight = sorted(self.rounded, key=lambda k: (k in constant, -inputs[k].size))
        self.probed = sorted(by_weight[:_MOST_PROBED])

    def settled(self, results: list[Array]) -> list[Array]:
        """With the reference's choice among right answers."""
        expected = [output.expected for output in self.outputs]
        return self.plan.settle(self.inputs, results, expected) if self.plan.settle else results

    def refine(self) -> bool:
        """Measures more. False once everything has been measured."""
        stages: list[tuple[int, list[Callable[[], None]]]] = [
            (2, []),
            (0, [self._count_terms, self._recall_unscaled]),
            (2, [self._run_in_own_precision, self._round_constants]),
            (4, [self._scale_each_input]),
            (8, [self._seek_ties, self._nudge_angles]),
        ]
        if self.plan.trusts_native:  # one run then clears most right results of a whole model
            stages.insert(0, (0, [self._run_natively]))
        if self.stage == len(stages) or self.plan.exact:
            return False
        if self.stage == 0:
            self._prepare()
            self._require_repeatable()
        nudges, measurements = stages[self.stage]
        self.stage += 1
        self._nudge(nudges)
        for measure in measurements:
            measure()
        return True

    @functools.cached_property
    def relative_drifts(self) -> list[Any]:
        """For a fixed tolerance: the drifts if inputs are off by one rounding of their own size."""
        self._prepare()
        norms: list[Any] = [0.0] * len(self.outputs)
        for _ in range(_RELATIVE_NUDGES):
            nudged = {
                k: np.asarray(floats.widened(x) * (1 + _NUDGE * self._roundoff(x) * self._signs(x)))
                for k, x in enumerate(self.inputs)
                if floats.is_float(x.dtype)
            }
            for number, (output, result) in enumerate(self._try(nudged)):
                if floats.is_float(output.dtype):
                    norms[number] = np.hypot(norms[number], np.abs(_change(output, result)))
        return [each / np.sqrt(_RELATIVE_NUDGES) / _NUDGE for each in norms]

    def _roundoff(self, x: Array) -> float:
        """How far off an input may be when the kernel uses it."""
        is_cut = self.plan.tf32 and floats.real_dtype(x.dtype) == FLOAT32
        return _TF32_ROUNDOFF if is_cut else floats.roundoff(x.dtype)

    def _signs(self, like: Array) -> Any:
        return self.rng.integers(2, size=like.shape, dtype=np.int8) * 2 - 1

    def _run(self, changed: dict[int, Array], **constants: Any) -> list[Array]:
        inputs = [
            changed[k] if k in changed else floats.widened(x) for k, x in enumerate(self.inputs)
        ]
        return [floats.widened(output) for output in self.reference(inputs, **constants)]

    def _try(self, changed: dict[int, Array], **constants: Any) -> list[tuple[OutputNoise, Array]]:
        """Returns nothing if the reference fails on the changed inputs; that is not its fault."""
        with contextlib.suppress(Exception):
            results = self._run(changed, **constants)
            if [each.shape for each in results] == [each.expected.shape for each in self.outputs]:
                return list(zip(self.outputs, self.settled(results)))
        return []

    def _displaced(self, offsets: dict[int, Any], sign: int = 1) -> list[tuple[OutputNoise, Array]]:
        """Moves the inputs by so many roundings, and notes how far each output element goes."""
        moved = {
            k: np.asarray(floats.widened(self.inputs[k]) * (1 + sign * self.steps[k] * offset))
            for k, offset in offsets.items()
        }
        changes = []
        for output, result in self._try(moved):
            if floats.is_float(output.dtype):
                changes.append((output, _change(output, result)))
            else:
                output.lowest = np.minimum(output.lowest, result)
                output.highest = np.maximum(output.highest, result)
        return changes

    def _nudge(self, times: int) -> None:
        for _ in range(times if self.rounded else 0):
            offsets = {k: _NUDGE * self._signs(self.inputs[k]) for k in self.rounded}
            for output, change in self._displaced(offsets):
                output.norm = np.hypot(output.norm, np.abs(change))
                output.samples.append(sample_of(change))

    def _scale_each_input(self) -> None:
        """Scales whole inputs, as a rounded constant does: up and down, to find any jump."""
        others = [k for k in self.rounded if k not in self.probed]
        groups = [[k] for k in self.probed] + [others] * bool(others)
        for group, sign in itertools.product(groups, (-1, 1)):
            for output, change in self._displaced(dict.fromkeys(group, _NUDGE), sign):
                output.largest_jump = np.maximum(output.largest_jump, np.abs(change))
                if sign > 0:
                    output.coherent.append(change / _NUDGE)

    def _round_constants(self) -> None:
        """A float32 kernel holds its parameters in float32, and 1 - 0.999 is then far off."""
        for name, value in self.constants.items() if self.precision != FLOAT64 else ():
            narrow = np.asarray(value, np.float32).astype(float).tolist()
            rounded = tuple(narrow) if isinstance(value, tuple) else narrow
            for output, result in self._try({}, **{name: rounded}) if rounded != value else ():
                if floats.is_float(output.dtype):
                    output.coherent.append(_change(output, result))
                    output.by_constants = np.hypot(output.by_constants, np.abs(output.coherent[-1]))

    def _nudge_angles(self) -> None:
        """A right kernel works out its angles in float32 at least, even under 16-bit data."""
        step = _LIBRARY_ROUNDINGS * accumulator_roundoff(self.precision)
        for _ in range(_ANGLE_NUDGES):
            factors = Factors(_NUDGE * step, self.rng)
            with scaled_angles(factors):
                results = self._try({})
            if not factors.were_used:
                return
            for output, result in results:
                if floats.is_float(output.dtype):
                    change = np.abs(_change(output, result)) / _NUDGE / np.sqrt(_ANGLE_NUDGES)
                    output.by_angles = np.hypot(output.by_angles, change)

    def _require_repeatable(self) -> None:
        for output, result in self._try({}):
            if not np.allclose(
                result, output.expected, 1e-6, 1e-6 * output.typical, equal_nan=True
            ):
                raise RandomReferenceError(
                    "reference gives other values each time; draw what is random in inputs, "
                    "or define check"
                )

    def _seek_ties(self) -> None:
        """An integer can come from several roundings, so these nudges are wider, and in pairs."""
        wanted = self.rounded and any(output.dtype.kind in "iu" for output in self.outputs)
        for _ in range(_TIE_PAIRS if wanted else 0):
            offsets = {
                k: self.rng.uniform(-_TIE_NUDGE, _TIE_NUDGE, self.inputs[k].shape)
                for k in self.rounded
            }
            self._displaced(offsets, 1)
            self._displaced(offsets, -1)

    def _recall_unscaled(self) -> None:
        """An error that passes at the operator's own scale, as in exp(x) - 1, passes at any."""
        if self.unscaled is not None:
            dtypes = [output.dtype for output in self.outputs]
            own = Noise(self.reference, self.unscaled, dtypes, {}, self.plan)
            own._prepare()
            own._nudge(2)
            for output, unscaled in zip(self.outputs, own.outputs):
                output.least = unscaled.typical
                output.least_drift = typical_size(np.asarray(unscaled.drift()))

    def _fan_outs(self, k: int) -> list[int]:
        """How many elements of each output change when one element of an input does."""
        reached = [0] * len(self.outputs)
        for place in {0, int(self.rng.integers(self.inputs[k].size))}:
            changed = floats.widened(self.inputs[k])
            changed.flat[place] = 1.37 * typical_size(changed)
            for number, (output, result) in enumerate(self._try({k: changed})):
                if floats.is_float(output.dtype):
                    moved = np.abs(_change(output, result)) > 2.0**-48 * np.abs(output.expected)
                    reached[number] = max(reached[number], int(np.count_nonzero(moved)))
        return reached

    def _count_terms(self) -> None:
        """If each of N inputs reaches c of M outputs, each output has a fan-in of cN/M.

        Where sums are nested, as in attention, the largest fan-in is the product of their lengths,
        and the second largest is one of them. The count is taken between the two.
        """
        for output, fan_outs in zip(self.outputs, zip(*map(self._fan_outs, self.probed))):
            sizes = [self.inputs[k].size / max(output.expected.size, 1) for k in self.probed]
            top = sorted(c * size for c, size in zip(fan_outs, sizes) if c * size > 1)[-2:] or [1]
            output.terms = max(output.terms, float(np.sqrt(top[0] * top[-1])))
            output.sharing = min(output.terms, max(1, *fan_outs))
            # Indices, or the values themselves as in a histogram, can crowd terms into a few sums.
            is_indexed = any(x.dtype.kind in "iu" for x in self.inputs)
            if is_indexed or (max(fan_outs) <= 2 and output.terms > 1):
                output.most_terms = max(self.inputs[k].size for k in self.rounded)

    def _run_in_own_precision(self) -> None:
        """Shows what nudges cannot: a formula that cancels, and small terms that a sum absorbs.

        The run is in float32, as NumPy's 16-bit sums stall, and its error is scaled to the case's
        precision. That error may come from a sum, which is at most `terms` roundings off.
        """
        own, unit = self.precision, floats.roundoff(self.precision)
        for output, error in self._errors_in(FLOAT32):
            own_unit = max(accumulator_roundoff(own), unit / output.terms)
            output.own_error = error * (own_unit / floats.roundoff(FLOAT32))
        if self.plan.native and self.plan.lenient:
            self._run_natively()
        elif own == FLOAT64 or (own == np.float16 and self.rescaled):
            self._keep_larger(self._errors_in(own))

    def _run_natively(self) -> None:
        if self.plan.native:
            results = zip(self.outputs, self.settled(self.plan.native(self.inputs)))
            self._keep_larger(self._errors_of(results, self.precision))

    @staticmethod
    def _keep_larger(errors: Iterable[tuple[OutputNoise, Array]]) -> None:
        for output, error in errors:
            larger = np.abs(error) > np.abs(output.own_error)
            output.own_error = np.where(larger, error, output.own_error)

    def _errors_in(self, real: DType) -> Iterator[tuple[OutputNoise, Array]]:
        # In column-major order, the sums of libraries that drop the subclass are in order too.
        narrow: dict[int, Array] = {
            k: np.array(floats.numbers(x), floats.like(x.dtype, real), order="F").view(InOrder)
            for k, x in enumerate(self.inputs)
        }
        return self._errors_of(self._try(narrow), real)

    def _errors_of(
        self, results: Iterable[tuple[OutputNoise, Array]], real: DType
    ) -> Iterator[tuple[OutputNoise, Array]]:
        for output, result in results:
            if floats.is_float(output.dtype):
                values = floats.numbers(result)
                lost = np.isfinite(output.expected) & ~np.isfinite(values)
                self.overflows |= bool(lost.any()) and real.itemsize >= self.precision.itemsize
                error = _change(output, values)
                # The reference is a backend too, and must not excuse its own faults.
                if self.plan.native and not self.plan.trusts_native:
                    error = error * np.fmin(self._most_own_error(output, real) / np.abs(error), 1)
                yield output, error

    def _most_own_error(self, output: OutputNoise, real: DType) -> Any:
        """Half of the digits of an element or, if its terms have cancelled, of an input's."""
        half, least = np.sqrt(floats.roundoff(real)), max(output.typical, output.least)
        of_inputs = (typical_size(floats.widened(sample_of(self.inputs[k]))) for k in self.probed)
        if least < half * (terms := max(of_inputs, default=1)):
            least = terms
        return _MOST_OWN_ERROR * half * np.fmax(np.abs(output.expected), least)


def _change(output: OutputNoise, result: Array) -> Array:
    change = result - output.expected
    return np.where(np.isfinite(change), change, 0)
