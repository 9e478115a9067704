"""ATen's operators. An elementwise step writes over a spent array where it can."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import partial

import numpy as np

from ...hosted import Case, Kernel
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.program import VIEWS, Program, function_in
from .._graph.values import Value
from .._types import Function
from .operations import NumPyOperations

_OPERATIONS = NumPyOperations()


class _Functions:
    """The function for each step of a program."""

    def __init__(self, program: Program) -> None:
        self.last_use = program.last_use()
        self.readers = defaultdict(list)
        for value in program.steps:
            for operand in value.operands:
                self.readers[operand].append(value)
        self.places = {update.value: update for update in program.updates}

    def _is_spare(self, x: Value, reader: Value) -> bool:
        """Whether x is an intermediate array that nothing sees after this reader, nor any view."""
        viewed = any(other.op in VIEWS for other in self.readers[x] if other is not reader)
        if viewed or self.last_use.get(x) is not reader:
            return False
        if x.op in ("reshape", "transpose"):
            return self.readers[x.operands[0]] == [x] and self._is_spare(x.operands[0], x)
        return x.op not in VIEWS

    def __call__(self, value: Value) -> Function:
        function = function_in(_OPERATIONS.FUNCTIONS, value)
        has_out = value.op == "clip" or (isinstance(function, np.ufunc) and not function.signature)
        if value in self.places:
            place = self.places[value].place
            if has_out:
                return partial(function, out=place)
            if value.op in ("copy", "materialize", "cast"):
                return partial(np.copyto, place, casting="unsafe")
            return lambda *arrays: np.copyto(place, function(*arrays))
        for k, x in enumerate(value.operands if has_out and value.ndim else ()):
            if (x.shape, x.dtype) == (value.shape, value.dtype) and self._is_spare(x, value):
                return lambda *arrays: function(*arrays, out=arrays[k])
        return function


@implements(*aten_operators("numpy"))
def aten(case: Case) -> Kernel:
    np.seterr(all="ignore")  # masks and saturation overflow on purpose
    program = aten_program(case, _OPERATIONS)
    arrays = {leaf: program.loaded(leaf, np.asarray) for leaf in program.leaves}
    # The command gives BLAS its threads. Everything else in NumPy runs on one.
    uses_blas = any(value.op == "matmul" for value in program.steps)
    threads = int(os.environ.get("OPENBLAS_NUM_THREADS", 1)) if uses_blas else 1
    if len(program.steps) > 1:
        call = partial(program.linked(_Functions(program), np.asarray), *arrays.values())
        return program.kernel(call, threads=threads)
    (only,) = program.steps  # most small cases are one call of NumPy, and should cost no more
    operands = (arrays[x] if x in arrays else x.options["array"] for x in only.operands)
    call = partial(_Functions(program)(only), *operands)
    return program.kernel(call, threads=threads, unpack=lambda array: program.unpack([array]))
