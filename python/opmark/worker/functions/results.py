"""What a function returns, as arrays with names such as "out[0]" and "out.loss"."""

from __future__ import annotations

import collections
import numbers
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from ..programs.nested import leaves
from ..verdict import floats
from ..verdict.floats import Array, DType
from .arguments import Call
from .arrays import as_array, has_ordinary_dtype, is_tensor, tensor_name

_MOST_NUMBERS = 16  # more numbers than this in one list, or list of lists, count as one array


class Numbers(np.ndarray[Any, Any]):
    """Scalars, or a list of them. Their dtype says little: float(x) widens any dtype."""


def _text_bytes(value: Any) -> Array:
    return np.frombuffer(repr(value).encode(), np.uint8)


def _from_array(array: Array) -> Array:
    if has_ordinary_dtype(array):
        return array
    if array.dtype.kind in "fc":
        return array.astype(floats.like(array.dtype, floats.FLOAT64))
    if array.dtype.kind in "iumM":
        return array.astype(np.int64)
    return _text_bytes(array.tolist())


def _arrays(name: str, leaf: Any) -> Iterator[tuple[str, Array]]:
    if is_tensor(leaf):
        from ..programs.plain import plain_results

        yield from ((key, as_array(each)) for key, each in plain_results({name: leaf}).items())
    elif isinstance(leaf, np.ma.MaskedArray):
        yield from ((name, _from_array(leaf.filled(0))), (f"{name}.mask", np.ma.getmaskarray(leaf)))
    elif hasattr(leaf, "toarray"):  # SciPy's sparse matrices
        yield name, _from_array(leaf.toarray())
    elif isinstance(leaf, numbers.Number) or hasattr(leaf, "__array__"):
        yield name, _from_array(np.asarray(leaf))
    elif isinstance(leaf, (str, bytes, bytearray)):
        yield name, _text_bytes(leaf)
    elif isinstance(leaf, (set, frozenset)):
        yield name, _text_bytes(sorted(map(repr, leaf)))
    elif leaf is not None and name.startswith("out"):
        raise TypeError(
            f"{name} has the type {type(leaf).__name__}, which opmark cannot compare; return "
            "arrays, tensors, numbers or text, or tuples, lists, dicts or dataclasses of them"
        )


def _with_lists_joined(found: dict[str, Any]) -> dict[str, Any]:
    lists = collections.defaultdict(list)
    for name, leaf in found.items():
        if isinstance(leaf, (numbers.Number, np.bool_)):
            lists[re.sub(r"(\[\d+\])+$", "", name)].append(name)
    for name, entries in lists.items():
        if len(entries) > _MOST_NUMBERS:
            found[name] = np.array([found.pop(entry) for entry in entries]).view(Numbers)
    return found


def results_of(returned: Any, call: Call, changed: Collection[str]) -> dict[str, Array]:
    """With the arguments that are `changed` in other ways than in their arrays' values. The arrays
    can share the memory of what was returned."""
    found, held = dict(leaves("out", returned)), set(map(id, call.held))
    for argument in changed:
        for name, leaf in leaves(f"new {argument}", call.named[argument]):
            if id(leaf) not in held:
                found[name] = leaf
            elif is_tensor(leaf) and leaf.is_leaf:
                found[f"{name.removeprefix('new ')}.grad"] = leaf.grad
    return {
        tensor_name(key): array.view(Numbers)
        if array.ndim == 0 or isinstance(leaf, Numbers)
        else array
        for name, leaf in _with_lists_joined(found).items()
        for key, array in _arrays(name, leaf)
    }


def settled_dtype(result: Array, precisions: list[DType]) -> DType:
    """A float64 scalar from narrower inputs is only as precise as they are. `precisions` are the
    inputs' float dtypes, the least precise first."""
    own: DType = result.dtype
    if not isinstance(result, Numbers) or not floats.is_float(own):
        return own
    values, dtypes = floats.widened(np.asarray(result)), [floats.like(own, x) for x in precisions]
    narrower = [dtype for dtype in dtypes if floats.roundoff(dtype) > floats.roundoff(own)]
    for dtype in narrower:  # as after x.sum().item()
        if np.array_equal(floats.rounded(values, dtype), values, equal_nan=True):
            return dtype
    single = floats.like(own, floats.FLOAT32)
    fits = np.array_equal(np.isfinite(floats.rounded(values, single)), np.isfinite(values))
    return single if narrower and fits else own


def in_dtype(result: Array, dtype: DType) -> Array:
    """Scalars are converted, unless that loses more than precision. Arrays stay as they are."""
    array = np.asarray(result)
    if not isinstance(result, Numbers) or array.dtype == dtype:
        return array
    values = floats.widened(array)
    if values.dtype.kind == "c" and dtype.kind != "c":
        return array
    with np.errstate(all="ignore"):
        converted = floats.narrowed(values, dtype)
    return converted if floats.is_float(dtype) or np.array_equal(converted, values) else array
