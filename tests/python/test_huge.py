"""Tensors of more than 2^32 elements, all in one buffer of 16 GiB. Inputs that are mostly zeros
take no memory, as only the pages that are written exist."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import opmark

pytestmark = pytest.mark.big

ROWS, COLUMNS = 65539, 65536
# The first and last rows, and those around 2^31 and 2^32 elements.
MARKED = [0, 32767, 32768, 65535, 65536, ROWS - 1]


@pytest.fixture(scope="module")
def memory():
    return np.empty(4 * ROWS * (COLUMNS + 2), np.uint8)


@pytest.fixture
def take(memory):
    """Hands out parts of the buffer, with all bits set."""
    used = 0

    def part(dtype, *shape):
        nonlocal used
        start, used = used, used + np.prod(shape) * np.dtype(dtype).itemsize
        memory[start:used] = 255
        return memory[start:used].view(dtype).reshape(shape)

    return part


def marked(dtype, columns=COLUMNS):
    x = np.zeros((ROWS, columns), dtype)
    x[MARKED] = np.random.default_rng(0).integers(1, 100, (len(MARKED), columns))
    return x


def assert_marked_rows(result, expected, **tolerance):
    """The other rows are zeros; one column shows that of each."""
    assert_allclose(result[MARKED], expected, **tolerance)
    assert not np.delete(result[:, -1], MARKED).any()


def test_transpose(take):
    x, out = take(np.uint8, ROWS, COLUMNS), take(np.uint8, COLUMNS, ROWS)
    x[...] = as_strided((np.arange(4 * ROWS) % 251).astype(np.uint8), x.shape, (3, 1))
    opmark.transpose(x, out=out)
    thirds = (3 * np.arange(2 * ROWS) % 251).astype(np.uint8)  # 3 * 84 is 1, modulo 251
    for j in range(COLUMNS):
        assert np.array_equal(out[j], thirds[84 * j % 251 :][:ROWS]), j


def test_cumsum_down_columns(take):
    x = marked(np.float16)
    out = opmark.cumsum(x, axis=0, out=take(np.float16, ROWS, COLUMNS))
    assert_array_equal(out[MARKED], x[MARKED].cumsum(0))
    assert_array_equal(out[:, -1], x[:, -1].cumsum())


def test_quantize_and_compare(take):
    x = marked(np.float32)
    codes = opmark.quantize(x, 0.5, 0, "quint8", out=take(np.uint8, ROWS, COLUMNS))
    assert_marked_rows(codes.values, 2 * x[MARKED])
    assert_marked_rows(opmark.gt(codes, 50, out=take(bool, ROWS, COLUMNS)), x[MARKED] > 50)


def test_dequantize(take):
    codes = marked(np.uint8)
    out = opmark.dequantize(opmark.QTensor(codes, 0.5, 0), out=take(np.float32, ROWS, COLUMNS))
    assert_marked_rows(out, codes[MARKED] / 2)


def test_normal_draws_with_a_mean_for_each_row(take):
    means = (np.arange(ROWS) % 7).astype(np.float32)[:, None]
    out = take(np.float16, ROWS, COLUMNS)
    opmark.random.Generator(1).normal(means, 1, out.shape, out=out)
    noise = out[MARKED] - means[MARKED]
    assert_allclose(noise.mean(1), 0, atol=0.03)
    assert_allclose(np.cov(noise), np.eye(len(MARKED)), atol=0.03)  # the stream does not wrap


def test_affine_grid(take):
    theta = np.float32([[[1, 0, 0], [0, 1, 0]]])
    grid = take(np.float32, 1, ROWS, COLUMNS // 2, 2)
    opmark.affine_grid(theta, grid.shape[1:3], out=grid)
    assert_allclose(grid[0, :, -1, 1], np.linspace(-1, 1, ROWS), atol=1e-6)
    assert_allclose(grid[0, -1, :, 0], np.linspace(-1, 1, COLUMNS // 2), atol=1e-6)


def test_the_gradient_of_an_image(take):
    x, corners = np.zeros((1, 1, ROWS, COLUMNS), np.float32), np.float32([[[[-1, -1], [1, 1]]]])
    out = take(np.float32, *x.shape), np.empty_like(corners)
    opmark.bilinear_sample_backward(np.float32([[[[2, 3]]]]), x, corners, out=out)
    expected = np.zeros((len(MARKED), COLUMNS))
    expected[0, 0], expected[-1, -1] = 2, 3
    assert_marked_rows(out[0][0, 0], expected)


def test_a_batch_of_real_transforms(take):
    """Complex ones would need 32 GiB."""
    x = marked(np.float32)
    out = opmark.fft.rfft(x, norm="forward", out=take(np.complex64, ROWS, COLUMNS // 2 + 1))
    assert_marked_rows(out, np.fft.rfft(x[MARKED], norm="forward"), atol=1e-4)
