"""References that are random, and bfloat16 without ml_dtypes."""

import importlib

import ml_dtypes
import numpy as np
import pytest
from mutation import Trial, floats, judge_of

Plan = importlib.import_module("opmark_worker.verdict.plan").Plan


def dropout(x):
    return x * (np.random.default_rng().random(x.shape) < 0.5) * 2


def reply(reference, kernel, plan):
    judge = judge_of(lambda rng: rng.normal(size=4000).astype(np.float32), reference)
    operator = judge.library.named("op", None)
    operator.plan = lambda *_: plan
    trial = Trial(judge.case(operator, {}), {}, 0)
    for output, result in zip(trial.outputs, kernel(*trial.buffers), strict=True):
        output[...] = result
    return trial.judge()


def test_a_random_reference_checks_only_what_it_can():
    plan = Plan(may_be_random=True)
    right = reply(dropout, lambda x: [dropout(x)], plan)
    assert (right.mismatch, right.checked) == (None, "shapes, finite values and their size")
    assert "NaN" in reply(dropout, lambda x: [x * np.nan], plan).mismatch
    assert "mean size" in reply(dropout, lambda x: [0 * x], plan).mismatch
    with pytest.raises(ValueError, match="other values each time"):
        reply(dropout, lambda x: [dropout(x)], Plan())


def test_the_other_results_beside_a_random_one_are_compared():
    def both(x):
        return dropout(x), x * 3

    plan = Plan(random={0})
    assert reply(both, both, plan).mismatch is None
    assert "out1" in reply(both, lambda x: (x, x * 3.001), plan).mismatch
    assert "NaN" in reply(both, lambda x: (x * np.nan, x * 3), plan).mismatch


def test_bfloat16_bits_are_rounded_as_ml_dtypes_rounds_them():
    bits = np.random.default_rng(0).integers(1 << 32, size=99999, dtype=np.uint32)
    values = np.concatenate([bits, bits & 0xFFFF8000]).view(np.float32)
    with np.errstate(all="ignore"):
        expected = values.astype(ml_dtypes.bfloat16).astype(np.float64)
        np.testing.assert_array_equal(floats.rounded(values, floats._BFLOAT16_BITS), expected)
