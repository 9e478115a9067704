"""`out=` keeps the promises of the framework that owns the array."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import BUILD

import opmark
from opmark.random import Generator, categorical_backward

X = np.ones((1, 2, 2, 2), np.float32)
Q = opmark.QTensor(np.ones(X.shape, np.int8), 1, 0)
PROBS = X / 2
# Each writes an array of X's shape, and of this dtype.
WRITERS = {
    "transpose": ("float32", lambda out: opmark.transpose(X, range(4), out=out)),
    "cumsum": ("float32", lambda out: opmark.cumsum(out, 1, out=out)),
    "matmul": ("float32", lambda out: opmark.matmul(X, X, out=out)),
    "attention": ("float32", lambda out: opmark.scaled_dot_product_attention(X, X, X, out=out)),
    "max_pool2d": ("float32", lambda out: opmark.max_pool2d(X, 1, out=out)),
    "softmax": ("float32", lambda out: opmark.softmax(X, out=out)),
    "layer_norm": ("float32", lambda out: opmark.layer_norm(X, 2, out=out)),
    "gelu": ("float32", lambda out: opmark.gelu(X, out=out)),
    "fft": ("complex64", lambda out: opmark.fft.fft(X, out=out)),
    "irfft": ("float32", lambda out: opmark.fft.irfft(X, out=out)),
    "quantize": ("int8", lambda out: opmark.quantize(X, 1, 0, "qint8", out=out)),
    "dequantize": ("float32", lambda out: opmark.dequantize(Q, out=out)),
    "compare": ("bool", lambda out: opmark.eq(Q, Q, out=out)),
    "compare_scalar": ("bool", lambda out: opmark.lt(Q, 1, out=out)),
    "normal": ("float32", lambda out: Generator(1).normal(out=out)),
    "categorical": ("int64", lambda out: Generator(1).categorical(PROBS, 2, out=out)),
    "log_prob": (
        "float32",
        lambda out: Generator(1).categorical(PROBS, 2, log_prob=True, log_prob_out=out),
    ),
    "categorical_backward": ("float32", lambda out: categorical_backward(X, PROBS, X, out=out)),
    "warp_grid": ("float32", lambda out: opmark.warp_grid(X, out=out)),
    "sample": ("float32", lambda out: opmark.bilinear_sample(X, X, out=out)),
    "grad_x": ("float32", lambda out: opmark.bilinear_sample_backward(X, X, X, out=(out, None))),
    "grad_grid": ("float32", lambda out: opmark.bilinear_sample_backward(X, X, X, out=(None, out))),
}
each_writer = pytest.mark.parametrize(("dtype", "write"), WRITERS.values(), ids=WRITERS)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@each_writer
def test_pytorch_counts_each_write(torch, dtype, write):
    out = torch.zeros(X.shape, dtype=getattr(torch, dtype))
    references = sys.getrefcount(out)
    write(out)
    assert out._version == 1
    assert sys.getrefcount(out) == references


def test_autograd_notices_a_write_to_what_it_saved(torch):
    a, b = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (a * b).sum()
    opmark.cumsum(np.ones(2, np.float32), out=b[1:])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_reading_and_refusing_are_no_writes(torch):
    b = torch.ones(3)
    opmark.cumsum(b)
    opmark.fft.fft(b, overwrite_x=True)
    with pytest.raises(ValueError, match="shape"):
        opmark.cumsum(np.ones(4, np.float32), out=b)
    assert b._version == 0


def test_a_tensor_of_inference_mode_is_written(torch):
    with torch.inference_mode():
        assert opmark.cumsum(torch.ones(2), out=torch.empty(2)).tolist() == [1, 2]


class Frozen:
    """Can be indexed but not assigned to, and exports no read-only flag."""

    def __init__(self, values):
        self.values = values

    def __getitem__(self, index):
        return self.values[index]

    def __dlpack__(self):
        return self.values.__dlpack__()


@each_writer
def test_an_immutable_output_is_refused(dtype, write):
    out = Frozen(np.zeros(X.shape, dtype))
    with pytest.raises(ValueError, match="immutable"):
        write(out)
    assert not out.values.any()


REFUSAL = """
import sys, opmark, {} as framework
x = framework.ones(3)
try:
    opmark.cumsum([1.0, 2.0, 3.0], out=x)
except ValueError as error:
    print(error)
print(opmark.cumsum(x).tolist(), "torch" in sys.modules)
"""


@pytest.mark.parametrize("module", ["jax.numpy", "tensorflow"])
def test_the_arrays_of_jax_and_tensorflow_stay_as_they_are(module):
    python = BUILD / "peers" / module.partition(".")[0] / "bin/python"
    if not python.exists():
        pytest.skip("needs `make peers`")
    printed = subprocess.check_output(
        [python, "-c", REFUSAL.format(module)],
        env={**os.environ, "PYTHONPATH": str(BUILD / "python")},
        text=True,
    )
    assert printed.endswith("is immutable\n[1.0, 2.0, 3.0] False\n")
