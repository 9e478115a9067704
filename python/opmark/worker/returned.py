"""Puts what a call has returned into the form in which the command reads a case's outputs."""

from __future__ import annotations

from typing import Any

import numpy as np

from .buffers import empty_like, has_layout_of
from .hosted import Hosted, Kernel, WrongResultError
from .protocol import POISON_NAN
from .storage import Storage

Array = np.ndarray[Any, Any]


def _in_form_of(expected: Array, dtype_name: str, array: Array, own_layout: bool) -> Array:
    dtype, shape = expected.dtype, expected.shape
    raw_bits = dtype_name == "bfloat16" and array.itemsize == 2
    if array.shape != shape or not (array.dtype == dtype or raw_bits):
        raise WrongResultError(f"it returned {array.dtype} {array.shape}, not {dtype} {shape}")
    if has_layout_of(array, expected):
        return array
    if not own_layout:
        wanted = "a contiguous result" if expected.flags.c_contiguous else "the output's strides"
        raise WrongResultError(f"it returned a view, not {wanted}")
    copy = empty_like(expected).view(array.dtype)
    copy[...] = array
    return copy


def returned_arrays(
    returned: object, kernel: Kernel, hosted: Hosted, tensors: Storage
) -> dict[int, Array]:
    """By the number of the output that each stands for. For an optional output that the call has
    left out, the command finds poison."""
    if kernel.unpack:
        returned = kernel.unpack(returned)
    results = returned if isinstance(returned, tuple) else (returned,)
    if len(results) < len(tensors.outputs):
        raise WrongResultError(f"it returned {len(results)} of {len(tensors.outputs)} outputs")
    arrays = {}
    for k, result in zip(tensors.outputs, results):
        spec, expected = tensors.specs[k], tensors.copies[0][k]
        if result is None and (spec.optional or spec.absent):
            tensors.bytes[0][k].fill(POISON_NAN)
        elif result is None:
            raise WrongResultError(f"it returned None for {spec.name}")
        elif not spec.absent:
            array = hosted.as_numpy(result)
            arrays[k] = _in_form_of(expected, spec.dtype, array, kernel.own_layout)
    return arrays
