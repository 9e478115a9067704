import math

import numpy as np
import pytest

import opmark

erfc = np.vectorize(math.erfc)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


# The name and options that we share with PyTorch, and the formula.
FUNCTIONS = {
    "gelu": ("gelu", {}, lambda x: x * erfc(-x / math.sqrt(2)) / 2),
    "gelu_tanh": (
        "gelu",
        {"approximate": "tanh"},
        lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    ),
    "silu": ("silu", {}, lambda x: x * sigmoid(x)),
    "tanh": ("tanh", {}, np.tanh),
    "sigmoid": ("sigmoid", {}, sigmoid),
}
each_function = pytest.mark.parametrize(
    ("name", "options", "formula"), FUNCTIONS.values(), ids=FUNCTIONS
)


@each_function
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_agrees_with_the_formula_in_any_layout(name, options, formula, dtype):
    base = np.random.default_rng(0).normal(0, 2, (5, 7, 40)).astype(dtype)
    for x in base, base.T, base[::-1, ::2, 1:], np.broadcast_to(base[..., :1], base.shape):
        got = getattr(opmark, name)(x, **options)
        assert (got.dtype, got.shape) == (x.dtype, x.shape)
        np.testing.assert_allclose(got, formula(x.astype(float)), 4 * np.finfo(dtype).eps, 1e-7)


@each_function
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("scale", [0.01, 1, 20])
def test_is_as_accurate_as_pytorch(name, options, formula, dtype, scale):
    torch = pytest.importorskip("torch")
    values = np.random.default_rng(1).normal(0, scale, 20000).clip(-80, 80)
    x = torch.from_numpy(values).to(getattr(torch, dtype))
    exact = formula(x.double().numpy())
    limits = torch.finfo(x.dtype)
    ulp = limits.eps * np.exp2(np.floor(np.log2(np.maximum(np.abs(exact), limits.tiny))))
    ours = getattr(opmark, name)(x, **options, out=torch.empty_like(x))
    theirs = getattr(torch.nn.functional, name)(x, **options)
    ours, theirs = (np.abs(y.double().numpy() - exact) for y in (ours, theirs))
    assert ours.max() <= 1.5 * theirs.max()
    # Whether PyTorch takes its GELU from oneDNN, and so its error, depends on the machine.
    assert (ours / ulp).max() <= max(1.5 * (theirs / ulp).max(), 6 * (name == "gelu"))


def test_in_place_empty_and_scalar():
    x = np.array([-np.inf, -0.0, np.inf], np.float32)
    assert opmark.sigmoid(x, out=x) is x
    assert x.tolist() == [0, 0.5, 1]
    assert opmark.silu(np.ones((0, 3), np.float16)).shape == (0, 3)
    assert opmark.tanh(np.float32(20)).tolist() == 1


def test_a_new_bfloat16_result():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    got = opmark.gelu(np.array([0, 1, 10], bfloat16))
    assert (got.dtype, got.tolist()) == (bfloat16, [0, 0.83984375, 10])


def test_bad_arguments():
    x = np.ones(4, np.float32)
    with pytest.raises(ValueError, match="approximate must be 'none' or 'tanh', not 'erf'"):
        opmark.gelu(x, "erf")
    with pytest.raises(TypeError, match="approximate must be"):
        opmark.gelu(x, approximate=True)
    with pytest.raises(TypeError, match="x holds float64"):
        opmark.silu(np.ones(4))
    with pytest.raises(ValueError, match="out overlaps x"):
        opmark.tanh(x[1:], out=x[:-1])
