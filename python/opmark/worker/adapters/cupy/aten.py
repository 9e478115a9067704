"""ATen's operators, by the same steps as in NumPy."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

import cupy
from cupyx.scipy.special import erf

from ...hosted import Case, Kernel
from .._arrays.kernel import kernel_of
from .._arrays.operations import ArrayOperations, functions_of
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._types import Function
from .arrays import on_device, require_dtypes


class _Operations(ArrayOperations):
    xp = cupy
    on_gpu = True
    PATCH_BYTES = 512 << 20
    FUNCTIONS: ClassVar[dict[str, Function]] = {
        **functions_of(cupy),
        "erf": erf,
        "max": partial(cupy.max, keepdims=True),  # of its ufuncs, only add and multiply reduce
        "min": partial(cupy.min, keepdims=True),
    }


@implements(*aten_operators("cupy"))
def aten(case: Case) -> Kernel:
    require_dtypes(case)
    operations = _Operations()
    return kernel_of(aten_program(case, operations), operations, partial(on_device, case))
