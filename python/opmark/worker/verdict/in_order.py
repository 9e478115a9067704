"""Makes NumPy code add up its sums as a plain loop would."""

from __future__ import annotations

from typing import Any

import numpy as np

from .floats import Array

_LONGEST_CHAIN = 1 << 20  # a longer float32 sum in order begins to stall, which is a fault


class InOrder(np.ndarray[Any, Any]):
    """An array whose sums are added in order, as in a plain loop. NumPy's are pairwise."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        def plain(value: Any) -> Any:
            return value.view(np.ndarray) if isinstance(value, InOrder) else value

        operands = tuple(map(plain, operands))
        options = {key: plain(value) for key, value in options.items()}
        if "out" in options:
            options["out"] = tuple(map(plain, options["out"]))
        result = getattr(ufunc, method)(*operands, **options)
        is_sum = ufunc is np.add and method == "reduce" and options.get("where", True) is True
        if is_sum and "out" not in options and result.dtype.kind in "fc" and result.size:
            terms = np.asarray(operands[0], result.dtype)
            result = _sum_in_order(terms, options.get("axis", 0)).reshape(result.shape) + (
                options.get("initial") or 0
            )
        return result.view(InOrder) if isinstance(result, np.ndarray) else result


def _sum_in_order(terms: Array, axis: Any) -> Array:
    axes = tuple(range(terms.ndim)) if axis is None else tuple(np.atleast_1d(axis))
    moved = np.moveaxis(terms, axes, range(-len(axes), 0))
    lines = moved.reshape((*moved.shape[: terms.ndim - len(axes)], -1))
    total = np.zeros(lines.shape[:-1], terms.dtype)
    wide = np.promote_types(terms.dtype, np.float32)
    for first in range(0, lines.shape[-1], _LONGEST_CHAIN):
        total += np.cumsum(lines[..., first : first + _LONGEST_CHAIN], -1, wide)[..., -1]
    return total
