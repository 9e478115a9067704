"""A transform overflows only where its result does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opmark
from opmark import fft

each_precision = pytest.mark.parametrize("real", [np.float32, np.float64])


@pytest.fixture(autouse=True)
def three_threads():
    before = opmark.get_num_threads()
    opmark.set_num_threads(3)
    yield
    opmark.set_num_threads(before)


def largest(x):
    return max(np.abs(x.real).max(), np.abs(x.imag).max())


def assert_right_near_overflow(function, x, **options):
    """Scales x until it or its transform is within a tenth of the largest float."""
    small = function(x, **options)
    limits = np.finfo(x.dtype)
    peak, top = max(largest(x), largest(small)), limits.dtype.type(0.9) * limits.max
    result = function(x / peak * top, **options)
    assert np.isfinite(result).all()
    error = (result.view(limits.dtype) / top - small.view(limits.dtype) / peak) * peak
    assert largest(error) <= 100 * limits.eps * largest(small)


def test_a_large_impulse_has_a_flat_spectrum():
    assert_array_equal(fft.rfft(np.float32([2e38, 0, 0, 0])), np.float32([2e38] * 3))
    assert_array_equal(fft.irfft([1.5e308] * 3), [1.5e308, 0, 0, 0])


@each_precision
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("family", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_every_method_reaches_the_largest_float(family, norm, real):
    rng = np.random.default_rng(0)
    for shape, axes in [
        *[((n,), 0) for n in (2, 7, 45, 64, 97, 1009, 4096)],
        ((40, 30), 1),
        ((21, 40), 0),
        ((3, 10, 1, 9), (3, 1)),
        ((6, 5, 4), None),
    ]:
        noise = rng.uniform(-1, 1, (*shape, 2)).astype(real)
        x = noise[..., 0] if family in ("rfft", "ihfft") else noise[..., 0] + 1j * noise[..., 1]
        for signal in (x[::-1], np.ones_like(x)):
            assert_right_near_overflow(getattr(fft, family + "n"), signal, axes=axes, norm=norm)


@pytest.mark.parametrize(
    ("shape", "axes"), [((2**19,), 0), ((3**11,), 0), ((512, 1024), 1), ((64, 96, 96), (1, 2))]
)
def test_an_overflow_on_any_thread_is_noticed(shape, axes):
    x = np.zeros(shape, np.float32)
    x.flat[-1] = 1
    for _ in range(3):
        assert_right_near_overflow(fft.rfftn, x, axes=axes)


@each_precision
def test_other_lines_keep_their_bits(real):
    x = np.random.default_rng(1).standard_normal((40, 16)).astype(real) * np.finfo(real).tiny * 64
    expected = fft.rfft(x)
    x[5], x[6, 0], x[7] = 0, np.nan, np.finfo(real).max
    x[5, 0] = np.finfo(real).max
    result = fft.rfft(x, out=np.empty_like(expected, order="C"))
    assert_array_equal(np.delete(result, [5, 6, 7], 0), np.delete(expected, [5, 6, 7], 0))
    assert_array_equal(result[5], np.finfo(real).max)
    assert np.isnan(result[6]).all()
    assert result[7, 0] == np.inf
    assert largest(result[7, 1:]) < 16 * np.finfo(real).eps * np.finfo(real).max
