"""The steps that compute a case's results, and how those results are handed over."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...hosted import Case, Kernel, UnsupportedError
from .._types import Array, Function
from .inputs import Inputs, weight_address, weight_array
from .values import Value, inverse, memory_order, order_of, step, transpose

VIEWS = ("transpose", "reshape", "broadcast", "slice", "flip")  # these may not move any element


class Result(NamedTuple):
    """What a call must write to memory, and the tensor of the case that it stands for."""

    value: Value
    tensor: Array
    order: tuple[int, ...]  # the tensor's axes, as the value has them from the outermost

    def shown(self, array: Array) -> Array:
        """The value's array in the tensor's shape, with no element moved."""
        stored = array.reshape([self.tensor.shape[axis] for axis in self.order])
        return stored.transpose(inverse(self.order))

    @property
    def place(self) -> Array:
        """The tensor's own memory in the value's shape, for a result in the tensor's layout."""
        stored = self.tensor.transpose(self.order)
        return stored.reshape(self.value.shape) if stored.flags.c_contiguous else stored


def result(value: Value, tensor: Array, own_layout: bool) -> Result:
    """With `own_layout`, the axes may stay in the order in which the last step wrote them."""
    order = memory_order(value) if own_layout else order_of(tensor.shape, tensor.strides)
    stored = transpose(value, order)
    if stored.op == "reshape" and (own_layout or tensor.transpose(order).flags.c_contiguous):
        stored = stored.operands[0]
    if not stored.operands or stored.op in VIEWS:
        stored = step("materialize" if stored.operands else "copy", stored)
    return Result(stored, tensor, order)


class Program:
    """`outputs` has None for those that are left out. `updates` are in their tensors' layouts."""

    def __init__(
        self,
        case: Case,
        inputs: Inputs,
        outputs: Sequence[Result | None],
        updates: Sequence[Result] = (),
    ) -> None:
        self.case, self.refresh = case, inputs.refresh
        self.outputs, self.updates = outputs, updates
        self.results = [each for each in (*updates, *outputs) if each]
        self.values = _in_order([each.value for each in self.results])
        self.steps = [value for value in self.values if value.operands]
        self.leaves = [value for value in self.values if value.op in ("input", "weight")]

    def require_dense_updates(self) -> None:
        if not all(update.place.flags.c_contiguous for update in self.updates):
            raise UnsupportedError("it has no strides, so it cannot write to a slice with gaps")

    def loaded(self, leaf: Value, load: Callable[[Array], Any]) -> Any:
        """The framework's array for a leaf. A weight is prepared once per copy of its memory."""
        if leaf.op == "input":
            return load(leaf.options["array"])
        key, shared = f"weight {self.leaves.index(leaf)} {weight_address(leaf)}", self.case.shared
        if key not in shared:  # the recipe keeps that address from being used again
            shared[key] = load(weight_array(leaf)), leaf
        return shared[key][0]

    def linked(self, function_of: Callable[[Value], Function], load: Function) -> Function:
        """A function from the leaves' arrays to the results' arrays. `load` makes a literal's."""
        others = [value for value in self.values if value.op not in ("input", "weight")]
        slot = {value: k for k, value in enumerate(self.leaves + others)}
        initial = [None if value.operands else load(value.options["array"]) for value in others]
        last_use = self.last_use()
        steps = [
            (
                function_of(value),
                [slot[operand] for operand in value.operands],
                slot[value],
                [slot[operand] for operand in value.operands if last_use.get(operand) is value],
            )
            for value in self.steps
        ]
        results = [slot[each.value] for each in self.results]

        def run(*leaves: Any) -> list[Any]:
            slots = [*leaves, *initial]
            get = slots.__getitem__
            for function, operands, place, finished in steps:
                slots[place] = function(*map(get, operands))
                for k in finished:
                    slots[k] = None
            return [*map(get, results)]

        return run

    def last_use(self) -> dict[Value, Value]:
        """The last step that reads each intermediate value."""
        kept = {each.value for each in self.results}
        reads = ((operand, value) for value in self.steps for operand in value.operands)
        return {x: value for x, value in reads if x.operands and x not in kept}

    def unpack(self, arrays: Sequence[Any]) -> tuple[Array | None, ...]:
        """The case's outputs, from the results' arrays."""
        rest = iter(arrays[len(self.updates) :])
        return tuple(
            each.shown(as_numpy(next(rest))) if each else None if tensor.size else tensor
            for each, tensor in zip(self.outputs, self.case.outputs)
        )

    def kernel(self, call: Callable[[], object], **hooks: Any) -> Kernel:
        """`call` returns the results' arrays, unless the hooks have another `unpack`."""
        hooks = {"refresh": self.refresh, "unpack": self.unpack, **hooks}
        return Kernel(call, allocates=True, own_layout=True, **hooks)

    def functional_kernel(self, call: Callable[[], Sequence[Any]], **hooks: Any) -> Kernel:
        """For a framework that cannot write to the case's tensors. An update makes a new array,
        which is copied there, untimed, for the checks."""
        if not self.updates:
            return self.kernel(call, **hooks)
        last: list[Any] = []

        def update() -> object:
            last.clear()  # first, so that the new array can take the old one's memory
            last.extend(call())
            return last

        return self.kernel(update, collect=functools.partial(self.write_updates, last), **hooks)

    def write_updates(self, arrays: Sequence[Any]) -> None:
        for update, array in zip(self.updates, arrays):
            update.place[...] = as_numpy(array)


def as_numpy(array: Any) -> Array:
    """CuPy's arrays cannot go through np.asarray, and nor can some of TensorFlow's tensors."""
    fetch = getattr(array, "numpy", None) or getattr(array, "get", None)
    return np.asarray(fetch() if fetch else array)


def function_in(functions: Mapping[str, Function], value: Value) -> Function:
    """A step's function of its operands alone."""
    if value.op == "part":
        return lambda several: several[value.options["index"]]
    function = functions[value.op] if isinstance(value.op, str) else value.op
    return functools.partial(function, **value.options) if value.options else function


def _in_order(results: Sequence[Value]) -> list[Value]:
    """Every value that the results need, each after its operands."""
    done: dict[Value, None] = {}
    waiting = list(reversed(results))
    while waiting:
        needed = [x for x in reversed(waiting[-1].operands) if x not in done]
        if needed:
            waiting += needed
        else:
            done[waiting.pop()] = None
    return list(done)
