"""A fused AdamW step, which updates three tensors in place: opmark run examples/adamw.py"""

from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

PARAMETERS = {
    "dtype": ["float32", "float64"],
    "shape": tuple,
    "lr": 0.001,
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "decay": 0.01,
    "step": 10,
}
CASES = ["shape=768", "shape=768x768"]
UPDATES = ["param", "mean", "square"]


def inputs(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> dict[str, Array]:
    return {
        "param": rng.normal(0, 0.02, shape).astype(dtype),
        "grad": rng.normal(0, 0.01, shape).astype(dtype),
        "mean": rng.normal(0, 0.003, shape).astype(dtype),
        "square": rng.uniform(1e-7, 2e-6, shape).astype(dtype),
    }


def reference(param: Array, grad: Array, mean: Array, square: Array, **p: Any) -> None:
    mean[...] = p["beta1"] * mean + (1 - p["beta1"]) * grad
    square[...] = p["beta2"] * square + (1 - p["beta2"]) * grad**2
    mean_hat = mean / (1 - p["beta1"] ** p["step"])
    square_hat = square / (1 - p["beta2"] ** p["step"])
    param -= p["lr"] * (mean_hat / (np.sqrt(square_hat) + p["eps"]) + p["decay"] * param)


def one_temporary(param: Array, grad: Array, mean: Array, square: Array, **p: Any) -> None:
    spare = np.multiply(grad, 1 - p["beta1"])
    mean *= p["beta1"]
    mean += spare
    np.multiply(grad, grad, out=spare)
    spare *= 1 - p["beta2"]
    square *= p["beta2"]
    square += spare
    np.sqrt(square, out=spare)
    spare *= (1 - p["beta2"] ** p["step"]) ** -0.5
    spare += p["eps"]
    np.divide(mean, spare, out=spare)
    spare *= p["lr"] / (1 - p["beta1"] ** p["step"])
    param *= 1 - p["lr"] * p["decay"]
    param -= spare


def in_blocks(param: Array, grad: Array, mean: Array, square: Array, **p: Any) -> None:
    """Each block stays in cache through all the steps."""
    flat = [tensor.reshape(-1) for tensor in (param, grad, mean, square)]
    for start in range(0, param.size, 16384):
        one_temporary(*(tensor[start : start + 16384] for tensor in flat), **p)


IMPLEMENTATIONS = {"as_written": reference, "one_temporary": one_temporary, "in_blocks": in_blocks}
