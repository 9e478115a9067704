"""PyTorch's operators in NumPy. Each function has its operator's schema, and returns the result.

opmark run aten.gelu/self=512x3072/approximate=tanh -b torch -b examples/aten_plugin.py
"""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]


def aten_gelu(self: Array, *, approximate: str) -> Array:
    if approximate != "tanh":
        raise NotImplementedError("NumPy has no erf")
    inner = math.sqrt(2 / math.pi) * (self + 0.044715 * self * self * self)
    result: Array = 0.5 * self * (1 + np.tanh(inner))
    return result


def aten_linear(input: Array, weight: Array, bias: Array | None) -> Array:
    product = input @ weight.T
    return product if bias is None else product + bias
