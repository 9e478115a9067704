"""libopmark through its Python package: the fair column against frameworks on tiny cases."""

from __future__ import annotations

from typing import Any

import numpy as np

import opmark

from ..hosted import Case, Kernel

VERSION = f"{opmark.__version__} ({opmark.get_isa()})"


def set_threads(count: int) -> int:
    opmark.set_num_threads(count)
    return opmark.get_num_threads()


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)


def transpose(case: Case) -> Kernel:
    x, out, perm, function = case.inputs[0], case.given(), case.params["perm"], opmark.transpose
    return Kernel(lambda: function(x, perm, out=out))


def cumsum(case: Case) -> Kernel:
    case.require_numpy_dtype()
    x, out, function = case.inputs[0], case.given(), opmark.cumsum
    axis, exclusive, reverse = (case.params[name] for name in ("axis", "exclusive", "reverse"))
    dtype = case.outputs[0].dtype if case.fresh and x.dtype.kind == "u" else None
    return Kernel(lambda: function(x, axis, exclusive, reverse, dtype, out=out))


OPERATORS = {"transpose": transpose, "cumsum": cumsum}
