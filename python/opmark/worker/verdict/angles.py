"""Disturbs the angles that a reference works out for itself.

The sine of 1000 is as far off as the angle is, which is 1000 roundings of the result. Where the
angle comes from an input, nudging that input shows it. But a rotary embedding makes its angles
from positions.
"""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .floats import Array

# The position of the angle among each function's arguments. That of exp is an imaginary part.
_ANGLES = {"sin": 0, "cos": 0, "tan": 0, "exp": 0, "polar": 1}


class Factors:
    """1 + change or 1 - change for each angle, by a hash of its size. So the sine and the cosine of
    one angle move together, as they do in a kernel."""

    def __init__(self, change: float, rng: np.random.Generator) -> None:
        self.change, self.multiplier = change, rng.integers(2**32, dtype=np.uint32) | np.uint32(1)
        self.were_used = False

    def __call__(self, sizes: Any) -> Array:
        self.were_used = True
        hashed = np.multiply(np.asarray(sizes, np.float32).view(np.uint32), self.multiplier)
        return np.where(hashed >> 31, 1 + self.change, 1 - self.change)


def _in_numpy(function: np.ufunc, factors: Factors, x: Any, /, *rest: Any, **options: Any) -> Any:
    if np.asarray(x).dtype.kind in ("c" if function.__name__ == "exp" else "fc"):
        x = (x * factors(np.abs(x))).astype(np.asarray(x).dtype)
    return function(x, *rest, **options)


@contextlib.contextmanager
def _numpy_angles(factors: Factors) -> Iterator[None]:
    """Replaces the functions in NumPy, and in each module that has imported them by name."""
    functions = [getattr(np, name) for name in _ANGLES if hasattr(np, name)]
    holders = (each for each in gc.get_referrers(*functions) if isinstance(each, dict))
    places = [
        (names, key, value)
        for names in (vars(np), *holders)
        if "__builtins__" in names
        for key, value in names.items()
        if isinstance(value, np.ufunc) and value in functions
    ]
    for names, key, function in places:
        names[key] = partial(_in_numpy, function, factors)
    try:
        yield
    finally:
        for names, key, function in places:
            names[key] = function


def _torch_angles(factors: Factors) -> Any:
    torch = sys.modules["torch"]

    class Angles(torch.overrides.TorchFunctionMode):  # type: ignore[misc,name-defined]
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            name = getattr(func, "__name__", "").rstrip("_")
            if (at := _ANGLES.get(name, len(args))) < len(args):
                x = args[at]
                if x.is_complex() or (x.is_floating_point() and name != "exp"):
                    scale = factors(x.abs().float().numpy(force=True))
                    moved = (x * torch.as_tensor(scale, device=x.device)).to(x.dtype)
                    moved = x.copy_(moved) if func.__name__.endswith("_") else moved
                    args = (*args[:at], moved, *args[at + 1 :])
            return func(*args, **(kwargs or {}))

    return Angles()


@contextlib.contextmanager
def scaled_angles(factors: Factors) -> Iterator[None]:
    """Within this, NumPy and PyTorch multiply each angle by a factor before they use it."""
    in_torch = _torch_angles(factors) if "torch" in sys.modules else contextlib.nullcontext()
    with _numpy_angles(factors), in_torch:
        yield
