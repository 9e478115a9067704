"""A product with a transposed weight and an optional bias: opmark run examples/linear.py"""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

PARAMETERS = {"dtype": ["float32", "float64"], "m": int, "k": int, "n": int, "biased": False}
CASES = ["m=128/k=768/n=512", "m=4/k=768/n=3072/biased=true"]


def inputs(
    rng: np.random.Generator, m: int, k: int, n: int, biased: bool, dtype: str
) -> dict[str, Any]:
    return {
        "x": rng.normal(size=(m, k)).astype(dtype),
        "weight": rng.normal(size=(n, k)).astype(dtype).T,  # a view, which keeps its strides
        "bias": rng.normal(size=n).astype(dtype) if biased else None,
    }


def outputs(x: Array, weight: Array, bias: Any) -> Array:
    return np.empty((len(x), weight.shape[1]), x.dtype)


def reference(x: Array, weight: Array, bias: Any) -> Any:
    return x @ weight + (0 if bias is None else bias)


def flops(x: Array, weight: Array, bias: Any) -> int:
    return 2 * len(x) * weight.size


def matmul(x: Array, weight: Array, bias: Any, out: Array) -> None:
    np.matmul(x, weight, out=out)
    if bias is not None:
        out += bias


def copy_first(x: Array, weight: Array, bias: Any, out: Array) -> None:
    matmul(x, np.ascontiguousarray(weight), bias, out)


IMPLEMENTATIONS = [matmul, copy_first]
