"""ATen's operators."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ...hosted import Case, Kernel, UnsupportedError
from .._arrays.kernel import kernel_of
from .._arrays.operations import ArrayOperations, functions_of
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.values import Operand, Value, each, reshape, step, swap


class _Operations(ArrayOperations):
    xp: ClassVar[Any] = np
    FUNCTIONS = functions_of(np)
    PATCH_BYTES = 16 << 20

    def each(self, name: str, *operands: Operand) -> Value:
        x, last = operands[0], operands[-1]
        if (
            name in ("maximum", "minimum")
            and isinstance(x, Value)
            and not isinstance(last, Value)
            and not x.is_integral
        ):
            # Against a number, clip is vectorised and these two are not.
            return each("clip", x, *((last, math.inf) if name == "maximum" else (-math.inf, last)))
        if name != "erf":
            return super().each(name, *operands)
        try:
            from scipy.special import erf
        except ImportError:
            raise UnsupportedError("NumPy has no erf; `pip install scipy`") from None
        return each(erf, *operands)

    def gated(self, grad: Value, passes: Value) -> Value:
        """np.where branches on each element."""
        return grad * passes

    def sum_of_squares(self, x: Value, axes: Sequence[int]) -> Value:
        """A dot product per row needs no array of the squares."""
        first = x.ndim - len(axes)
        if x.op == "transpose" or not axes or min(axis % x.ndim for axis in axes) != first:
            return super().sum_of_squares(x, axes)
        rows = reshape(x, (*x.shape[:first], 1, -1))
        dots = step(np.matmul, rows, swap(rows), shape=(*rows.shape[:-1], 1))
        return reshape(dots, x.shape[:first] + (1,) * len(axes))


@implements(*aten_operators("numpy"))
def aten(case: Case) -> Kernel:
    np.seterr(all="ignore")  # masks and saturation overflow on purpose
    operations = _Operations()
    program = aten_program(case, operations)
    # The command gives BLAS its threads. Everything else in NumPy runs on one.
    uses_blas = any(value.op == "matmul" for value in program.steps)
    threads = int(os.environ.get("OPENBLAS_NUM_THREADS", 1)) if uses_blas else 1
    return kernel_of(program, operations, np.asarray, threads=threads)
