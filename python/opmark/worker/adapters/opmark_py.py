"""libopmark through its Python package: the fair column against frameworks on tiny cases."""

from __future__ import annotations

import weakref
from functools import partial
from typing import Any

import numpy as np

import opmark

from ..hosted import Case, Kernel
from ._families import COMPARISONS, DISTRIBUTIONS, FFTS, Array, columns, fft_arguments, scalars

VERSION = f"{opmark.__version__} ({opmark.get_isa()})"


def set_threads(count: int) -> int:
    opmark.set_num_threads(count)
    return opmark.get_num_threads()


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result.values if isinstance(result, opmark.QTensor) else result)


def transpose(case: Case) -> Kernel:
    x, out, perm, function = case.inputs[0], case.given(), case.params["perm"], opmark.transpose
    return Kernel(lambda: function(x, perm, out=out))


def cumsum(case: Case) -> Kernel:
    case.require_numpy_dtype()
    x, out, function = case.inputs[0], case.given(), opmark.cumsum
    axis, exclusive, reverse = (case.params[name] for name in ("axis", "exclusive", "reverse"))
    dtype = case.outputs[0].dtype if case.fresh and x.dtype.kind == "u" else None
    return Kernel(lambda: function(x, axis, exclusive, reverse, dtype, out=out))


def _quantized(case: Case) -> list[opmark.QTensor]:
    return [opmark.QTensor(codes, *case.quantization(k)) for k, codes in enumerate(case.inputs)]


def compare(name: str, case: Case) -> Kernel:
    a, *others = _quantized(case)
    b = others[0] if others else case.params["scalar"]
    function, out = getattr(opmark, name), case.given()
    return Kernel(lambda: function(a, b, out=out))


def quantize(case: Case) -> Kernel:
    arguments = (case.inputs[0], *case.quantization(0), case.params["dtype"])
    return Kernel(partial(opmark.quantize, *arguments, out=case.given()))


def dequantize(case: Case) -> Kernel:
    return Kernel(partial(opmark.dequantize, *_quantized(case), out=case.given()))


def _draw(name: str, case: Case, parameters: list[Any]) -> Kernel:
    method = getattr(opmark.random.Generator(case.seed), name)
    form = case.outputs[0]
    draw = partial(method, size=form.shape, dtype=form.dtype, out=case.given())
    if name == "exponential":  # the operator's parameter is a rate
        return Kernel(lambda: draw(1 / parameters[0]))
    return Kernel(partial(draw, *parameters))


def random(name: str, case: Case) -> Kernel:
    return _draw(name, case, scalars(name, case))


def sample(name: str, case: Case) -> Kernel:
    return _draw(name, case, columns(case))


def multinomial(case: Case) -> Kernel:
    method: Any = opmark.random.Generator(case.seed).categorical
    arguments = (case.inputs[0], case.params["shape"], case.outputs[0].dtype)
    extra = {"log_prob": True, "log_prob_out": case.given(1)} if case.params["get_prob"] else {}
    return Kernel(partial(method, *arguments, out=case.given(), **extra))


def multinomial_backward(case: Case) -> Kernel:
    return Kernel(partial(opmark.random.categorical_backward, *case.inputs, out=case.given()))


def _points(grid: Array) -> Array:
    return grid.transpose(0, 2, 3, 1)


def grid(case: Case) -> Kernel:
    data, align = case.inputs[0], case.params["align_corners"]

    def call() -> object:
        out = case.output()
        if case.params["transform_type"] == "warp":
            opmark.warp_grid(data, align, out=_points(out))
        else:
            opmark.affine_grid(data.reshape(-1, 2, 3), out.shape[2:], align, out=_points(out))
        return out

    return Kernel(call)


def grid_backward(case: Case) -> Kernel:
    grad, align = _points(case.inputs[0]), case.params["align_corners"]

    def call() -> object:
        out = case.output()
        if case.params["transform_type"] == "warp":
            opmark.warp_grid_backward(grad, align, out=out)
        else:
            opmark.affine_grid_backward(grad, align, out=out.reshape(-1, 2, 3))
        return out

    return Kernel(call)


def bilinear(case: Case) -> Kernel:
    x, points = case.inputs[0], _points(case.inputs[1])
    return Kernel(partial(opmark.bilinear_sample, x, points, out=case.given(), **case.keywords))


def bilinear_backward(case: Case) -> Kernel:
    grad, x, points = *case.inputs[:2], _points(case.inputs[2])

    def call() -> object:
        grad_x, grad_grid = case.output(), case.output(1)
        out = (grad_x, _points(grad_grid))
        opmark.bilinear_sample_backward(grad, x, points, out=out, **case.keywords)
        return grad_x, grad_grid

    return Kernel(call)


def fft(name: str, case: Case) -> Kernel:
    function = getattr(opmark.fft, name)
    weakref.finalize(case, opmark.fft.clear_cache)  # or the next case inherits scratch memory
    return Kernel(partial(function, case.inputs[0], *fft_arguments(case), out=case.given()))


OPERATORS = {
    "transpose": transpose,
    "cumsum": cumsum,
    **{name: partial(compare, name) for name in COMPARISONS},
    "quantize": quantize,
    "dequantize": dequantize,
    **{f"random_{name}": partial(random, name) for name in (*DISTRIBUTIONS, "randint")},
    **{f"sample_{name}": partial(sample, name) for name in DISTRIBUTIONS},
    "sample_multinomial": multinomial,
    "sample_multinomial_backward": multinomial_backward,
    "GridGenerator": grid,
    "GridGenerator_backward": grid_backward,
    "BilinearSampler": bilinear,
    "BilinearSampler_backward": bilinear_backward,
    **{name: partial(fft, name) for name in FFTS},
}
