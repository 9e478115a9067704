"""The rule by which an output of an operator that is defined in Python is right or wrong.

docs/reference/verdicts.md gives it as formulas, and tests/verdict holds the kernels that set its
constants.
"""

from __future__ import annotations

import math

import numpy as np

from . import floats
from .floats import Array
from .noise import Noise, OutputNoise, accumulator_roundoff, step_roundoff
from .values import sample_of, typical_size

_ROUNDING = 0.42  # the root mean square error of a rounding, as a share of the largest
_DRIFT = 0.55  # the same for the inputs' roundings; larger, as a kernel also rounds in between
_SUM = 0.3  # the same for a sum of n terms in order, per √n
_LIBRARY = 8  # near a zero, a library's erf or tanh has the error of this many typical elements
_ELEMENT, _NORM, _SLOPE = 8.0, 1.9, 2.0  # the bounds of the three tests
_CHANCE = 5.0  # standard errors that an average may be off by chance
_RESCALED = 3.0  # rescaled inputs look for gross faults, where the noise is less well known
_CHAOTIC = 1 / 16  # where one rounding moves the results by this share, only their size is checked
_LEAST_FOR_SLOPE = 8  # elements


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


def _slope(values: Array, signal: Array) -> float:
    """The b of the least-squares fit values = b · signal."""
    return float(np.vdot(signal, values).real / (np.vdot(signal, signal).real or 1))


def _element(name: str, wrong: Array, got: Array, expected: Array) -> str | None:
    """Describes the first wrong element."""
    if not wrong.any():
        return None
    at = tuple(int(index) for index in np.unravel_index(wrong.argmax(), got.shape))
    found = float(got[at]) if got.dtype.name == "bfloat16" else got[at]
    return f"{name}{list(at)} is {found}, but should be {expected[at]}"


def _errors(got: Array, output: OutputNoise) -> Array:
    """The errors; NaN where only one side is NaN.

    Infinity counts as the first value that would round to it.
    """
    wide, expected = floats.widened(got), output.expected
    same = (wide == expected) | (np.isnan(wide) & np.isnan(expected))
    if got.dtype.kind != "c" and got.dtype != np.float64:
        top = floats.largest(got.dtype) * (1 + floats.roundoff(got.dtype))
        finite = np.isfinite(expected)
        wide = np.where(finite, np.clip(wide, -top, top), wide)
        expected = np.where(finite, np.clip(expected, -top, top), expected)
    return np.where(same, 0, wide - expected)


def _sizes(output: OutputNoise) -> Array:
    sizes = np.abs(output.expected)
    return np.where(np.isfinite(sizes), sizes, 0)


class _Bounds:
    """The error that a right kernel has at each element, as a standard deviation `sigma`."""

    def __init__(self, output: OutputNoise, noise: Noise) -> None:
        self.output, dtype = output, output.dtype
        self.step = step_roundoff(dtype)
        least = max(output.typical, output.least, floats.smallest_normal(dtype))
        sizes = np.maximum(_sizes(output), least)
        # A small input is rounded like a typical one once it is added to something, as in x + 1.
        drift = np.asarray(output.drift())
        drift = np.maximum(drift, max(typical_size(drift), output.least_drift))
        library = _LIBRARY * least if self.step > floats.roundoff(dtype) else 0
        rounding = np.hypot(_ROUNDING * self.step * np.maximum(sizes, library), _DRIFT * drift)
        partial_sums = np.maximum(sizes, drift / max(noise.steps.values(), default=1))
        growth = output.terms if noise.equal_terms else np.sqrt(output.terms_by_element())
        summing = _SUM * accumulator_roundoff(dtype) * growth * partial_sums
        self.sigma = np.maximum(
            np.hypot(np.hypot(rounding, summing), output.by_constants),
            np.finfo(float).smallest_normal,
        )
        self.summed_share = _rms(sample_of(summing / self.sigma))
        # Nine in ten normal errors are within 1.64 sigma.
        own = np.abs(output.own_error) / self.sigma
        self.sigma = self.sigma * max(1, float(np.quantile(sample_of(own), 0.9)) / 1.64)
        self.sigma = np.maximum(self.sigma, 2 / _ELEMENT * np.abs(output.own_error))
        if noise.rescaled:
            is_chaotic = _rms(sample_of(np.asarray(drift))) > _CHAOTIC * least
            self.sigma = np.maximum(_RESCALED * self.sigma, least if is_chaotic else 0)
            self.sigma = np.maximum(self.sigma, math.sqrt(accumulator_roundoff(dtype)) * sizes)
        self.sigma = np.maximum(self.sigma, output.largest_jump / (_ELEMENT - 2))
        self.sums = max(self.sigma.size / output.sharing, 1)

    def element(self) -> float:
        """The bound on one element. It grows with their number, as their largest error does."""
        return _ELEMENT + 2 * max(math.log10(self.sigma.size) - 4, 0)

    def norm(self) -> float:
        chance = max(1 / np.sqrt(self.sigma.size), self.summed_share / np.sqrt(self.sums) / 2)
        return float(_NORM + (_ELEMENT - _NORM) * chance)

    def _shared_by_chance(self, signal: Array, scatter: float) -> float:
        """The slope to expect by chance from a kernel this noisy, where elements share noise."""
        output, sigma, signal = self.output, sample_of(self.sigma), sample_of(signal)
        expected = sample_of(output.expected)
        last_rounding = _rms(np.nan_to_num(expected.astype(output.dtype) - expected) / sigma)
        own = np.sqrt(max(scatter**2 - 1.2 * last_rounding**2, 0))
        nudged = [change / sigma for change in output.samples if change.any()]
        slopes = [_slope(each, signal) * own / _rms(each) for each in nudged]
        return _rms(np.array(slopes or [0]))

    def _by_constants(self, signal: Array, scores: Array, scatter: float) -> float:
        """The slope that rounded constants explain. One that multiplies an input, as 1/√d does in
        attention, counts only as far as the errors also have the rest of its pattern."""
        allowed = _SLOPE * self.step
        for change in self.output.coherent:
            along = _slope(change / self.sigma, signal)
            across = change / self.sigma - along * signal
            length = float(np.linalg.norm(across))
            fit = abs(_slope(scores, across)) + _CHANCE * scatter / length if length else 1
            allowed = max(allowed, abs(along) * min(fit, 1))
        return allowed

    def slope_excess(self, scores: Array) -> float | None:
        """The relative error that all elements share, if rounding does not explain it."""
        signal = np.where(np.isfinite(self.output.expected), self.output.expected, 0) / self.sigma
        if np.count_nonzero(signal) < _LEAST_FOR_SLOPE or not _rms(signal):
            return None
        slope, count = _slope(scores, signal), scores.size
        if abs(slope) <= _SLOPE * self.step:
            return None
        scatter = max(_rms(scores - slope * signal), _CHANCE / count)
        relative = 1 / _rms(signal)  # sigma, as a share of the values
        standard_error = math.hypot(
            relative * scatter / math.sqrt(count),
            relative * self.summed_share / math.sqrt(self.sums),
            self._shared_by_chance(signal, scatter),
        )
        # Noise that passes through a nonlinear function causes a bias of about its square.
        bias = (
            2 * abs(_slope(self.output.own_error / self.sigma, signal)) + (relative * scatter) ** 2
        )
        allowed = math.hypot(self._by_constants(signal, scores, scatter), _CHANCE * standard_error)
        return slope if abs(slope) > allowed + bias else None


