"""The nodes of a graph, and the primitive operations that every framework has.

A value is row-major unless its `op` is "transpose". Transposes are put off: an operation that does
not care about the order of the axes runs in the order in which its operand lies in memory, and its
result is transposed instead. So a transpose is only carried out where a kernel needs it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Union

import numpy as np

from .._types import Array, Function

Shape = tuple[int, ...]
Operand = Union["Value", float]

_PREDICATES = frozenset(
    ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isnan", "isinf")
)


@dataclass(eq=False)
class Value:
    """`op` names a primitive, or is a framework's own function of the operands and the options.

    A leaf has no operands. It is an "input", a "weight" or a "literal".
    """

    op: str | Function
    operands: tuple[Value, ...]
    shape: Shape
    dtype: np.dtype[Any]
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_integral(self) -> bool:
        return self.dtype.kind in "biu"

    def __add__(self, other: Operand) -> Value:
        return each("add", self, other)

    def __sub__(self, other: Operand) -> Value:
        return each("subtract", self, other)

    def __rsub__(self, other: float) -> Value:
        return each("subtract", other, self)

    def __mul__(self, other: Operand) -> Value:
        return each("multiply", self, other)

    def __truediv__(self, other: Operand) -> Value:
        return each("divide", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return each("divide", other, self)

    def __neg__(self) -> Value:
        return each("negative", self)

    def __abs__(self) -> Value:
        return each("abs", self)

    def __lt__(self, other: Operand) -> Value:
        return each("less", self, other)

    def __le__(self, other: Operand) -> Value:
        return each("less_equal", self, other)

    def __gt__(self, other: Operand) -> Value:
        return each("greater", self, other)

    def __ge__(self, other: Operand) -> Value:
        return each("greater_equal", self, other)

    __radd__, __rmul__ = __add__, __mul__


def step(op: str | Function, *operands: Value, shape: Any = None, **options: Any) -> Value:
    """A result with the first operand's dtype and, by default, its shape."""
    first = operands[0]
    return Value(op, operands, first.shape if shape is None else tuple(shape), first.dtype, options)


def literal(values: Any, dtype: Any) -> Value:
    """A number, or a small table that depends only on shapes and arguments."""
    with np.errstate(all="ignore"):
        array = np.asarray(values).astype(dtype, order="C")
    return Value("literal", (), array.shape, array.dtype, {"array": array})


def part(several: Value, index: int, dtype: Any) -> Value:
    """One result of a step that gives several of one shape."""
    return Value("part", (several,), several.shape, np.dtype(dtype), {"index": index})


def replaced(shape: Sequence[int], axis: int, *lengths: int) -> Shape:
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def inverse(order: Sequence[int]) -> Shape:
    return tuple(map(order.index, range(len(order))))


def order_of(shape: Sequence[int], strides: Sequence[int]) -> Shape:
    """The axes from the outermost in memory. Those of length 1 stay where they are."""
    moving = iter(sorted((k for k, n in enumerate(shape) if n != 1), key=lambda k: -strides[k]))
    return tuple(k if n == 1 else next(moving) for k, n in enumerate(shape))


def memory_order(x: Value) -> Shape:
    return inverse(x.options["perm"]) if x.op == "transpose" else tuple(range(x.ndim))


def _memory(x: Value) -> tuple[Value, list[int]]:
    """The row-major value that x is a view of, and x's strides in it."""
    stored = x.operands[0] if x.op == "transpose" else x
    return stored, [math.prod(stored.shape[k + 1 :]) for k in inverse(memory_order(x))]


def _reshaped(x: Value, shape: Shape) -> Value:
    x = x.operands[0] if x.op == "reshape" else x
    if x.shape == shape:
        return x
    array: Array | None = x.options.get("array")
    if array is not None and array.flags.c_contiguous:
        return Value(x.op, (), shape, x.dtype, {**x.options, "array": array.reshape(shape)})
    return Value("reshape", (x,), shape, x.dtype, {"lengths": shape})


def _view(stored: Value, shape: Shape, strides: Sequence[int]) -> Value:
    order = order_of(shape, strides)
    stored = _reshaped(stored, tuple(shape[k] for k in order))
    is_row_major = list(order) == sorted(order)
    return stored if is_row_major else step("transpose", stored, shape=shape, perm=inverse(order))


def transpose(x: Value, perm: Sequence[int]) -> Value:
    stored, strides = _memory(x)
    return _view(stored, tuple(x.shape[k] for k in perm), [strides[k] for k in perm])


def swap(x: Value, first: int = -2, second: int = -1) -> Value:
    perm = list(range(x.ndim))
    perm[first], perm[second] = perm[second], perm[first]
    return transpose(x, perm)


