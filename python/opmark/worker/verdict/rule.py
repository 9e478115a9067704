"""The rule by which an output of an operator that is defined in Python is right or wrong.

docs/reference/verdicts.md gives it as formulas, and tests/verdict holds the kernels that set its
constants.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from . import floats
from .floats import Array
from .noise import Noise, OutputNoise, accumulator_roundoff, step_roundoff
from .values import sample_of, typical_size

_ROUNDING = 0.42  # the root mean square error of a rounding, as a share of the largest
_DRIFT = 0.55  # the same for the inputs' roundings; larger, as a kernel also rounds in between
_SUM = 0.3  # the same for a sum of n terms in order, per √n
_LIBRARY = 8  # near a zero, a library's erf or tanh has the error of this many typical elements
_IN_ORDER = 3.0  # times the error of a framework's sums, which it adds pairwise or in lanes
_ELEMENT, NORM, _SLOPE = 8.0, 1.9, 2.0  # the bounds of the three tests
CHANCE = 5.0  # standard errors that an average may be off by chance
_RESCALED = 3.0  # rescaled inputs look for gross faults, where the noise is less well known
_CHAOTIC = 1 / 16  # where one rounding moves the results by this share, only their size is checked
_LEAST_FOR_SLOPE = 8  # elements
_BLOCK = 1 << 14  # elements whose float64 copies stay in the cache


class Place(NamedTuple):
    """An output's name, and where in it the slice that is judged begins."""

    name: str
    axis: int | None = None
    start: int = 0


class Scores(NamedTuple):
    """One draw's evidence on a tiny output. Errors and values are in units of sigma."""

    scores: Array
    signal: Array
    slope_allowed: float


class Verdict(NamedTuple):
    error: float  # the largest, relative to the largest value; for integers, the share that differs
    fault: str | None = None


def norm_bound(chance: float) -> float:
    """`chance` is 1 / √N for N independent errors."""
    return NORM + (_ELEMENT - NORM) * chance


def _element_bound(count: int) -> float:
    """It grows with the number of elements, as their largest error does."""
    return _ELEMENT + 2 * max(math.log10(count) - 4, 0)


def scale_fault(name: str, slope: float) -> str:
    return f"{name} is too {'large' if slope > 0 else 'small'} by {100 * abs(slope):.2g}% overall"


def norm_fault(name: str, norm: float) -> str:
    return f"the error of {name} is {norm:.2g} times what rounding explains, in norm"


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def _slope(values: Array, signal: Array) -> float:
    """The b of the least-squares fit values = b · signal."""
    return float(np.vdot(signal, values).real / (np.vdot(signal, signal).real or 1))


def _element(place: Place, wrong: Array, got: Array, expected: Array) -> str | None:
    """Describes the first wrong element."""
    if not wrong.any():
        return None
    at = tuple(int(index) for index in np.unravel_index(wrong.argmax(), got.shape))
    found, wanted = (floats.numbers(np.asarray(each[at]))[()] for each in (got, expected))
    index = [each + place.start * (axis == place.axis) for axis, each in enumerate(at)]
    return f"{place.name}{index} is {found}, but should be {wanted}"


def _errors(got: Array, expected: Array) -> Array:
    """The errors; NaN where only one side is NaN.

    Infinity counts as the first value that would round to it.
    """
    wide = floats.widened(got)
    same = (wide == expected) | (np.isnan(wide) & np.isnan(expected))
    if got.dtype.kind != "c" and got.dtype != np.float64:
        top = floats.largest(got.dtype) * (1 + floats.roundoff(got.dtype))
        finite = np.isfinite(expected)
        wide = np.where(finite, np.clip(wide, -top, top), wide)
        expected = np.where(finite, np.clip(expected, -top, top), expected)
    return np.where(same, 0, wide - expected)


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)


def _sizes(output: OutputNoise) -> Array:
    return np.abs(_finite(output.expected))


def _least_size(output: OutputNoise) -> float:
    return max(output.typical, output.least, floats.smallest_normal(output.dtype))


def _library_size(output: OutputNoise) -> float:
    is_wide = step_roundoff(output.dtype) > floats.roundoff(output.dtype)
    return _LIBRARY * _least_size(output) * is_wide


def _least_sigma(output: OutputNoise) -> tuple[float, float]:
    """Whatever noise is measured later, sigma is at least a · max(|y|, b). These are a and b."""
    rounding, least = _ROUNDING * step_roundoff(output.dtype), _least_size(output)
    summing = _SUM * accumulator_roundoff(output.dtype) * math.sqrt(output.terms)
    factor = math.hypot(rounding, summing)
    library = max(_library_size(output) / least, 1)
    return factor, least * math.hypot(rounding * library, summing) / factor


