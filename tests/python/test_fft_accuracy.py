"""The error beside SciPy's, at the lengths where opmark's methods differ most from it."""

import numpy as np
import pytest
import scipy.fft

import opmark


def relative_error(result, exact):
    return np.linalg.norm(result - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("length", [37, 41, 59, 67, 82, 86, 106, 107, 122, 134, 214, 1513])
def test_prime_factors_stay_near_scipys_error(length, name, dtype):
    rng = np.random.default_rng(length)
    bins = length // 2 + 1 if name == "irfft" else length
    parts = rng.random((2, 20000 // length, bins), dtype) - dtype(0.5)
    lines = parts[0] if name == "rfft" else parts[0] + 1j * parts[1]
    theirs, ours = getattr(scipy.fft, name), getattr(opmark.fft, name)
    exact = theirs(lines.astype(np.result_type(lines, np.longdouble)), length)
    limit = 1.5 * relative_error(theirs(lines, length), exact)
    assert relative_error(ours(lines, length), exact) <= limit
    assert relative_error(np.array([ours(line, length) for line in lines]), exact) <= limit
