"""The distributions, built on a framework's standard ones, for frameworks that return new arrays.

Parameters are Python floats, or columns that broadcast over the rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..hosted import Case
from ._samplers import distribution_name, scalars


def _scaled(x: Any, scale: Any, shift: Any = 0.0) -> Any:
    x = x if isinstance(scale, float) and scale == 1 else x * scale
    return x if isinstance(shift, float) and shift == 0 else x + shift


class Distributions(ABC):
    """Each method draws the whole output, in `self.wide`: float16 has too few bits to draw in."""

    def __init__(self, case: Case, functions: Any) -> None:
        """`functions` is the framework's module of minimum, maximum, where and reshape."""
        self.case, self.functions = case, functions
        self.shape, self.dtype = case.outputs[0].shape, case.outputs[0].dtype
        self.wide = np.promote_types(self.dtype, np.float32)

    @abstractmethod
    def standard_uniform(self) -> Any: ...

    @abstractmethod
    def standard_normal(self) -> Any: ...

    @abstractmethod
    def standard_exponential(self) -> Any: ...

    def standard_gamma(self, alpha: Any) -> Any:
        raise NotImplementedError

    def poisson(self, lam: Any) -> Any:
        raise NotImplementedError

    def draw(self, *inputs: Any) -> Any:
        """Draws for the case. A sample_ operator passes its inputs; a random_ one has none."""
        column = (-1,) + (1,) * (len(self.shape) - 1)
        parameters = [self.functions.reshape(values, column) for values in inputs]
        return getattr(self, distribution_name(self.case))(
            *(parameters or map(float, scalars(self.case)))
        )

    def _last_below(self, high: Any, low: Any) -> Any:
        if isinstance(high, float):
            return float(np.nextafter(self.dtype.type(high), self.dtype.type(low)))
        # TensorFlow has no nextafter in float16. Going down 0.6 to 1.2 steps rounds to one step.
        limits, maximum = np.finfo(self.dtype), self.functions.maximum
        least = max(float(limits.smallest_subnormal), float(np.finfo(self.wide).tiny))
        return maximum(high - maximum(abs(high) * (0.6 * float(limits.eps)), least), low)

    def uniform(self, low: Any, high: Any) -> Any:
        x = _scaled(self.standard_uniform(), high - low, low)
        if isinstance(low, float) and low == 0 and self.dtype == self.wide:
            return x
        return self.functions.minimum(x, self._last_below(high, low))  # rounding could reach high

    def normal(self, loc: Any, scale: Any) -> Any:
        return _scaled(self.standard_normal(), scale, loc)

    def exponential(self, lam: Any) -> Any:
        return _scaled(self.standard_exponential(), 1 / lam)

    def gamma(self, alpha: Any, beta: Any) -> Any:
        return _scaled(self.standard_gamma(alpha), beta)

    def negative_binomial(self, k: Any, p: Any) -> Any:
        return self.poisson(self.gamma(k, (1 - p) / p))

    def generalized_negative_binomial(self, mu: Any, alpha: Any) -> Any:
        if isinstance(alpha, float):
            return self.poisson(self.gamma(1 / alpha, alpha * mu) if alpha else mu)
        where = self.functions.where
        spread = where(alpha > 0, alpha, 1)
        return self.poisson(where(alpha > 0, self.gamma(1 / spread, spread * mu), mu))
