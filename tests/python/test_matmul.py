"""opmark.matmul follows numpy.matmul."""

import itertools

import numpy as np
import pytest

import opmark


def small_integers(seed, shape, dtype=np.float32):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


SHAPES_OF_A = [(5,), (3, 5), (0, 5), (2, 3, 5), (4, 1, 3, 5)]
SHAPES_OF_B = [(5,), (5, 7), (5, 0), (2, 5, 7), (1, 5, 1)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_shapes_follow_numpy(dtype):
    for of_a, of_b in itertools.product(SHAPES_OF_A, SHAPES_OF_B):
        a, b = small_integers(1, of_a, dtype), small_integers(2, of_b, dtype)
        expected = np.asarray(a @ b)
        np.testing.assert_array_equal(opmark.matmul(a, b), expected, strict=True)
        for start in range(expected.ndim + 1):
            bias = small_integers(3, expected.shape[start:], dtype)
            out = np.empty(expected.shape[::-1], dtype).T
            assert opmark.matmul(a, b, bias, out=out) is out
            np.testing.assert_array_equal(out, expected + bias)


def test_an_empty_sum_leaves_the_bias():
    a, b = np.ones((2, 0), np.float32), np.ones((0, 3), np.float32)
    assert opmark.matmul(a, b, np.float32([[1], [2]])).tolist() == [[1, 1, 1], [2, 2, 2]]


def test_bfloat16_is_summed_in_float32():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    result = opmark.matmul(np.ones((3, 2048), bfloat16), np.ones((2048, 3), bfloat16))
    assert result.dtype == bfloat16
    assert (result == 2048).all()


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"a": (), "b": (3,)}, "each needs an axis"),
        ({"a": (3,), "b": (4,)}, r"a has shape \(3,\) and b has shape \(4,\)"),
        ({"a": (2, 3), "b": (2, 3)}, "as many columns as b has rows"),
        ({"a": (2, 1, 1), "b": (3, 1, 1)}, "do not broadcast"),
        ({"a": (2, 3), "b": (3,), "bias": (2, 1)}, r"bias has shape \(2, 1\).*\(2,\)"),
        ({"a": (2, 3), "b": (3, 4), "out": (1, 2, 4)}, r"out has shape.*must have \(2, 4\)"),
    ],
)
def test_bad_shapes_are_refused(shapes, words):
    with pytest.raises(ValueError, match=words):
        opmark.matmul(**{name: np.ones(shape, np.float32) for name, shape in shapes.items()})


def test_other_dtypes_and_overlap_are_refused():
    x = np.ones((2, 2), np.float32)
    with pytest.raises(TypeError, match="a holds float64"):
        opmark.matmul(np.ones((2, 2)), np.ones((2, 2)))
    with pytest.raises(TypeError, match="b holds float16"):
        opmark.matmul(x, x.astype(np.float16))
    with pytest.raises(ValueError, match="out overlaps a"):
        opmark.matmul(x, x.copy(), out=x)


@pytest.mark.parametrize(("m", "k", "n"), [(1, 4096, 300), (8, 768, 100), (32, 4096, 32)])
@pytest.mark.parametrize("transposed", [False, True])
def test_errors_are_those_of_a_blocked_sum(m, k, n, transposed):
    """One chain of 4096 additions has a relative error of 19 times 2**-24, and MKL about 4.4."""
    rng = np.random.default_rng(4)
    a = rng.standard_normal((m, k), np.float32)
    b = rng.standard_normal((k, n), np.float32).copy("F" if transposed else "C")
    exact = a.astype(np.float64) @ b
    error = np.linalg.norm(opmark.matmul(a, b) - exact) / np.linalg.norm(exact)
    assert error < 6 * 2**-24


@pytest.mark.parametrize("m", [8, 40])
def test_a_sum_of_just_over_one_block_is_cut_evenly(m):
    """Blocks of 192 and 8 would give an error of 3.4 times 2**-24, and MKL gives 1.8."""
    rng = np.random.default_rng(5)
    a, b = rng.random((m, 200), np.float32), rng.random((200, 512), np.float32)
    exact = a.astype(np.float64) @ b
    assert np.linalg.norm(opmark.matmul(a, b) - exact) / np.linalg.norm(exact) < 2.6 * 2**-24


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float16"])
def test_a_linear_layer_on_pytorch_tensors(name):
    torch = pytest.importorskip("torch")
    x, weight, bias = (
        torch.from_numpy(small_integers(seed, shape)).to(getattr(torch, name))
        for seed, shape in enumerate([(2, 19, 70), (33, 70), (33,)])
    )
    out = opmark.matmul(x, weight.T, bias, out=x.new_empty(2, 19, 33))
    exact = torch.nn.functional.linear(x.double(), weight.double(), bias.double())
    assert torch.equal(out, exact.to(out.dtype))
