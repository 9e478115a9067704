"""Runs a program. An elementwise step writes over a spent array where it can."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from ...hosted import Kernel
from .._graph.program import VIEWS, Program, function_in
from .._graph.values import Value
from .._types import Function
from .operations import ArrayOperations


class _Functions:
    """The function for each step of a program."""

    def __init__(self, program: Program, ops: ArrayOperations, load: Function) -> None:
        self.ops, self.load = ops, load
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
        xp, function = self.ops.xp, function_in(self.ops.FUNCTIONS, value)
        has_out = value.op == "clip" or (
            isinstance(function, xp.ufunc) and function is not xp.matmul
        )
        if value in self.places:
            place = self.load(self.places[value].place)
            if has_out:
                return partial(function, out=place)
            if value.op in ("copy", "materialize", "cast"):
                return partial(xp.copyto, place, casting="unsafe")
            return lambda *arrays: xp.copyto(place, function(*arrays))
        for k, x in enumerate(value.operands if has_out and value.ndim else ()):
            if (x.shape, x.dtype) == (value.shape, value.dtype) and self._is_spare(x, value):
                return lambda *arrays: function(*arrays, out=arrays[k])
        return function


def kernel_of(program: Program, ops: ArrayOperations, load: Function, **hooks: Any) -> Kernel:
    """`load` gives the library's array for one of the host's. For a view of one of the case's
    tensors, that must be the same view of the memory that the library works on."""
    arrays = {leaf: program.loaded(leaf, load) for leaf in program.leaves}
    functions = _Functions(program, ops, load)
    if len(program.steps) > 1:
        return program.kernel(partial(program.linked(functions, load), *arrays.values()), **hooks)
    (only,) = program.steps  # most small cases are one call of the library, and should cost no more
    operands = (arrays[x] if x in arrays else load(x.options["array"]) for x in only.operands)
    call = partial(functions(only), *operands)
    return program.kernel(call, unpack=lambda array: program.unpack([array]), **hooks)