def error_if_plainly_right(got: Array, output: OutputNoise) -> float | None:
    """The three tests with the least sigma, in one pass. Most right results need no more."""
    if not got.size:
        return 0
    factor, least = _least_sigma(output)
    bound = factor * _element_bound(got.size)
    found, wanted = got.reshape(-1), output.expected.reshape(-1)
    squares = product = weight = worst = top = 0.0
    for first in range(0, got.size, _BLOCK):
        block, expected = found[first : first + _BLOCK], wanted[first : first + _BLOCK]
        errors = floats.numbers(block) - expected
        if not math.isfinite(furthest := np.abs(errors).max()):
            errors, expected = _errors(block, expected), _finite(expected)
            furthest = np.abs(errors).max()
        sizes = np.abs(expected)
        worst, top = max(worst, furthest), max(top, sizes.max())
        np.maximum(sizes, least, out=sizes)
        scores, signal = errors / sizes, expected / sizes
        if not furthest <= bound * least and not np.abs(scores).max() <= bound:
            return None
        squares += np.vdot(scores, scores).real
        product += np.vdot(signal, scores).real
        weight += np.vdot(signal, signal).real
    is_scaled = abs(product) > _SLOPE * step_roundoff(output.dtype) * weight
    if is_scaled and got.size >= _LEAST_FOR_SLOPE:
        return None
    if math.sqrt(squares / got.size) > factor * norm_bound(1 / math.sqrt(got.size)):
        return None
    return float(worst / (top or 1))


class _Bounds:
    """The error that a right kernel has at each element, as a standard deviation `sigma`."""

    def __init__(self, output: OutputNoise, noise: Noise) -> None:
        self.output, dtype = output, output.dtype
        self.step = step_roundoff(dtype)
        least = _least_size(output)
        sizes = np.maximum(_sizes(output), least)
        # A small input is rounded like a typical one once it is added to something, as in x + 1.
        drift = np.asarray(np.maximum(output.drift(), output.by_angles))
        drift = np.maximum(drift, max(typical_size(drift), output.least_drift))
        library = _library_size(output)
        rounding = np.hypot(_ROUNDING * self.step * np.maximum(sizes, library), _DRIFT * drift)
        partial_sums = np.maximum(sizes, drift / max(noise.steps.values(), default=1))
        growth = output.terms if noise.equal_terms else np.sqrt(output.terms_by_element())
        summing = _SUM * accumulator_roundoff(dtype) * growth * partial_sums
        self.sigma = np.maximum(
            np.hypot(np.hypot(rounding, summing), output.by_constants),
            np.finfo(float).smallest_normal,
        )
        self.summed_share = rms(sample_of(summing / self.sigma))
        # Nine in ten normal errors are within 1.64 sigma.
        own = np.abs(output.own_error) / self.sigma
        if noise.plan.lenient and accumulator_roundoff(dtype) == floats.roundoff(dtype):
            own = own * _IN_ORDER
        self.sigma = self.sigma * max(1, float(np.quantile(sample_of(own), 0.9)) / 1.64)
        self.sigma = np.maximum(self.sigma, 2 / _ELEMENT * np.abs(output.own_error))
        if noise.rescaled:
            is_chaotic = rms(sample_of(np.asarray(drift))) > _CHAOTIC * least
            self.sigma = np.maximum(_RESCALED * self.sigma, least if is_chaotic else 0)
            self.sigma = np.maximum(self.sigma, math.sqrt(accumulator_roundoff(dtype)) * sizes)
        self.sigma = np.maximum(self.sigma, output.largest_jump / (_ELEMENT - 2))
        self.sums = max(self.sigma.size / output.sharing, 1)

    def norm(self) -> float:
        chance = max(1 / np.sqrt(self.sigma.size), self.summed_share / np.sqrt(self.sums) / 2)
        return norm_bound(float(chance))

    def _shared_by_chance(self, signal: Array, scatter: float) -> float:
        """The slope to expect by chance from a kernel this noisy, where elements share noise."""
        output, sigma, signal = self.output, sample_of(self.sigma), sample_of(signal)
        expected = sample_of(output.expected)
        last_rounding = rms(
            np.nan_to_num(floats.rounded(expected, output.dtype) - expected) / sigma
        )
        own = np.sqrt(max(scatter**2 - 1.2 * last_rounding**2, 0))
        nudged = [change / sigma for change in output.samples if change.any()]
        slopes = [_slope(each, signal) * own / rms(each) for each in nudged]
        return rms(np.array(slopes or [0]))

    def _by_constants(self, signal: Array, scores: Array, scatter: float) -> float:
        """The slope that rounded constants explain. One that multiplies an input, as 1/√d does in
        attention, counts only as far as the errors also have the rest of its pattern."""
        allowed = _SLOPE * self.step
        for change in self.output.coherent:
            along = _slope(change / self.sigma, signal)
            across = change / self.sigma - along * signal
            length = float(np.linalg.norm(across))
            fit = abs(_slope(scores, across)) + CHANCE * scatter / length if length else 1
            allowed = max(allowed, abs(along) * min(fit, 1))
        return allowed

    def slope_excess(self, scores: Array) -> float | None:
        """The relative error that all elements share, if rounding does not explain it."""
        signal = _finite(self.output.expected) / self.sigma
        if np.count_nonzero(signal) < _LEAST_FOR_SLOPE or not rms(signal):
            return None
        slope, count = _slope(scores, signal), scores.size
        if abs(slope) <= _SLOPE * self.step:
            return None
        scatter = max(rms(scores - slope * signal), CHANCE / count)
        relative = 1 / rms(signal)  # sigma, as a share of the values
        standard_error = math.hypot(
            relative * scatter / math.sqrt(count),
            relative * self.summed_share / math.sqrt(self.sums),
            self._shared_by_chance(signal, scatter),
        )
        # Noise that passes through a nonlinear function causes a bias of about its square.
        bias = (
            2 * abs(_slope(self.output.own_error / self.sigma, signal)) + (relative * scatter) ** 2
        )
        allowed = math.hypot(self._by_constants(signal, scores, scatter), CHANCE * standard_error)
        return slope if abs(slope) > allowed + bias else None


