import numpy as np
import pytest

import opmark


def log_softmax(x, axis):
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


def layouts(dtype):
    base = np.random.default_rng(0).normal(1, 2, (5, 18, 40)).astype(dtype)
    return base, base.T, base[::-1, ::2, 1:], np.broadcast_to(base[:, :1], base.shape)


def assert_close(got, exact, dtype):
    assert (got.dtype, got.shape) == (dtype, exact.shape)
    np.testing.assert_allclose(got, exact, 8 * np.finfo(dtype).eps, 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmax_along_any_axis(dtype, axis):
    for x in layouts(dtype):
        exact = log_softmax(x.astype(float), axis)
        assert_close(opmark.log_softmax(x, axis), exact, dtype)
        assert_close(opmark.softmax(x, dim=axis), np.exp(exact), dtype)
        assert_close(opmark.softmax(x, axis=axis), np.exp(exact), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_norms_over_the_last_axes(dtype, count):
    axes = tuple(range(-count, 0))
    for x in layouts(dtype):
        shape, wide = x.shape[-count:], x.astype(float)
        weight, bias = np.random.default_rng(1).normal(size=(2, *shape)).astype(dtype)
        z = (wide - wide.mean(axes, keepdims=True)) / np.sqrt(wide.var(axes, keepdims=True) + 1e-5)
        assert_close(opmark.layer_norm(x, shape), z, dtype)
        assert_close(opmark.layer_norm(x, shape, weight, bias), z * weight + bias, dtype)
        assert_close(opmark.layer_norm(x, shape, bias=bias.astype("f")), z + bias, dtype)
        z = wide / np.sqrt((wide**2).mean(axes, keepdims=True) + 0.5)
        assert_close(opmark.rms_norm(x, shape, weight, 0.5), z * weight, dtype)


def test_softmax_of_values_far_from_zero():
    got = opmark.softmax(np.float32([-1003, -1001, -1002]))
    np.testing.assert_allclose(got, [0.0900306, 0.6652410, 0.2447285], atol=2e-7)


def test_the_variance_does_not_cancel():
    got = opmark.layer_norm(30000 + np.float32([0, 1, 2, 5]), 4)
    np.testing.assert_allclose(got, [-1.069043, -0.534522, 0, 1.603565], atol=1e-6)
    assert not opmark.layer_norm(np.full(256, 777.7, np.float32), 256).any()


def test_sums_of_bfloat16_are_in_float32():
    ones = np.ones(1024, pytest.importorskip("ml_dtypes").bfloat16)
    assert set(opmark.softmax(ones).tolist()) == {1 / 1024}
    assert set(opmark.rms_norm(ones, 1024).tolist()) == {1}


def test_the_default_eps_of_rms_norm():
    assert opmark.rms_norm(np.full(4, 2**-10, np.float16), 4)[0] == np.float16(0.943)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "layer_norm", "rms_norm"])
@pytest.mark.parametrize("length", [7, 197, 9000])
def test_is_as_accurate_as_pytorch(dtype, name, length):
    torch = pytest.importorskip("torch")
    values = np.random.default_rng(2).normal(size=(100000 // length, length))
    x = torch.from_numpy(values).to(getattr(torch, dtype))
    arguments = (-1,) if "softmax" in name else ((length,), None)
    options = {} if "softmax" in name else {"eps": 1e-5}
    function = getattr(torch.nn.functional, name)
    exact = function(x.double(), *arguments, **options)
    ours = getattr(opmark, name)(x, *arguments, **options, out=torch.empty_like(x)) - exact
    theirs = function(x, *arguments, **options) - exact
    assert ours.norm() <= 1.5 * theirs.norm()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_special_rows_and_defaults_are_pytorchs(dtype):
    torch = pytest.importorskip("torch")
    rows = [[-np.inf] * 3, [np.inf, 0, 1], [np.nan, 0, 1], [-np.inf, 0, 1], [0] * 3, [2**-10] * 3]
    for repeats in 1, 20:
        x = torch.tensor(rows, dtype=getattr(torch, dtype)).repeat(1, repeats)
        for name in "softmax", "log_softmax", "layer_norm", "rms_norm":
            argument = -1 if "softmax" in name else x.shape[1:]
            ours = getattr(opmark, name)(x, argument, out=torch.empty_like(x))
            theirs = getattr(torch.nn.functional, name)(x, argument)
            torch.testing.assert_close(ours, theirs, equal_nan=True)


def test_in_place_empty_and_scalar():
    x = np.zeros((2, 4), np.float32)
    assert opmark.softmax(x, 0, out=x) is x
    assert x.tolist() == [[0.5] * 4] * 2
    assert opmark.layer_norm(np.ones((3, 0), np.float16), 0).shape == (3, 0)
    assert opmark.softmax(np.float32(7)).tolist() == 1


def test_bad_arguments():
    x = np.ones((2, 4), np.float32)
    with pytest.raises(ValueError, match="axis 2 is out of range"):
        opmark.softmax(x, 2)
    with pytest.raises(TypeError, match="dim must be an integer, not None"):
        opmark.softmax(x, None)
    with pytest.raises(TypeError, match="give only one"):
        opmark.log_softmax(x, 0, axis=0)
    for shape in 2, (), (1, 2, 4), None:
        with pytest.raises(ValueError, match=r"normalized_shape is .* shape \(2, 4\)"):
            opmark.layer_norm(x, shape)
    with pytest.raises(ValueError, match=r"weight has shape \(2, 4\), but must have \(4\)"):
        opmark.rms_norm(x, 4, x)
    with pytest.raises(TypeError, match="bias holds float64"):
        opmark.layer_norm(x, 4, bias=np.ones(4))
    with pytest.raises(ValueError, match="eps is -1"):
        opmark.layer_norm(x, 4, eps=-1)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("length", [4, 67, 70000])
@pytest.mark.parametrize("size", [1e20, 1e30, 3e38])
def test_a_norm_of_huge_finite_values_is_right(size, length, order):
    x = np.random.default_rng(0).uniform(-1, 1, (11, length))
    x[1], x[2], x[3] = abs(x[1]), 0.9 + x[2] / 100, x[3] / size
    x = np.array(x * size, np.float32, order=order)
    wide = x.astype(np.float64)
    for norm, d in ((opmark.layer_norm, wide - wide.mean(1)[:, None]), (opmark.rms_norm, wide)):
        wanted, y = d / np.sqrt((d * d).mean(1)[:, None] + 1e-5), x.copy(order)
        np.testing.assert_allclose(norm(y, length, eps=1e-5, out=y), wanted, 1e-5, 3e-5)
