"""opmark.max_pool2d follows PyTorch's."""

import numpy as np
import pytest

import opmark

X = np.arange(20, dtype=np.float32).reshape(4, 5)


def test_sizes_are_integers_or_pairs():
    assert opmark.max_pool2d(X, 2).tolist() == [[6, 8], [16, 18]]
    assert opmark.max_pool2d(X, [2], [], ceil_mode=True).tolist() == [[6, 8, 9], [16, 18, 19]]
    assert opmark.max_pool2d(X, (4, 2), (1, 3), (0, 1), (1, 2)).tolist() == [[16, 19]]


def test_out_is_filled_and_returned():
    out, indices = np.empty((2, 2), np.float32).T, np.empty((2, 2), np.int64)
    assert opmark.max_pool2d(-X, 2, out=out) is out
    assert opmark.max_pool2d(-X, 2, return_indices=True, out=(None, indices))[1] is indices
    assert indices.tolist() == (-out).tolist() == [[0, 2], [10, 12]]


def test_bad_arguments():
    for error, words, arguments in [
        (ValueError, "kernel_size is None", {"kernel_size": None}),
        (ValueError, r"kernel_size is \(1, 2, 3\)", {"kernel_size": (1, 2, 3)}),
        (TypeError, "kernel_size must be", {"kernel_size": 2.0}),
        (ValueError, "stride is 0", {"stride": 0}),
        (ValueError, r"dilation is \(1, 0\)", {"dilation": (1, 0)}),
        (ValueError, "at most half", {"padding": 2}),
        (ValueError, "too small", {"kernel_size": 5}),
        (TypeError, "float64", {"input": X.astype(float)}),
        (TypeError, "ceil_mode must be", {"ceil_mode": None}),
        (TypeError, "must be a tuple", {"return_indices": True, "out": X}),
    ]:
        with pytest.raises(error, match=words):
            opmark.max_pool2d(**{"input": X, "kernel_size": 2} | arguments)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_values_indices_and_refusals_are_pytorchs(dtype):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(1)
    compared = 0
    for trial in range(150):
        shape = rng.integers(1, [3, 40, 12, 30])
        values = rng.choice([-np.inf, 0, 1, 2, np.nan], shape, p=[0.4, 0.3, 0.2, 0.099, 0.001])
        x = torch.from_numpy(values).to(getattr(torch, dtype))
        x = x.contiguous(memory_format=torch.channels_last) if trial % 2 else x
        sizes = [rng.integers(*limits, 2).tolist() for limits in [(1, 6), (1, 4), (0, 2), (1, 3)]]
        arguments = (x, *sizes, trial % 3 == 0, True)
        try:
            theirs = torch.nn.functional.max_pool2d(*arguments)
        except RuntimeError:
            with pytest.raises(ValueError, match=r"too small|at most half"):
                opmark.max_pool2d(*arguments)
            continue
        ours = opmark.max_pool2d(*arguments, out=tuple(map(torch.empty_like, theirs)))
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True)
        compared += 1
    assert compared > 60
