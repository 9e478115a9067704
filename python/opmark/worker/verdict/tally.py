"""Applies the tests of norm and scale to a tiny output, over all the draws that a backend has had.

One element can be close by chance, and shows nothing of a small error that all draws share.
"""

from __future__ import annotations

import math

import numpy as np

from . import floats, rule
from .floats import Array
from .noise import Noise

TINY = 32  # an output with fewer elements is tallied
_MOST_DRAWS = 48
_DRAWS_FOR_NORM, _DRAWS_FOR_SLOPE = 4, 8
_EXACT_ELEMENTS = (
    16  # a wrong kernel gives so many right truth values in a row too seldom to matter
)


class Tally:
    """The noise is measured in full only once the draws so far have failed without that. They are
    then dropped, so a wrong kernel has failed twice, on different draws."""

    def __init__(self) -> None:
        self.seen: set[bytes] = set()
        self.scores: list[rule.Scores] = []
        self.exact_elements = 0
        self.in_full = False
        self.undecided = False

    def add(self, name: str, got: Array, number: int, noise: Noise) -> str | None:
        """For a result that has passed on its own."""
        output = noise.outputs[number]
        if noise.plan.exact or not floats.is_float(output.dtype):
            self.exact_elements += got.size
            self.undecided = self.exact_elements < _EXACT_ELEMENTS
            return None
        if output.expected.tobytes() in self.seen:
            self.undecided &= len(self.seen) > 1  # no draw changes this output
            return None
        self.seen.add(output.expected.tobytes())
        while self.in_full and noise.refine():
            pass
        self.scores.append(rule.scores_of(got, output, noise))
        fault = self._test(name)
        if fault and not self.in_full:
            self.scores, self.in_full, self.undecided = [], True, True
            return None
        return fault

    def _test(self, name: str) -> str | None:
        draws = len(self.scores)
        scores = np.array([each.scores.reshape(-1) for each in self.scores])
        signals = np.array([each.signal.reshape(-1) for each in self.scores])
        products, weights = (scores * signals.conj()).real.sum(1), (abs(signals) ** 2).sum(1)
        total = weights.sum() or 1
        slope = float(products.sum() / total)
        allowed = float(np.dot(weights, [each.slope_allowed for each in self.scores]) / total)
        # Errors that are 1.3 times the bound leave a norm below this once in a thousand times.
        doubtful = rule.rms(scores) > rule.NORM * math.exp(-6.5 / scores.size)
        self.undecided = draws < _MOST_DRAWS and (doubtful or abs(slope) > allowed)
        if draws >= _DRAWS_FOR_SLOPE:
            standard_error = np.linalg.norm(products - slope * weights) / total
            if abs(slope) > math.hypot(allowed, rule.CHANCE * standard_error):
                return f"{rule.scale_fault(name, slope)}, in {draws} draws"
        # A constant input gives every draw the same error, which is no new evidence.
        norm = rule.rms(scores - scores.mean(0))
        if draws >= _DRAWS_FOR_NORM and norm > rule.norm_bound(1 / math.sqrt(draws)):
            return f"{rule.norm_fault(name, norm)} over {draws} draws"
        return None
