"""Values at the ends of a dtype's range, on a GPU. test_ranges.py runs this on the emulator."""

import numpy as np
import pytest

import opmark
from opmark import cuda
from opmark.random import Generator


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("scale", [1, 1e-40])
def test_gamma_draws_are_positive(scale, dtype):
    shapes = np.array([0, 1e-300, 1e-3] * 200)
    draws = Generator(1).gamma(cuda.asarray(shapes), scale, dtype=dtype).numpy()
    assert np.array_equal(draws > 0, shapes > 0)
    assert np.array_equal(draws[1::3], Generator(1).gamma(shapes, scale, dtype=dtype)[1::3])


@pytest.mark.parametrize(
    ("name", "values", "rest"),
    [
        ("poisson", [1e7, 1e8], ()),
        ("negative_binomial", [1e6, 1e8], (0.5,)),
        ("normal", [1e6, 1.7e9], (10,)),
        ("uniform", [0, 1e6 - 1], (1e6,)),
        ("exponential", [0, 1e-44], ()),
        ("gamma", [1e9, 1e16], ()),
    ],
)
def test_the_default_dtype_must_hold_the_distribution(name, values, rest):
    draw = getattr(Generator(1), name)
    draw(cuda.asarray(values), *rest, dtype="float32")
    cuda.synchronize()
    draw(cuda.asarray(values), *rest)
    with pytest.raises(ValueError, match=r"element 1 .*dtype="):
        cuda.synchronize()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("align", [True, False])
def test_far_points_reflect_as_on_the_cpu(align, dtype):
    far = np.append(np.geomspace(1.1, 1e18, 99), np.finfo(dtype).max).astype(dtype)
    grid = np.stack([np.append(far, -far), np.append(-far, far[::-1])], -1)[None, None]
    x = np.random.default_rng(0).uniform(1, 2, (1, 1, 5, 9)).astype(dtype)
    arrays = np.ones((1, 1, 1, 200), dtype), x, grid

    def passes(grad, *rest):
        rest = (*rest, "reflection", align)
        return opmark.bilinear_sample(*rest), *opmark.bilinear_sample_backward(grad, *rest)

    for actual, expected in zip(passes(*map(cuda.asarray, arrays)), passes(*arrays), strict=True):
        np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-5, atol=1e-5)


def test_an_array_does_not_compare_by_identity():
    a, b = cuda.zeros(1), cuda.zeros(1)
    for question in (lambda: a == b, lambda: a != b, lambda: bool(a)):
        with pytest.raises(TypeError, match="numpy"):
            question()
