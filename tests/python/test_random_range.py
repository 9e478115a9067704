"""Distributions at the limits of what a dtype holds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opmark.random import Generator

BEYOND_FLOAT32 = [
    ("poisson", (1e8,)),
    ("poisson", (2.0**24,)),
    ("negative_binomial", (1e8, 0.5)),
    ("negative_binomial", (1, 1e-7)),
    ("generalized_negative_binomial", (1e8, 1e-9)),
    ("generalized_negative_binomial", (1e4, 1e4)),
    ("normal", (1.7e9, 10)),
    ("normal", (-1, 1e-7)),
    ("normal", (0, 1e-44)),
    ("normal", (0, 3e38)),
    ("uniform", (1.7e9, 1.7e9 + 3600)),
    ("uniform", (-1 - 2.0**-22, -1)),
    ("uniform", (0, 1e-44)),
    ("exponential", (1e-44,)),
    ("exponential", (1e38,)),
    ("gamma", (1e16, 1)),
    ("gamma", (1e9, 1e-44)),
    ("gamma", (1e30, 1e30)),
]
ONLY_AS_FLOAT64 = [
    ("normal", (1e39, 1e38)),
    ("uniform", (0, 1e39)),
    ("uniform", (1e9 + 1, 1e9 + 2)),
    ("exponential", (1e-60,)),
    ("gamma", (1e39, 1e-10)),
]


@pytest.mark.parametrize(("name", "params"), BEYOND_FLOAT32 + ONLY_AS_FLOAT64)
def test_the_default_dtype_must_hold_the_distribution(name, params):
    g = Generator(1)
    with pytest.raises(ValueError, match=r"float32.*dtype="):
        getattr(g, name)(*params, 100)
    assert g.position == 0
    assert getattr(g, name)(*params, 100, np.float64).dtype == np.float64


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "params"), BEYOND_FLOAT32)
def test_so_it_must_for_each_element_of_a_parameter(name, params, dtype):
    usual = {"negative_binomial": (1, 0.5), "uniform": (0, 1)}.get(name, (0, 0))
    arrays = [np.full(3000, value, dtype) for value in usual[: len(params)]]
    for array, value in zip(arrays, params, strict=True):
        array[2345] = value
    with pytest.raises(ValueError, match=r"\[2345\].*dtype="):
        getattr(Generator(1), name)(*arrays)


def test_a_small_scale_between_allowed_ones_is_found():
    scales = np.float32([0, 1] * 50)
    scales[70] = 1e-9
    with pytest.raises(ValueError, match=r"scale\[70\].*dtype="):
        Generator(1).normal(1, scales)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("poisson", (1.6e7,)),
        ("negative_binomial", (1000, 1e-3)),
        ("normal", (1e5, 1)),
        ("normal", (0, 1e-30)),
        ("normal", (1.7e9, 0)),
        ("uniform", (1e4, 1e4 + 1)),
        ("uniform", (1e9, 1e9)),
        ("uniform", (-3e38, 3e38)),
        ("exponential", (0,)),
        ("gamma", (1e9, 1e-20)),
        ("gamma", (1e-3, 1)),
    ],
)
def test_what_float32_holds_is_drawn(name, params):
    expected = getattr(Generator(1), name)(*params, 100, np.float32)
    assert_array_equal(getattr(Generator(1), name)(*params, 100), expected)


def test_a_chosen_dtype_may_round():
    assert_array_equal(Generator(1).normal(1.7e9, 1, 9, np.float32), np.float32(1.7e9))
    assert Generator(1).poisson(1e8, out=np.empty(9, np.float32)).min() > 9e7


def test_only_faults_of_the_default_dtype_ask_for_another():
    with pytest.raises(ValueError, match=r"int64.*dtype="):
        Generator(1).randint(2**64 - 1)
    with pytest.raises(ValueError, match=r"must not be negative$"):
        Generator(1).normal(0, -1)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("scale", [1, 100, 1e-3, 1e-40, 1e-320])
def test_gamma_draws_are_positive(scale, dtype):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    for shape in (0.01, 1e-4, 1e-300, 1, 3):
        for shapes in (shape, np.full(2000, shape)):
            draws = Generator(2).gamma(shapes, scale, 2000, dtype).astype(float)
            assert (draws > 0).all()
            assert np.isfinite(draws).all()
    draws = Generator(2).gamma([0, 0.01, 0.01] * 99, [scale, 0, scale] * 99, None, dtype)
    assert (draws.astype(float) > 0).tolist() == [False, False, True] * 99


def test_raising_gamma_draws_leaves_the_rest_alone():
    draws = Generator(3).gamma(0.01, size=10**6)
    assert draws.min() == np.finfo(np.float32).smallest_normal
    assert abs((draws < 1e-10).mean() - 0.7989) < 0.002
    assert abs(Generator(3).gamma(2, 1e-40, 10**5, np.float32).mean(dtype=float) / 2e-40 - 1) < 0.01


@pytest.mark.parametrize("per_element", [False, True])
@pytest.mark.parametrize("dtype", [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)])
def test_randint_covers_the_whole_of_a_dtype(dtype, per_element):
    info, count = np.iinfo(dtype), 10_000
    low = np.full(count, info.min, dtype) if per_element else info.min
    draws = Generator(1).randint(low, info.max + 1, count, dtype)
    shares = np.unpackbits(draws.view(np.uint8)).reshape(count, -1).mean(axis=0)
    assert np.abs(shares - 0.5).max() < 0.025  # each bit is fair, to five standard deviations
    assert_array_equal(draws, Generator(1).randint(info.min, info.max + 1, count, dtype))


def test_randint_mixes_the_whole_of_int64_with_smaller_ranges():
    lows = [-(2**63), 2**63 - 3, 0]
    draws = Generator(1).randint(lows * 100, 2**63)
    for k, low in enumerate(lows):
        assert_array_equal(draws[k::3], Generator(1).randint(low, 2**63, 300)[k::3])
    assert len(set(draws[::3])) == 100


def test_randint_reaches_the_end_of_uint64_and_no_further():
    g = Generator(1)
    assert set(g.randint(2**64 - 2, 2**64, 99, np.uint64).tolist()) == {2**64 - 2, 2**64 - 1}
    assert g.randint(2**64, size=99, dtype=np.uint64).max() > 2**63
    for low, high, words in [
        (0, 2**64 + 1, "high is 18446744073709551617"),
        (2**64, 2**64, "low is 18446744073709551616"),
        (-1, 2**64, "does not fit uint64"),
    ]:
        with pytest.raises(ValueError, match=words):
            g.randint(low, high, 9, np.uint64)
    with pytest.raises(ValueError, match=r"does not fit int64.*dtype="):
        g.randint(2**64)