def reshape(x: Value, lengths: Sequence[int]) -> Value:
    """One length may be -1. Elements move only if no strides can describe the result."""
    shape = tuple(x.size // -math.prod(lengths) if n == -1 else n for n in lengths)
    if x.op != "transpose":
        return _reshaped(x, shape)
    stored, old = _memory(x)
    runs: list[tuple[int, int]] = []  # the length and stride of axes that are adjacent in memory
    for length, stride in zip(x.shape, old):
        if length > 1:
            joins = runs and runs[-1][1] == length * stride
            runs.append((length * (runs.pop()[0] if joins else 1), stride))
    strides, left, stride = [], 1, 0
    for length in shape:
        if left == 1 and length > 1:
            left, stride = runs.pop(0)
        if left % length:
            return _reshaped(x, shape)
        left //= length
        strides.append(left * stride)
    return _view(stored, shape, strides)


def with_rank(x: Value, ndim: int) -> Value:
    return reshape(x, (1,) * (ndim - x.ndim) + x.shape)


def broadcast(x: Value, shape: Sequence[int]) -> Value:
    x, shape = with_rank(unbroadcast(x), len(shape)), tuple(shape)
    return x if x.shape == shape else step("broadcast", x, shape=shape, lengths=shape)


def unbroadcast(x: Value) -> Value:
    return x.operands[0] if x.op == "broadcast" else x


def each(name: str | Function, *operands: Operand, **options: Any) -> Value:
    """An elementwise operation, by NumPy's name for it. A number takes the others' dtype."""
    typed = [x for x in operands[name == "where" :] if isinstance(x, Value)]
    dtype = options.get("dtype", np.dtype(bool) if name in _PREDICATES else typed[0].dtype)
    given = [x if isinstance(x, Value) else literal(x, typed[0].dtype) for x in operands]
    whole = np.broadcast_shapes(*(x.shape for x in given))
    small = [with_rank(unbroadcast(x), len(whole)) if x.ndim else x for x in given]
    order = memory_order(max(small, key=lambda x: (x.size, x.ndim)))
    stored = tuple(transpose(x, order) if x.ndim else x for x in small)
    result = Value(name, stored, np.broadcast_shapes(*(x.shape for x in stored)), dtype, options)
    return broadcast(transpose(result, inverse(order)), whole)


def where(condition: Value, chosen: Operand, other: Operand) -> Value:
    return each("where", condition, chosen, other)


def cast(x: Value, dtype: Any) -> Value:
    return x if x.dtype == dtype else each("cast", x, dtype=np.dtype(dtype))


def wide_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Arithmetic on 16-bit floats is done in float32, as in PyTorch."""
    return np.dtype(np.float32) if dtype.name in ("float16", "bfloat16") else dtype


def wide(x: Value) -> Value:
    return cast(x, wide_dtype(x.dtype))


def along(op: str | Function, axis: int, length: int, *operands: Value, **options: Any) -> Value:
    """An operation along one axis, which gets this length. The operands have the same rank."""
    order = memory_order(max(operands, key=lambda x: x.size))
    stored, axis = [transpose(x, order) for x in operands], order.index(axis)
    shape = replaced(stored[0].shape, axis, length)
    return transpose(step(op, *stored, shape=shape, axis=axis, **options), inverse(order))


def reduce(name: str, x: Value, axes: Sequence[int]) -> Value:
    """By its name: "sum", "mean", "prod", "max" or "min". The axes are kept, with length 1."""
    order = memory_order(x)
    stored = transpose(x, order)
    over = tuple(sorted(order.index(axis % x.ndim) for axis in axes if x.ndim))
    shape = [1 if k in over else n for k, n in enumerate(stored.shape)]
    if tuple(shape) == stored.shape:
        return x
    return transpose(step(name, stored, shape=shape, axis=over), inverse(order))


def extreme_at(name: str, x: Value, axis: int) -> Value:
    """By its name: "argmax" or "argmin". The axis is kept, with length 1."""
    order = memory_order(x)
    stored, axis = transpose(x, order), order.index(axis)
    found = Value(name, (stored,), replaced(stored.shape, axis, 1), np.dtype(np.int64))
    found.options["axis"] = axis
    return transpose(found, inverse(order))


def concatenate(parts: Sequence[Value], axis: int) -> Value:
    if len(parts) == 1:
        return parts[0]
    return along("concatenate", axis, sum(x.shape[axis] for x in parts), *parts)


def select(x: Value, ranges: dict[int, range]) -> Value:
    """The elements in these increasing ranges of some axes."""
    order = memory_order(x)
    kept = [ranges.get(axis, range(x.shape[axis])) for axis in order]
    stored, shape = transpose(x, order), tuple(map(len, kept))
    if shape == stored.shape:
        return x
    key = tuple(slice(each.start, each[-1] + 1, each.step) for each in kept)
    return transpose(step("slice", stored, shape=shape, key=key), inverse(order))


def pad(x: Value, widths: Sequence[tuple[int, int]], fill: float = 0) -> Value:
    """Adds elements before and after each of the last axes. A negative width removes some."""
    widths = [(0, 0)] * (x.ndim - len(widths)) + list(widths)
    ends = enumerate(zip(x.shape, widths))
    x = select(x, {k: range(max(-low, 0), n + min(high, 0)) for k, (n, (low, high)) in ends})
    order = memory_order(x)
    added = tuple((max(widths[k][0], 0), max(widths[k][1], 0)) for k in order)
    stored = transpose(x, order)
    shape = tuple(n + sum(width) for n, width in zip(stored.shape, added))
    if shape == stored.shape:
        return x
    padded = step("pad", stored, literal(fill, x.dtype), shape=shape, widths=added)
    return transpose(padded, inverse(order))


def flip(x: Value, axes: Sequence[int]) -> Value:
    axis = tuple(k % x.ndim for k in axes if x.ndim and x.shape[k] > 1)
    return step("flip", x, axis=axis) if axis else x


def take(x: Value, index: Value, axis: int) -> Value:
    """The slices of x at these positions of an axis, which the index's axes replace."""
    flat = reshape(index, [-1])
    order = memory_order(x)
    stored, at = transpose(x, order), order.index(axis)
    taken = step("take", stored, flat, shape=replaced(stored.shape, at, flat.size), axis=at)
    return reshape(transpose(taken, inverse(order)), replaced(x.shape, axis, *index.shape))


def sum_into(rows: Value, index: Value, count: int) -> Value:
    """`count` rows, each the sum of the rows whose index is its number."""
    return step("sum_into", rows, index, shape=(count, *rows.shape[1:]), count=count)
