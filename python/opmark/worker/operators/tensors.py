"""Converts between named arguments, which can be lists or None, and flat lists of tensors."""

from __future__ import annotations

import collections
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..buffers import numpy_dtype, span_of, strides_of, view_of
from ..hosted import grouped
from ..protocol import WireTensor
from ..verdict.floats import Array

Arguments = dict[str, Any]  # for each name: an array, None, or a list of those


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [int(np.prod(shape[axis + 1 :], dtype=object)) for axis in range(len(shape))]


def _is_list(value: Any) -> bool:
    """A list of Python numbers is one array instead."""
    return isinstance(value, list) and all(x is None or hasattr(x, "shape") for x in value)


def _strides(name: str, array: Array) -> list[int]:
    if array.flags.c_contiguous:
        return dense_strides(array.shape)
    steps = [stride for stride, length in zip(array.strides, array.shape) if length > 1]
    if any(step < 0 or step % array.itemsize for step in steps):
        raise ValueError(
            f"{name} has the strides {array.strides} in bytes, but a tensor's strides must be "
            "whole elements and not negative; pass a copy"
        )
    return [abs(stride) for stride in strides_of(array)]


def flatten(
    arguments: Arguments, *, keep_strides: bool = False, updated: Collection[str] = ()
) -> tuple[list[WireTensor], list[Array]]:
    """The tensors, and the arrays of those that are present."""
    specs, arrays = [], []
    for name, value in arguments.items():
        in_list = _is_list(value)
        if in_list and not value:
            specs.append(WireTensor(name, absent=True, empty_list=True, updated=name in updated))
        for entry in value if in_list else [value]:
            spec = WireTensor(name, absent=entry is None, in_list=in_list, updated=name in updated)
            specs.append(spec)
            if entry is not None:
                arrays.append(array := np.asarray(entry))
                spec.dtype, spec.shape = array.dtype.name, list(array.shape)
                spec.strides = _strides(name, array) if keep_strides else dense_strides(array.shape)
    return specs, arrays


def present(specs: Sequence[WireTensor]) -> list[WireTensor]:
    return [spec for spec in specs if not spec.absent]


def padded(specs: Sequence[WireTensor], values: Sequence[Any], filler: Any = None) -> list[Any]:
    """One value per tensor, from one per tensor that is present."""
    remaining = iter(values)
    return [filler if spec.absent else next(remaining) for spec in specs]


def unflatten(specs: Sequence[WireTensor], arrays: Sequence[Array]) -> Arguments:
    return grouped(specs, padded(specs, arrays))


def labels(specs: Sequence[WireTensor]) -> list[str]:
    """For messages, of the tensors that are present: "weight", or "tensors[3]"."""
    seen: collections.Counter[str] = collections.Counter()
    names = []
    for spec in specs:
        if not spec.absent:
            names.append(f"{spec.name}[{seen[spec.name]}]" if spec.in_list else spec.name)
        seen[spec.name] += 1
    return names


def zeros(spec: WireTensor) -> Array:
    """In the tensor's layout. Its pages cost nothing until they are used."""
    buffer = np.zeros(span_of(spec.shape, spec.strides), numpy_dtype(spec.dtype))
    return view_of(buffer, spec.shape, spec.strides)


def laid_out(spec: WireTensor, values: Array) -> Array:
    """The values in the tensor's layout.

    Gaps hold other values of the same kind, so that a kernel which ignores the strides is wrong.
    """
    dtype = numpy_dtype(spec.dtype)
    if spec.strides == dense_strides(spec.shape):
        return np.asarray(values, dtype, order="C")
    buffer = np.resize(values.reshape(-1)[::-1], span_of(spec.shape, spec.strides)).astype(dtype)
    array = view_of(buffer, spec.shape, spec.strides)
    array[...] = values
    return array
