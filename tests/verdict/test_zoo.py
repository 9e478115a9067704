"""The verdict rule against the zoo, on a few seeds. mutation.py runs as many as one likes."""

import numpy as np
import pytest
import zoo
from mutation import CLEARLY, judge_of, judged, outcomes

# The bugs that the docs list as within the noise of some kernel that the zoo lacks.
TOO_FINE = {"scale: 16 roundings": ("float64", "float32")}


@pytest.mark.parametrize("dtype", zoo.DTYPES, ids=str)
@pytest.mark.parametrize("name", zoo.OPERATORS)
def test_honest_kernels_pass_and_clear_bugs_do_not(name, dtype):
    honest, bugs = outcomes(zoo.OPERATORS[name], dtype, seeds=3, bug_seeds=1)
    assert [each for each in honest if each.mismatch] == []
    clear = [each for each in bugs if each.excess >= CLEARLY]
    assert len(clear) >= 3
    missed = [each for each in clear if not each.mismatch]
    assert [each for each in missed if dtype.name not in TOO_FINE.get(each.kernel, ())] == []


def wrong_ones(inputs, reference, **kernels):
    mismatches, _ = judged(judge_of(inputs, reference), kernels, seed=0)
    return [name for name, mismatch in mismatches.items() if mismatch]


def normal(dtype, *shape):
    return lambda rng: rng.normal(size=shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("codes", [np.int16, None], ids=["codes", "dequantized"])
def test_a_value_near_a_tie_may_round_either_way(dtype, codes):
    def quantized(x, to_whole=np.round):
        whole = to_whole(x * x.dtype.type(1 / 0.037))
        return whole.astype(codes) if codes else whole * x.dtype.type(0.037)

    kernels = {"rounds": quantized, "truncates": lambda x: quantized(x, np.trunc)}
    assert wrong_ones(normal(dtype, 300000), quantized, **kernels) == ["truncates"]


def test_a_comparison_is_exact():
    def inputs(rng):
        return tuple(rng.normal(size=(2, 20000)).astype(np.float16))

    assert wrong_ones(inputs, np.greater, right=np.greater, ties=np.greater_equal) == ["ties"]


def test_equal_terms_may_be_added_in_order():
    def inputs(rng):
        return np.full((2, 30000), 0.1, np.float32), np.full(30000, 0.3, np.float32)

    kernels = {
        "in_order": lambda x, w: np.cumsum(x * w, -1)[:, -1],
        "no_tail": lambda x, w: x[:, :-300] @ w[:-300],
    }
    assert wrong_ones(inputs, np.dot, **kernels) == ["no_tail"]


def test_a_result_may_overflow_only_where_the_reference_does():
    kernels = {"right": np.exp, "early": lambda x: np.where(x > 10, np.inf, np.exp(x))}
    inputs = lambda rng: rng.uniform(5, 12, 9999).astype(np.float16)  # noqa: E731
    assert wrong_ones(inputs, np.exp, **kernels) == ["early"]


def test_complex_outputs():
    kernels = {"right": np.fft.fft, "conjugate": lambda x: np.fft.fft(x).conj()}
    assert wrong_ones(normal(np.float32, 4, 100), np.fft.fft, **kernels) == ["conjugate"]


def test_a_variance_in_one_pass_loses_too_much():
    def inputs(rng):
        return (3000 + rng.normal(size=(16, 64))).astype(np.float32)

    kernels = {"two": lambda x: x.var(-1), "one": lambda x: (x * x).mean(-1) - x.mean(-1) ** 2}
    assert wrong_ones(inputs, lambda x: x.var(-1), **kernels) == ["one"]


@pytest.mark.parametrize("factor", [0, 1e-200, 1e200])
def test_the_size_of_the_values_does_not_matter(factor):
    def scaled(x):
        return np.tanh(x).sum(-1) * factor

    kernels = {"right": lambda x: scaled(x[:, ::-1]), "off": lambda x: scaled(x) * 1.001 + 1e-300}
    assert wrong_ones(normal(np.float64, 9, 50), scaled, **kernels) == ["off"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_of_unequal_length_may_be_added_in_any_order(dtype):
    def inputs(rng):
        rows = np.where(rng.random(8000) < 0.5, 0, rng.integers(4000, size=8000))
        return rng.normal(size=(8000, 8)).astype(dtype), rows

    def added(x, rows):
        out = np.zeros((4000, 8), x.dtype)
        np.add.at(out, rows, x)
        return out

    kernels = {
        "forwards": added,
        "backwards": lambda x, rows: added(x[::-1], rows[::-1]),
        "no_last": lambda x, rows: added(x[:-1], rows[:-1]),
    }
    assert wrong_ones(inputs, added, **kernels) == ["no_last"]


def test_a_quiet_row_is_checked_like_any_other():
    def inputs(rng):
        return (rng.normal(size=(8, 256)) * [[0.002], *[[1]] * 7]).astype(zoo.DTYPES[3])

    def normed(x, first=1.0):
        rows = x.astype(float) / np.linalg.norm(x.astype(float), axis=-1, keepdims=True)
        return rows * [[first], *[[1]] * 7]

    assert wrong_ones(inputs, normed, right=normed, off=lambda x: normed(x, 1.1)) == ["off"]


def test_a_softmax_may_go_through_its_logarithm():
    def by_logarithm(x):
        top = x.max(-1, keepdims=True)
        return np.exp(x - (top + np.log(np.exp(x - top).sum(-1, keepdims=True))))

    reference = zoo.reference(zoo.OPERATORS["softmax"])
    assert wrong_ones(normal(np.float32, 32, 100), reference, right=by_logarithm) == []


def test_a_parameter_may_be_held_in_float32():
    def moment(g, beta):
        return (1 - beta) * g * g

    judge = judge_of(normal(np.float32, 999), moment, PARAMETERS={"beta": 0.999})
    kernels = {
        "double": moment,
        "single": lambda g, beta: moment(g, np.float32(beta)),
        "half": lambda g, beta: moment(g, np.float16(beta)),
    }
    mismatches, _ = judged(judge, kernels, 0, {"beta": 0.999})
    assert [name for name in kernels if mismatches[name]] == ["half"]
