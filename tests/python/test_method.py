"""opmark.last_method() names the method of the latest call, and OPMARK_METHOD forces one."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opmark

X = np.ones((64, 64), np.float32)
IMAGE, GRID = np.ones((1, 2, 8, 8), np.float32), np.zeros((1, 8, 8, 2), np.float32)
CODES = opmark.QTensor(np.ones((64, 64), np.uint8), 0.5, 0)
CALLS = {
    "cumsum": lambda: opmark.cumsum(X),
    "fft": lambda: opmark.fft.rfft(X),
    "quantize": lambda: opmark.quantize(X, 0.5, 0, "quint8"),
    "dequantize": lambda: opmark.dequantize(CODES),
    "compare": lambda: opmark.lt(CODES, CODES),
    "compare with a number": lambda: opmark.lt(CODES, 1.0),
    "normal": lambda: opmark.random.Generator(1).normal(size=9),
    "categorical": lambda: opmark.random.Generator(1).categorical(X, 3),
    "affine_grid": lambda: opmark.affine_grid(np.ones((1, 2, 3), np.float32), (4, 4)),
    "bilinear_sample": lambda: opmark.bilinear_sample(IMAGE, GRID),
    "bilinear_sample_backward": lambda: opmark.bilinear_sample_backward(IMAGE, IMAGE, GRID),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_family_names_its_method(name):
    opmark.transpose(X)
    assert opmark.last_method() == "tiles+cached"
    CALLS[name]()
    assert opmark.last_method() not in ("", "empty", "tiles+cached")


def test_each_thread_has_its_own():
    opmark.transpose(X[:0])
    with ThreadPoolExecutor(1) as other:
        assert other.submit(opmark.last_method).result() == ""
        other.submit(opmark.transpose, X).result()
    assert opmark.last_method() == "empty"


def transpose_forced(method):
    script = "import opmark; opmark.transpose([[1.0] * 64] * 64); print(opmark.last_method())"
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPMARK_METHOD": method}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False, timeout=60)


def test_a_method_can_be_forced():
    assert transpose_forced("elements").stdout == "elements+cached\n"


def test_a_method_that_does_not_apply_is_refused():
    error = transpose_forced("tils").stderr
    assert "ValueError: OPMARK_METHOD is 'tils'" in error
    assert "it would use 'tiles+cached'" in error


def test_a_recurring_transpose_of_bytes_never_tries_single_elements():
    x, methods = np.zeros((2, 40, 4096), np.uint8), set()
    for _ in range(40):
        opmark.transpose(x, (0, 2, 1))
        methods.add(opmark.last_method().partition("+")[0])
    assert "elements" not in methods
