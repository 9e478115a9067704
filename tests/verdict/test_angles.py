"""A rotary embedding's angles come from no input, and their rounding is magnified."""

import math

import numpy as np
import pytest
from mutation import Trial, judge_of
from numpy import cos

LENGTH, WIDTH = 512, 96
EXPONENTS = np.arange(0, WIDTH, 2, dtype=np.float32) / WIDTH


def angles(frequencies):
    return np.outer(np.arange(LENGTH, dtype=np.float32), frequencies)


def turned(x, frequencies):
    c, s = cos(angles(frequencies)), np.sin(angles(frequencies))
    return np.stack([x[..., 0] * c - x[..., 1] * s, x[..., 0] * s + x[..., 1] * c], -1)


def by_sines(x):
    return turned(x, 1 / 10000**EXPONENTS)


def by_exp(x):
    z = (x[..., 0] + 1j * x[..., 1]) * np.exp(1j * angles(1 / 10000**EXPONENTS))
    return np.stack([z.real, z.imag], -1)


def by_polar(x):
    torch = pytest.importorskip("torch")
    turns = torch.from_numpy(angles(1 / 10000**EXPONENTS))
    z = torch.view_as_complex(torch.from_numpy(np.array(x, order="C")))
    return torch.view_as_real(z * torch.polar(torch.ones_like(turns), turns)).numpy()


@pytest.mark.parametrize("reference", [by_sines, by_exp, by_polar])
def test_any_formula_for_the_frequencies_is_right_but_not_another_base(reference):
    if reference is by_polar:
        pytest.importorskip("torch")
    judge = judge_of(
        lambda rng: (rng.standard_normal((LENGTH, WIDTH // 2, 2), np.float32),), reference
    )
    trial = Trial(judge.case(judge.library.named("op", None), {}), {}, 0)
    for frequencies in (np.exp(EXPONENTS * -math.log(10000)), 10000**-EXPONENTS):
        trial.outputs[0][...] = turned(*trial.buffers, frequencies)
        assert trial.judge().mismatch is None
    trial.outputs[0][...] = turned(*trial.buffers, 10001**-EXPONENTS)
    assert trial.judge().mismatch
    assert {type(cos), type(np.sin)} == {np.ufunc}
