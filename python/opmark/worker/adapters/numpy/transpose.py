"""Transpose."""

from __future__ import annotations

import numpy as np

from ...hosted import Case, Kernel
from .._declare import implements


@implements("transpose")
def transpose(case: Case) -> Kernel:
    x, out, perm = case.inputs[0], case.outputs[0], case.params["perm"]
    copyto = np.copyto
    if case.fresh:
        return Kernel(lambda: x.transpose(perm).copy(order="C"))
    return Kernel(lambda: copyto(out, x.transpose(perm)))
