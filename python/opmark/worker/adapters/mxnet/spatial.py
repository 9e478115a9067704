"""The operators that opmark's GridGenerator and BilinearSampler are named after."""

from __future__ import annotations

from typing import Any

import mxnet as mx

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .arrays import backward_kernel, inputs, kernel


def _options(case: Case) -> dict[str, Any]:
    if not case.params["align_corners"]:
        raise UnsupportedError("MXNet always aligns corners")
    if case.op.startswith("BilinearSampler"):
        if case.params["padding"] != "zeros":
            raise UnsupportedError("MXNet pads only with zeros")
        if "channels" in case.params:
            raise UnsupportedError("MXNet's images have their channels first")
        return {}
    if case.params["dtype"] != "float32":
        raise UnsupportedError("MXNet's GridGenerator takes only float32")
    names = ("transform_type", "target_shape")
    return {name: case.params[name] for name in names if name in case.params}


@implements("GridGenerator", "BilinearSampler")
def forward(case: Case) -> Kernel:
    return kernel(case, getattr(mx.nd, case.op), **_options(case))


@implements("GridGenerator_backward")
def grid_backward(case: Case) -> Kernel:
    options, (grad,), like = _options(case), inputs(case), case.outputs[0]
    data = mx.nd.zeros(like.shape, dtype=like.dtype)  # the gradient does not depend on it
    return backward_kernel(case, [data], lambda: mx.nd.GridGenerator(data, **options), grad)


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    options, (grad, *arrays) = _options(case), inputs(case)
    return backward_kernel(case, arrays, lambda: mx.nd.BilinearSampler(*arrays, **options), grad)