def scores_of(got: Array, output: OutputNoise, noise: Noise) -> Scores:
    """With the noise that has been measured so far."""
    sigma: Any
    if noise.stage:
        sigma = _Bounds(output, noise).sigma
    else:
        factor, least = _least_sigma(output)
        sigma = factor * np.maximum(_sizes(output), least)
    signal = np.asarray(_finite(output.expected) / sigma)
    coherent = [abs(_slope(change / sigma, signal)) for change in output.coherent]
    bias = 2 * abs(_slope(output.own_error / sigma, signal))
    allowed = max([_SLOPE * step_roundoff(output.dtype), *coherent]) + bias
    return Scores(np.asarray(_errors(got, output.expected) / sigma), signal, allowed)


def _by_noise(place: Place, got: Array, output: OutputNoise, noise: Noise) -> str | None:
    bounds = _Bounds(output, noise)
    scores = _errors(got, output.expected) / bounds.sigma
    wrong = ~(np.abs(scores) <= _element_bound(got.size))
    if fault := _element(place, wrong, got, output.expected):
        return fault
    if not noise.rescaled and (slope := bounds.slope_excess(scores)) is not None:
        return scale_fault(place.name, slope)
    return norm_fault(place.name, rms(scores)) if rms(scores) > bounds.norm() else None


def _by_tolerance(
    place: Place, got: Array, noise: Noise, number: int, tolerance: float
) -> str | None:
    output = noise.outputs[number]
    sizes = np.where(np.isfinite(floats.rounded(output.expected, got.dtype)), _sizes(output), 0)
    scale = sizes + max(sizes.mean(), output.least) + floats.smallest_normal(got.dtype)
    errors, bound = np.abs(_errors(got, output.expected)), floats.roundoff(got.dtype) * scale
    wrong = ~(errors <= tolerance * bound)
    if wrong.any():
        wrong = ~(errors <= tolerance * (bound + noise.relative_drifts[number]))
    return _element(place, np.asarray(wrong), got, output.expected)


def _exactly(place: Place, got: Array, output: OutputNoise, near_ties: bool) -> Verdict:
    """An integer may be its neighbour where rounding the inputs makes it so, as in round(x / s)."""
    got, expected = floats.numbers(got), floats.numbers(output.expected)
    wrong = (got.view(np.uint8) if got.dtype == bool else got) != expected
    if not wrong.any():
        return Verdict(0)
    if floats.is_float(got.dtype):
        wrong &= ~(np.isnan(got) & np.isnan(expected))
    error = float(np.mean(wrong))
    if near_ties and got.dtype != bool:
        wrong &= ~(
            ((got == expected + 1) & (got > expected) & (got <= output.highest))
            | ((got == expected - 1) & (got < expected) & (got >= output.lowest))
        )
    return Verdict(error, _element(place, np.asarray(wrong), got, expected))


def error_of(got: Array, output: OutputNoise) -> float:
    if not got.size:
        return 0
    if not floats.is_float(got.dtype):
        return float(np.mean(got != output.expected))
    worst = np.abs(_errors(got, output.expected)).max()
    return float(np.nan_to_num(worst / (_sizes(output).max() or 1), nan=1))


def _with_known_noise(
    noise: Noise, number: int, place: Place, got: Array, tolerance: float | None
) -> Verdict:
    output = noise.outputs[number]
    if noise.plan.exact or not floats.is_float(got.dtype):
        return _exactly(place, got, output, tolerance is None and not noise.plan.exact)
    if tolerance is not None:
        return Verdict(error_of(got, output), _by_tolerance(place, got, noise, number, tolerance))
    if (error := error_if_plainly_right(got, output)) is not None:
        return Verdict(error)
    if not noise.stage:
        noise.refine()
    return Verdict(error_of(got, output), _by_noise(place, got, output, noise))


def judge(noise: Noise, number: int, place: Place, got: Array, tolerance: float | None) -> Verdict:
    """An explicit `tolerance` replaces the three tests."""
    while got.size:
        verdict = _with_known_noise(noise, number, place, got, tolerance)
        if not verdict.fault or not noise.refine():
            return verdict
    return Verdict(0)