def _by_noise(name: str, got: Array, output: OutputNoise, noise: Noise) -> str | None:
    bounds = _Bounds(output, noise)
    scores = _errors(got, output) / bounds.sigma
    if fault := _element(name, ~(np.abs(scores) <= bounds.element()), got, output.expected):
        return fault
    if not noise.rescaled and (slope := bounds.slope_excess(scores)) is not None:
        return (
            f"{name} is too {'large' if slope > 0 else 'small'} by {100 * abs(slope):.2g}% overall"
        )
    if _rms(scores) > bounds.norm():
        return f"the error of {name} is {_rms(scores):.2g} times what rounding explains, in norm"
    return None


def _by_tolerance(name: str, got: Array, noise: Noise, number: int, tolerance: float) -> str | None:
    output = noise.outputs[number]
    sizes = np.where(np.isfinite(output.expected.astype(got.dtype)), _sizes(output), 0)
    scale = sizes + max(sizes.mean(), output.least) + floats.smallest_normal(got.dtype)
    errors, bound = np.abs(_errors(got, output)), floats.roundoff(got.dtype) * scale
    wrong = ~(errors <= tolerance * bound)
    if wrong.any():
        wrong = ~(errors <= tolerance * (bound + noise.relative_drifts[number]))
    return _element(name, np.asarray(wrong), got, output.expected)


def _exactly(name: str, got: Array, output: OutputNoise, near_ties: bool) -> str | None:
    """An integer may be its neighbour where rounding the inputs makes it so, as in round(x / s)."""
    expected = output.expected
    wrong = (got.view(np.uint8) if got.dtype == bool else got) != expected
    if near_ties and got.dtype != bool:
        wrong &= ~(
            ((got == expected + 1) & (got > expected) & (got <= output.highest))
            | ((got == expected - 1) & (got < expected) & (got >= output.lowest))
        )
    return _element(name, np.asarray(wrong), got, expected)


def mismatch(
    noise: Noise, number: int, name: str, got: Array, tolerance: float | None
) -> str | None:
    """Why an output is wrong, or None. An explicit `tolerance` replaces the three tests."""
    output = noise.outputs[number]
    while got.size:
        if not floats.is_float(got.dtype):
            fault = _exactly(name, got, output, tolerance is None)
        elif tolerance is None:
            fault = _by_noise(name, got, output, noise)
        else:
            fault = _by_tolerance(name, got, noise, number, tolerance)
        if not fault or not noise.refine():
            return fault
    return None


def error_of(got: Array, output: OutputNoise) -> float:
    """The largest error relative to the largest value; for integers, the share that differs."""
    if not got.size:
        return 0
    if not floats.is_float(got.dtype):
        return float(np.mean(got != output.expected))
    return float(
        np.nan_to_num(np.abs(_errors(got, output)).max() / (_sizes(output).max() or 1), nan=1)
    )
