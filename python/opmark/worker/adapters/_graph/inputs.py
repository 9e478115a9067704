"""The leaves of a graph: the case's tensors as they lie in memory, and weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Callable

import numpy as np

from ...buffers import address, strides_of
from ...hosted import Case, UnsupportedError
from ...protocol import CACHE_LINE_BYTES
from .._types import Array
from .values import Value, broadcast, inverse, order_of, reshape, select, transpose

_REARRANGEMENTS: dict[Any, Callable[..., Array]] = {
    "transpose": lambda x, perm: x.transpose(perm),
    "reshape": lambda x, lengths: x.reshape(lengths),
    "slice": lambda x, key: x[key],
    "flip": np.flip,
    "cast": lambda x, dtype: x.astype(dtype),
}


def aligned_empty(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """On a cache line, as the frameworks' own arrays are. They share only such memory."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, raw, -address(raw) % CACHE_LINE_BYTES)


def require_elements(tensors: Iterable[Array]) -> None:
    if not all(tensor.size for tensor in tensors):
        raise UnsupportedError("opmark gives it no such case with empty tensors")


def _enclosing_shape(array: Array) -> list[int]:
    """The row-major shape that an array with falling strides is a corner of. It has one more axis,
    of which the array takes only the first element."""
    strides = [*strides_of(array), 1]
    shape = [len(array), *(outer // inner for outer, inner in zip(strides, strides[1:]))]
    fits = all(outer % inner == 0 for outer, inner in zip(strides, strides[1:]))
    if not fits or any(room < length for room, length in zip(shape, array.shape)):
        raise UnsupportedError("it has no strides, and these are no slice of a dense array")
    return shape


class Inputs:
    """A value for each of a case's inputs, which describes its strides by operations on a leaf.

    An array with gaps is a slice of a larger one. For a framework without strides, that one is
    rebuilt here, and the slice is taken inside the timed call.
    """

    def __init__(self, case: Case, has_strides: bool) -> None:
        self._has_strides = has_strides
        self._rebuilt: list[tuple[Array, Array]] = []
        self.values = [
            self._value(array, spec.constant) for array, spec in zip(case.inputs, case.specs)
        ]
        self.refresh()

    def refresh(self) -> None:
        for corner, array in self._rebuilt:
            corner[...] = array

    def _value(self, array: Array, constant: bool) -> Value:
        def leaf(held: Array) -> Value:
            return Value("input", (), held.shape, held.dtype, {"array": held, "constant": constant})

        if array.flags.c_contiguous:
            return leaf(array)
        distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
        order = order_of(distinct.shape, distinct.strides)
        stored = distinct.transpose(order)
        if stored.flags.c_contiguous or self._has_strides:
            value = leaf(stored)
        else:
            gapped = stored.squeeze()
            whole = aligned_empty(_enclosing_shape(gapped), array.dtype)
            whole[...] = 0
            self._rebuilt.append((whole[..., 0][tuple(map(slice, gapped.shape))], gapped))
            corner = select(leaf(whole), dict(enumerate(map(range, (*gapped.shape, 1)))))
            value = reshape(corner, stored.shape)
        return broadcast(transpose(value, inverse(order)), array.shape)


def _source(x: Value) -> Value:
    return _source(x.operands[0]) if x.op in _REARRANGEMENTS else x


def is_constant(x: Value) -> bool:
    return bool(_source(x).options.get("constant"))


def frozen(x: Value) -> Value:
    """A constant tensor, rearranged or cast, becomes a weight: that work is done beforehand.

    Only products and convolutions call this, and never on their first operand. So no arithmetic
    can be folded away, even if all of a case's tensors are constant.
    """
    return Value("weight", (), x.shape, x.dtype, {"recipe": x}) if is_constant(x) else x


def weight_address(weight: Value) -> int:
    """Copies of a case that share a weight's memory may share what is made of it."""
    return address(_source(weight.options["recipe"]).options["array"])


def weight_array(weight: Value) -> Array:
    def evaluate(x: Value) -> Array:
        if not x.operands:
            array: Array = x.options["array"]
            return array
        return _REARRANGEMENTS[x.op](evaluate(x.operands[0]), **x.options)

    array = evaluate(weight.options["recipe"])
    if array.flags.c_contiguous and address(array) % CACHE_LINE_BYTES == 0:
        return array
    dense = aligned_empty(array.shape, array.dtype)
    dense[...] = array
    return dense
