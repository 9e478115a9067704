"""Operators with honest implementations and planted bugs, by which the verdict rule is judged.

An operator's `formula` is written once over an Arithmetic, whose forms give the reference, the
honest kernels of NumPy and of plain loops, and the bugs that lie in a sum.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import ml_dtypes
import numpy as np
from scipy import special

try:
    import torch
    from torch.nn import functional as nn
except ImportError:
    torch = None

DTYPES = [np.dtype(each) for each in (np.float64, np.float32, np.float16, ml_dtypes.bfloat16)]
NARROWER = {"float64": np.float32, "float32": np.float16, "float16": ml_dtypes.bfloat16}


def wide(dtype):
    return np.dtype(np.float64 if dtype == np.float64 else np.float32)


def pairwise(terms, dtype):
    return terms.astype(dtype).sum(-1)


def in_order(terms, dtype):
    return np.cumsum(terms.astype(dtype), -1, dtype)[..., -1]


def in_lanes(terms, dtype):
    return in_order(
        in_order(terms.reshape(*terms.shape[:-1], -1, 8).swapaxes(-1, -2), dtype), dtype
    )


@dataclass(frozen=True)
class Arithmetic:
    """Every step rounds to `dtype`, and sums are taken in `accumulator`."""

    dtype: np.dtype
    accumulator: np.dtype
    add_up: object = pairwise
    terms: slice = field(default_factory=lambda: slice(None))

    def __call__(self, constant):
        return self.dtype.type(constant)

    def sum(self, x, divisor=1):
        total = self.add_up(x[..., self.terms], self.accumulator) / self.accumulator.type(divisor)
        return total[..., None].astype(self.dtype)

    def mean(self, x):
        return self.sum(x, x.shape[-1])

    def dot(self, x, w):
        """x times the transpose of w."""
        if self.add_up is not pairwise:
            return self.sum(x[..., :, None, :] * w[..., None, :, :])[..., 0]
        x, w = (each[..., self.terms].astype(self.accumulator) for each in (x, w))
        return (x @ w.swapaxes(-1, -2)).astype(self.dtype)

    def erf(self, x):
        return special.erf(x.astype(wide(self.dtype))).astype(self.dtype)


def total(a, x):
    return a.sum(x)[..., 0]


def matmul(a, x, w):
    return a.dot(x, w)


def softmax(a, x, exp=np.exp, shift=True):
    powers = exp(x - x.max(-1, keepdims=True) if shift else x)
    return powers / a.sum(powers)


def softmax_in_base_2(a, x):
    scaled = x * a(math.log2(math.e))
    powers = np.exp2(scaled - scaled.max(-1, keepdims=True))
    return powers * (a(1) / a.sum(powers))


def log_softmax(a, x, exp=np.exp):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(a.sum(exp(shifted)))


def attention(a, q, k, v, size=32, diagonal=0, exp=np.exp):
    scores = a.dot(q, k) * a(size**-0.5)
    allowed = np.tri(*scores.shape[-2:], diagonal, bool)
    return a.dot(softmax(a, np.where(allowed, scores, a(-np.inf)), exp), v.swapaxes(-1, -2))


def rms_norm(a, x, w, eps=1e-5):
    return x / np.sqrt(a.mean(x * x) + a(eps)) * w


def rms_norm_by_reciprocal(a, x, w):
    return x * (a(1) / np.sqrt(a.sum(x * x) * a(1 / x.shape[-1]) + a(1e-5))) * w


def layer_norm(a, x, w, b, eps=1e-5, correction=0):
    centred = x - a.mean(x)
    variance = a.sum(centred * centred, x.shape[-1] - correction)
    return centred / np.sqrt(variance + a(eps)) * w + b


def gelu(a, x, root=0.5**0.5):
    return a(0.5) * x * (a(1) + a.erf(x * a(root)))


def gelu_by_tanh(a, x):
    return a(0.5) * x * (a(1) + np.tanh(a((2 / math.pi) ** 0.5) * (x + a(0.044715) * x * x * x)))


def silu(a, x, slope=1, exp=np.exp):
    return x / (a(1) + exp(-x * a(slope)))


def silu_by_tanh(a, x):
    return x * (a(0.5) + a(0.5) * np.tanh(a(0.5) * x))


def attention_scaled_first(a, q, k, v):
    return attention(a, q * a(32**-0.5), k, v, size=1)


def swiglu(a, x, gate, up, down, activation=silu):
    return a.dot(activation(a, a.dot(x, gate)) * a.dot(x, up), down)


def convolution(a, x, w):
    patches = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2)).transpose(1, 2, 0, 3, 4)
    return a.dot(w.reshape(len(w), -1), patches.reshape(-1, w[0].size))


def cross_entropy(a, x, labels, exp=np.exp):
    return -a.mean(log_softmax(a, x, exp)[np.arange(len(x)), labels])


def variance(a, x, correction=1):
    centred = x - a.mean(x)
    return a.sum(centred * centred, x.shape[-1] - correction)[..., 0]


def masked_scores(a, x, divisor=8):
    return np.where(np.tri(*x.shape, dtype=bool), x / a(divisor), a(-3e4))


def rough_exp(x):
    """2^t with a parabola between whole t, which is off by up to 0.3%."""
    t = np.maximum(x.astype(wide(x.dtype)) * math.log2(math.e), -1000)
    part = t - np.floor(t)
    return (2 ** np.floor(t) * (1 + part * (0.6565 + 0.3435 * part))).astype(x.dtype)


def hard_silu(a, x):
    return x * np.clip(x / a(6) + a(0.5), a(0), a(1))


@dataclass
class Operator:
    formula: object
    draw: object  # takes a generator, and returns the inputs in float64
    by_torch: object
    bugs: dict = field(default_factory=dict)  # other formulas
    sums: bool = True
    other: object = None  # a second right formula


def normal(*shapes, scale=1):
    return lambda rng: [rng.normal(0, scale, shape) for shape in shapes]


def uniform(*shapes):
    return lambda rng: [rng.random(shape) for shape in shapes]


def with_weights(shape, *weights):
    def draw(rng):
        drawn = [rng.normal(0, math.prod(each[1:]) ** -0.5, each) for each in weights]
        return [rng.normal(size=shape), *drawn]

    return draw


SOFTMAX_BUGS = {
    "approximation": partial(softmax, exp=rough_exp),
    "dropped term: no shift": partial(softmax, shift=False),
}
OPERATORS = {
    "sum": Operator(total, uniform((32, 4096)), lambda x: x.sum(-1)),
    "long sum": Operator(total, uniform((2, 65536)), lambda x: x.sum(-1)),
    "signed sum": Operator(total, normal((64, 1024)), lambda x: x.sum(-1)),
    "variance": Operator(
        variance,
        normal((64, 256)),
        lambda x: x.var(-1),
        {"constant": partial(variance, correction=0)},
    ),
    "matmul": Operator(matmul, normal((24, 256), (32, 256)), lambda x, w: x @ w.T),
    "deep matmul": Operator(matmul, uniform((4, 4096), (8, 4096)), lambda x, w: x @ w.T),
    "convolution": Operator(
        convolution,
        with_weights((16, 10, 10), (8, 16, 3, 3)),
        lambda x, w: nn.conv2d(x, w).flatten(1),
    ),
    "softmax": Operator(
        softmax,
        normal((32, 256), scale=3),
        lambda x: x.softmax(-1),
        SOFTMAX_BUGS,
        other=softmax_in_base_2,
    ),
    "long softmax": Operator(
        softmax,
        normal((1, 32000), scale=3),
        lambda x: x.softmax(-1),
        SOFTMAX_BUGS,
        other=softmax_in_base_2,
    ),
    "log_softmax": Operator(
        log_softmax,
        normal((16, 1000), scale=3),
        lambda x: x.log_softmax(-1),
        {"approximation": partial(log_softmax, exp=rough_exp)},
    ),
    "cross_entropy": Operator(
        cross_entropy,
        lambda rng: [rng.normal(0, 2, (32, 200)), rng.integers(200, size=32)],
        lambda x, labels: nn.cross_entropy(x, labels)[None],
        {"approximation": partial(cross_entropy, exp=rough_exp)},
    ),
    "attention": Operator(
        attention,
        normal(*[(2, 48, 32)] * 3),
        lambda *qkv: nn.scaled_dot_product_attention(*(x[None] for x in qkv), is_causal=True)[0],
        {
            "constant": partial(attention, size=36),
            "constant: the mask's diagonal": partial(attention, diagonal=1),
            "approximation": partial(attention, exp=rough_exp),
        },
        other=attention_scaled_first,
    ),
    "rms_norm": Operator(
        rms_norm,
        normal((16, 768), 768),
        lambda x, w: nn.rms_norm(x, w.shape, w, 1e-5),
        {"dropped term: eps": partial(rms_norm, eps=0), "constant": partial(rms_norm, eps=1e-6)},
        other=rms_norm_by_reciprocal,
    ),
    "layer_norm": Operator(
        layer_norm,
        normal((32, 256), 256, 256),
        lambda x, w, b: nn.layer_norm(x, w.shape, w, b),
        {
            "dropped term: eps": partial(layer_norm, eps=0),
            "constant": partial(layer_norm, correction=1),
        },
    ),
    "gelu": Operator(
        gelu,
        normal((16, 512)),
        lambda x: nn.gelu(x),
        {
            "approximation: tanh": gelu_by_tanh,
            "approximation: sigmoid": partial(silu, slope=1.702),
            "constant": partial(gelu, root=0.7),
        },
        sums=False,
    ),
    "silu": Operator(
        silu,
        normal((16, 512), scale=2),
        lambda x: nn.silu(x),
        {
            "approximation: exp": partial(silu, exp=rough_exp),
            "approximation: piecewise": hard_silu,
            "constant": partial(silu, slope=1.02),
        },
        other=silu_by_tanh,
        sums=False,
    ),
    "swiglu": Operator(
        swiglu,
        with_weights((16, 64), (128, 64), (128, 64), (64, 128)),
        lambda x, gate, up, down: (nn.silu(x @ gate.T) * (x @ up.T)) @ down.T,
        {"approximation": partial(swiglu, activation=hard_silu)},
    ),
    "masked scores": Operator(
        masked_scores,
        normal((64, 64)),
        lambda x: (x / 8).masked_fill(torch.ones(x.shape).triu(1).bool(), -3e4),
        {"constant": partial(masked_scores, divisor=8.25)},
        sums=False,
    ),
}


def kernel(formula, arithmetic):
    def run(*inputs):
        cast = [x if x.dtype.kind == "i" else x.astype(arithmetic.dtype) for x in inputs]
        return formula(arithmetic, *cast).astype(inputs[0].dtype)

    return run


def reference(operator):
    return lambda *inputs: operator.formula(Plain(inputs[0].dtype, inputs[0].dtype), *inputs)


class Plain(Arithmetic):
    """As a user writes a reference."""

    def sum(self, x, divisor=1):
        return x.sum(-1, keepdims=True) / divisor

    def dot(self, x, w):
        return x @ w.swapaxes(-1, -2)


def through_torch(function):
    def run(*inputs):
        dtype = inputs[0].dtype
        tensors = [
            torch.from_numpy(x)
            if x.dtype.kind == "i"
            else torch.from_numpy(x.astype(np.float64)).to(getattr(torch, dtype.name))
            for x in inputs
        ]
        return function(*tensors).double().numpy().astype(dtype)

    return run


def honest(operator, dtype):
    stepwise, fused = Arithmetic(dtype, wide(dtype)), Arithmetic(wide(dtype), wide(dtype))
    forms = {"NumPy": stepwise, "NumPy, rounded once": fused}
    if operator.sums:
        forms["loop"] = replace(stepwise, add_up=in_order)
        forms["loop, rounded once"] = replace(fused, add_up=in_order)
        forms["loop, backwards"] = replace(fused, add_up=in_order, terms=slice(None, None, -1))
        forms["loop, in lanes"] = replace(fused, add_up=in_lanes)
    kernels = {name: kernel(operator.formula, form) for name, form in forms.items()}
    if operator.other:
        kernels["NumPy, by another formula"] = kernel(operator.other, stepwise)
    return kernels | ({"PyTorch": through_torch(operator.by_torch)} if torch else {})


def planted(operator, dtype):
    """Each bug is planted in the most accurate kernel, where no other error adds to it."""
    fused = Arithmetic(wide(dtype), wide(dtype))
    right = kernel(operator.formula, fused)
    unit = float(ml_dtypes.finfo(dtype).eps) / 2
    bugs = {name: kernel(formula, fused) for name, formula in operator.bugs.items()}
    for name, factor in {"1.01": 1.01, "0.97": 0.97, "16 roundings": 1 + 16 * unit}.items():
        scaled = lambda a, *inputs, by=factor: operator.formula(a, *inputs) * a(by)  # noqa: E731
        bugs[f"scale: {name}"] = kernel(scaled, fused)

    def leaving(part, value):
        def run(*inputs):
            out = right(*inputs)
            out[part] = value
            return out

        return run

    bugs["unwritten row"] = leaving(-1, 0)
    bugs["unwritten row: the last element"] = leaving((-1,) * right(*draw(operator, dtype)).ndim, 0)
    narrow = np.dtype(NARROWER.get(dtype.name, ml_dtypes.float8_e4m3fn))
    bugs["narrow inputs"] = lambda *inputs: right(
        *(x if x.dtype.kind == "i" else x.astype(narrow).astype(dtype) for x in inputs)
    )
    if operator.sums:
        accumulator = dtype if dtype.itemsize == 2 else narrow
        forms = {
            "narrow accumulator": replace(fused, accumulator=accumulator, add_up=in_order),
            "narrow accumulator: in lanes": replace(
                fused, accumulator=accumulator, add_up=in_lanes
            ),
            "dropped tail": replace(fused, terms=slice(-8)),
            "dropped term": replace(fused, terms=slice(1, None)),
        }
        bugs |= {name: kernel(operator.formula, form) for name, form in forms.items()}
        bugs["wrong axis"] = lambda x, *others: right(x.T.reshape(x.shape), *others)
    return bugs


def draw(operator, dtype, rng=None):
    drawn = operator.draw(rng or np.random.default_rng(0))
    return [x if x.dtype.kind == "i" else x.astype(dtype) for x in drawn]
