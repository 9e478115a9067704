"""The built-in operators."""

from __future__ import annotations

import weakref
from functools import partial
from typing import Any

import opmark

from ...hosted import Case, Kernel
from .._declare import implements
from .._fft import FFTS, fft_arguments
from .._quantized import COMPARISONS, quantization
from .._samplers import ROW_SAMPLERS, SCALAR_SAMPLERS, columns, distribution_name, scalars
from .._types import Array


@implements("transpose")
def transpose(case: Case) -> Kernel:
    x, out, perm, function = case.inputs[0], case.given(), case.params["perm"], opmark.transpose
    return Kernel(lambda: function(x, perm, out=out))


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    case.require_numpy_dtype()
    x, out, function = case.inputs[0], case.given(), opmark.cumsum
    axis, exclusive, reverse = (case.params[name] for name in ("axis", "exclusive", "reverse"))
    dtype = case.outputs[0].dtype if case.fresh and x.dtype.kind == "u" else None
    return Kernel(lambda: function(x, axis, exclusive, reverse, dtype, out=out))


def _quantized(case: Case) -> list[opmark.QTensor]:
    return [opmark.QTensor(codes, *quantization(case, k)) for k, codes in enumerate(case.inputs)]


@implements(*COMPARISONS)
def compare(case: Case) -> Kernel:
    a, *others = _quantized(case)
    b = others[0] if others else case.params["scalar"]
    function, out = getattr(opmark, case.op), case.given()
    return Kernel(lambda: function(a, b, out=out))


@implements("quantize")
def quantize(case: Case) -> Kernel:
    arguments = (case.inputs[0], *quantization(case), case.params["dtype"])
    return Kernel(partial(opmark.quantize, *arguments, out=case.given()))


@implements("dequantize")
def dequantize(case: Case) -> Kernel:
    return Kernel(partial(opmark.dequantize, *_quantized(case), out=case.given()))


def _draw(case: Case, parameters: list[Any]) -> Kernel:
    method = getattr(opmark.random.Generator(case.seed), distribution_name(case))
    form = case.outputs[0]
    draw = partial(method, size=form.shape, dtype=form.dtype, out=case.given())
    if distribution_name(case) == "exponential":  # the operator's parameter is a rate
        return Kernel(lambda: draw(1 / parameters[0]))
    return Kernel(partial(draw, *parameters))


@implements(*SCALAR_SAMPLERS, "random_randint")
def random(case: Case) -> Kernel:
    return _draw(case, scalars(case))


@implements(*ROW_SAMPLERS)
def sample(case: Case) -> Kernel:
    return _draw(case, columns(case))


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    method: Any = opmark.random.Generator(case.seed).categorical
    arguments = (case.inputs[0], case.params["shape"], case.outputs[0].dtype)
    extra = {"log_prob": True, "log_prob_out": case.given(1)} if case.params["get_prob"] else {}
    return Kernel(partial(method, *arguments, out=case.given(), **extra))


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    return Kernel(partial(opmark.random.categorical_backward, *case.inputs, out=case.given()))


def _points(grid: Array) -> Array:
    return grid.transpose(0, 2, 3, 1)


@implements("GridGenerator")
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


@implements("GridGenerator_backward")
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


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    x, points = case.inputs[0], _points(case.inputs[1])
    sample = partial(opmark.bilinear_sample, x, points, **case.keywords)
    if case.fresh and "channels" in case.params:  # its own result would have its channels first
        return Kernel(lambda: sample(out=case.output()))
    return Kernel(partial(sample, out=case.given()))


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    grad, x, points = *case.inputs[:2], _points(case.inputs[2])

    def call() -> object:
        grad_x, grad_grid = case.output(), case.output(1)
        out = (grad_x, _points(grad_grid))
        opmark.bilinear_sample_backward(grad, x, points, out=out, **case.keywords)
        return grad_x, grad_grid

    return Kernel(call)


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    function = getattr(opmark.fft, case.op)
    weakref.finalize(case, opmark.fft.clear_cache)  # or the next case inherits scratch memory
    return Kernel(partial(function, case.inputs[0], *fft_arguments(case), out=case.given()))
