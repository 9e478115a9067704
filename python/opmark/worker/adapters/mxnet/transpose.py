"""Transpose."""

from __future__ import annotations

import mxnet as mx

from ...hosted import Case, Kernel
from .._declare import implements
from .._row_major import stored_axes
from .arrays import kernel


@implements("transpose")
def transpose(case: Case) -> Kernel:
    return kernel(case, mx.nd.transpose, axes=stored_axes(case.inputs[0], case.params["perm"]))
