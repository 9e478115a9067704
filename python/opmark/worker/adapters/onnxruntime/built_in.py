"""The built-in operators that ONNX has."""

from __future__ import annotations

import dataclasses
import math
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...hosted import Case, Kernel
from .. import _grids
from .._declare import implements
from .._distributions import Distributions
from .._graph.inputs import Inputs, require_elements
from .._graph.program import Program, result
from .._graph.values import (
    Value,
    along,
    cast,
    each,
    literal,
    replaced,
    reshape,
    step,
    transpose,
    wide_dtype,
)
from .._quantized import COMPARISONS, Primitives, compares_codes, decoder, formula, quantization
from .._samplers import row_counts
from .._types import Array, Function
from .graph import Node, session_for
from .operations import OnnxOperations, node
from .sessions import allocating_call, bound_call, element_type

_OPERATIONS = OnnxOperations()
_OPSET = 20  # the first with AffineGrid; from 22 on, the runtime has no random operators
_PRIMITIVES = Primitives(cast, partial(each, "rint"), partial(each, "clip"))
_PREDICATES = ("equal", "not_equal", "less", "greater", "less_equal", "greater_equal")


def _as_real(array: Array) -> Array:
    """ONNX holds a complex number as a last axis of length 2."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array


def _kernel(case: Case, function: Function) -> Kernel:
    """From a function of the inputs' values that gives a list of the outputs' values."""
    case.require_numpy_dtype()
    require_elements(case.outputs)
    real = dataclasses.replace(case, inputs=[*map(_as_real, case.inputs)])
    inputs, outputs = Inputs(real, has_strides=False), [*map(_as_real, case.outputs)]
    values = zip(function(*inputs.values), outputs)
    results = [result(reshape(cast(x, out.dtype), out.shape), out, False) for x, out in values]
    session, arrays, names = session_for(
        Program(real, inputs, results), _OPERATIONS.FUNCTIONS, _OPSET
    )
    places = {name: each.place for name, each in zip(names, results)}
    if case.fresh:
        return Kernel(
            allocating_call(session, arrays, places, case.outputs), refresh=inputs.refresh
        )
    return Kernel(bound_call(session, arrays, places), refresh=inputs.refresh)


@implements("transpose")
def transposition(case: Case) -> Kernel:
    perm = case.params["perm"]
    return _kernel(case, lambda x: [transpose(x, (*perm, *range(len(perm), x.ndim)))])


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    axis, dtype = case.params["axis"], wide_dtype(case.outputs[0].dtype)
    summed = np.int64 if dtype == np.uint64 else dtype  # which wraps around to the same bits
    options = {name: int(case.params[name]) for name in ("exclusive", "reverse")}
    return _kernel(
        case, lambda x: [along("cumsum", axis, x.shape[axis], cast(x, summed), **options)]
    )


@implements("fftn", "ifftn", "rfftn")
def fft(case: Case) -> Kernel:
    """DFT transforms one axis. Its inverse divides by the length."""
    axes, is_inverse = case.params["axes"], case.op == "ifftn"
    power = {"backward": 0, "ortho": 0.5, "forward": 1}[case.params["norm"]]
    factor = math.prod(case.inputs[0].shape[k] for k in axes) ** (power if is_inverse else -power)

    def transform(x: Value) -> list[Value]:
        x = reshape(x, (1, *case.inputs[0].shape, -1))  # version 1.24 needs a batch
        for axis in reversed(axes):
            halves = case.op == "rfftn" and axis == axes[-1]
            shape = (*replaced(x.shape, axis + 1, case.outputs[0].shape[axis])[:-1], 2)
            dft = partial(Node, "DFT", inverse=int(is_inverse), onesided=int(halves))
            x = step(
                lambda x, at, dft=dft: dft(x, "", at), x, literal(axis + 1, np.int64), shape=shape
            )
        return [x if factor == 1 else x * factor]

    return _kernel(case, transform)


def _coding(kind: str, case: Case, index: int, x: Value, codes: Any, dtype: Any) -> Value:
    scale, zero_point = quantization(case, index)
    operands = x, literal(scale, np.float32), literal(zero_point, codes)
    return each(lambda *names, dtype: Node(kind, *names), *operands, dtype=np.dtype(dtype))


def _decoded(case: Case, index: int, codes: Value) -> Value:
    """DequantizeLinear takes no zero point for int32."""
    if codes.dtype.itemsize > 1:
        value: Value = decoder(_PRIMITIVES, case, index)(codes)
        return value
    return _coding("DequantizeLinear", case, index, codes, codes.dtype, np.float32)


@implements("dequantize")
def dequantize(case: Case) -> Kernel:
    return _kernel(case, lambda codes: [_decoded(case, 0, codes)])


@implements("quantize")
def quantize(case: Case) -> Kernel:
    dtype = case.outputs[0].dtype
    if dtype.itemsize > 1:  # QuantizeLinear gives no int32
        return _kernel(case, lambda x: [formula(_PRIMITIVES, case)(x)])
    return _kernel(case, lambda x: [_coding("QuantizeLinear", case, 0, x, dtype, dtype)])


@implements(*COMPARISONS)
def compare(case: Case) -> Kernel:
    def compared(*codes: Value) -> list[Value]:
        operands = (
            codes if compares_codes(case) else [_decoded(case, *each) for each in enumerate(codes)]
        )
        scalar = [case.params["scalar"]] if len(codes) == 1 else []
        return [_OPERATIONS.each(_PREDICATES[COMPARISONS.index(case.op)], *operands, *scalar)]

    return _kernel(case, compared)


@implements("GridGenerator")
def grid(case: Case) -> Kernel:
    if case.params["transform_type"] == "warp":
        return _kernel(case, lambda flow: [_grids.grid(case, reshape)(flow)])
    batch, _, height, width = size = case.outputs[0].shape
    options = {
        "shape": (batch, height, width, 2),
        "align_corners": int(case.params["align_corners"]),
    }

    def affine(theta: Value) -> list[Value]:
        points = node(
            "AffineGrid", reshape(theta, (batch, 2, 3)), literal(size, np.int64), **options
        )
        return [transpose(points, (0, 3, 1, 2))]

    return _kernel(case, affine)


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    options = {
        "padding_mode": case.params["padding"],
        "align_corners": int(case.params["align_corners"]),
    }
    sample = partial(node, "GridSample", shape=case.outputs[0].shape, **options)
    return _kernel(case, lambda images, points: [sample(images, transpose(points, (0, 2, 3, 1)))])


def _seed(case: Case) -> float:
    """The attribute is a float32. A session continues its stream from call to call."""
    return float(case.seed % 2**24)


class _Distributions(Distributions):
    def __init__(self, case: Case) -> None:
        functions = {name: partial(each, name) for name in ("minimum", "maximum")}
        super().__init__(case, SimpleNamespace(reshape=reshape, **functions))

    def _draws(self, kind: str) -> Value:
        draw = Node(
            kind, shape=self.shape or (1,), dtype=element_type(self.wide), seed=_seed(self.case)
        )
        return step(lambda _: draw, literal(0, self.wide), shape=self.shape or (1,))

    def standard_uniform(self) -> Value:
        return self._draws("RandomUniform")

    def standard_normal(self) -> Value:
        return self._draws("RandomNormal")

    def standard_exponential(self) -> Value:
        return -each("log", 1 - self.standard_uniform())


@implements(
    *(
        f"{kind}_{name}"
        for kind in ("random", "sample")
        for name in ("uniform", "normal", "exponential")
    )
)
def distribution(case: Case) -> Kernel:
    return _kernel(case, lambda *rows: [_Distributions(case).draw(*rows)])


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    rows, classes, length = row_counts(case)
    labels = np.dtype(np.int64 if case.outputs[0].dtype == np.int64 else np.int32)
    draw = partial(
        Node, "Multinomial", sample_size=length, dtype=element_type(labels), seed=_seed(case)
    )

    def sample(probs: Value) -> list[Value]:
        logits = each("log", reshape(probs, (rows, classes)))
        draws = Value(draw, (cast(logits, np.float32),), (rows, length), labels)
        return [draws, _OPERATIONS.take_along(logits, draws, 1)]

    return _kernel(case, sample)
