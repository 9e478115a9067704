import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from scipy import stats

import opmark
from opmark.random import Generator, categorical_backward

N = 10**6
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
SIGNIFICANCE = 1e-5


def nbinom_of(mu, alpha):
    return stats.nbinom(1 / alpha, 1 / (1 + alpha * mu))


CONTINUOUS = [
    ("uniform", (-2.5, 3.7), stats.uniform(-2.5, 6.2)),
    ("normal", (2.5, 3.7), stats.norm(2.5, 3.7)),
    ("exponential", (8.5,), stats.expon(0, 8.5)),
    *[("gamma", (a, 0.7), stats.gamma(a, 0, 0.7)) for a in (0.2, 0.5, 1, 1.01, 2.5, 40, 1e6)],
]
DISCRETE = [
    *[("poisson", (lam,), stats.poisson(lam)) for lam in (0.01, 1, 8.5, 63.9, 64, 3000, 1e9)],
    *[
        ("negative_binomial", (k, p), stats.nbinom(k, p))
        for k, p in [(20, 0.4), (49, 0.77), (0.3, 0.5), (1, 0.01), (10, 0.05), (1e4, 0.5)]
    ],
    *[
        ("generalized_negative_binomial", pair, nbinom_of(*pair))
        for pair in [(1, 1), (2.5, 2.5), (50, 4), (500, 0.01)]
    ],
    ("generalized_negative_binomial", (2, 0), stats.poisson(2)),
    ("generalized_negative_binomial", (200, 1e-300), stats.poisson(200)),
    ("randint", (-3, 4), stats.randint(-3, 4)),
    ("randint", (0, 10**8), stats.randint(0, 10**8)),
    ("randint", (0, 10**15), stats.randint(0, 10**15)),
]
EVERY_SAMPLER = [
    ("bits", ()),
    ("categorical", ([1, 0, 2, 3],)),
    *[case[:2] for case in CONTINUOUS + DISCRETE],
]


def assert_fits(draws, distribution):
    """A chi-squared test, on bins that narrow towards both tails."""
    tail = np.geomspace(50 / draws.size, 0.005, 8)
    edges = np.unique(distribution.ppf([*tail, *np.linspace(0.01, 0.99, 99), *(1 - tail)]))
    below = np.searchsorted(np.sort(draws.astype(np.float64), axis=None), edges, side="right")
    observed = np.diff(below, prepend=0, append=draws.size)
    expected = np.diff(distribution.cdf(edges), prepend=0, append=1) * draws.size
    assert not observed[expected == 0].any()
    assert stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue > SIGNIFICANCE


def test_the_fit_notices_a_variance_that_is_two_percent_off():
    with pytest.raises(AssertionError):
        assert_fits(Generator(1).normal(0, 1.02**0.5, N), stats.norm())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "params", "distribution"), CONTINUOUS)
def test_continuous_distributions(name, params, distribution, dtype):
    assert_fits(getattr(Generator(1), name)(*params, N, dtype), distribution)


@pytest.mark.parametrize(("name", "params", "distribution"), DISCRETE)
def test_discrete_distributions(name, params, distribution):
    assert_fits(getattr(Generator(2), name)(*params, N, np.int64), distribution)


@pytest.mark.parametrize("dtype", FLOATS[:2])
@pytest.mark.parametrize(
    ("name", "params"), [("normal", (1, 2)), ("gamma", (0.5, 3)), ("poisson", (5000,))]
)
def test_narrow_floats_are_rounded_float32(name, params, dtype):
    wide = getattr(Generator(3), name)(*params, 10000)
    assert np.array_equal(getattr(Generator(3), name)(*params, 10000, dtype), wide.astype(dtype))


def usual_dtype(name):
    """Named, since the default would refuse the largest counts."""
    return np.int64 if name == "poisson" else None


@pytest.mark.parametrize(("name", "params"), EVERY_SAMPLER)
def test_neighbours_calls_and_streams_are_uncorrelated(name, params):
    generators = [Generator(4), Generator(4, position=1), Generator(4, stream=1), Generator(5)]
    x, *others = (
        getattr(g, name)(*params, 50000, usual_dtype(name)).astype(np.float64) for g in generators
    )
    x = (x - x.mean()) / x.std()
    for y in [np.roll(x, 1), np.roll(x, 16), np.roll(x, 1024), *others]:
        assert abs(np.corrcoef(x, y)[0, 1]) < 5 / x.size**0.5
        assert abs(np.corrcoef(abs(x), abs(y - y.mean()))[0, 1]) < 5 / x.size**0.5


@pytest.mark.parametrize(("name", "params"), EVERY_SAMPLER)
def test_draws_depend_on_neither_threads_nor_size(name, params):
    before = opmark.get_num_threads()
    try:
        results = set()
        for threads in (1, 2, 7):
            opmark.set_num_threads(threads)
            draws = getattr(Generator(6), name)(*params, 150001, usual_dtype(name))
            results.add(draws.tobytes())
    finally:
        opmark.set_num_threads(before)
    assert len(results) == 1
    assert np.array_equal(
        getattr(Generator(6), name)(*params, (3, 7), draws.dtype).ravel(), draws[:21]
    )


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(1, 1 + 2**-40, np.float64), (1, 1 + 2**-22, np.float32), (-3e38, 3e38, np.float32)]
    + [(*bounds, dtype) for dtype in FLOATS for bounds in [(0, 1), (-1, 0), (0.1, 0.3)]],
)
def test_uniform_is_half_open(low, high, dtype):
    draws = Generator(7).uniform(low, high, N, dtype).astype(np.float64)
    assert low <= draws.min() < draws.max() < high


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "params"),
    [
        *[
            ("uniform", pair)
            for pair in [(0, 5), (2.5, 3.75), (0.7, 3.7), (-1e-3, 1e-4), (0, 1e-30)]
        ],
        ("normal", (np.float32(2.5), np.float32(3.7))),
        ("poisson", (np.float32(4321.5),)),
    ],
)
def test_dense_parameters_give_the_draws_of_scalars(name, params, dtype):
    arrays = [np.full(20011, value) for value in params]
    dense = getattr(Generator(7), name)(*arrays, dtype=dtype)
    assert dense.tobytes() == getattr(Generator(7), name)(*params, 20011, dtype).tobytes()


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (1024, 1028, np.float16),
        (-1028, -1024, np.float16),
        (-(2**-23), 2**-23, np.float16),
        (128, 132, ml_dtypes.bfloat16),
        (-132, -128, ml_dtypes.bfloat16),
    ],
)
def test_uniform_16_bit_values_are_equally_likely(low, high, dtype, dense):
    draws = Generator(7).uniform(np.full(N, low) if dense else low, high, N, dtype)
    values, counts = np.unique(draws.astype(np.float64), return_counts=True)
    assert np.array_equal(values, np.linspace(low, high, 4, endpoint=False))
    assert counts / N == pytest.approx(0.25, abs=0.003)


def test_uniform_float32_rounds_to_nearest_as_documented():
    draws = Generator(7).uniform(1, 1 + 2**-22, N, np.float32)
    assert (draws == 1).mean() == pytest.approx(0.25, abs=0.003)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_with_equal_bounds_gives_the_nearest_value(dtype):
    for bound in (0.1, 0.3, -0.1, -0.3):
        assert (Generator(7).uniform(bound, bound, 1000, dtype) == dtype(bound)).all()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("normal", lambda top: (-top / 2, top / 18)),
        ("exponential", lambda top: (top / 40,)),
        ("gamma", lambda top: (0.25, top / 44.75)),
        ("gamma", lambda top: (10000, top / 10940)),
    ],
)
def test_parameters_are_refused_where_draws_could_overflow(name, params, dtype):
    top, draw = float(ml_dtypes.finfo(dtype).max), getattr(Generator(7), name)
    *others, scale = params(top)
    assert np.isfinite(draw(*others, scale * 0.999, N, dtype).astype(np.float64)).all()
    with pytest.raises(ValueError, match=r"scale is .*; draws could be too large"):
        draw(*others, scale * 1.001, 1, dtype)


SMALL_STACK = """
import sys
import threading
import numpy as np
import opmark
from opmark.random import Generator, categorical_backward

def draw():
    g = Generator(1)
    for dtype in ("f2", "f4", "f8"):
        out = np.empty(1 << 21, dtype)[::2]  # enough to reach the redrawn tails
        for name, first, second in [
            ("uniform", 0, 1), ("normal", 0, 1), ("gamma", 0.5, 1),
            ("negative_binomial", 100, 0.1), ("generalized_negative_binomial", 200, 2),
        ]:
            getattr(g, name)(first, second, out=out)
            getattr(g, name)(np.full(5000, first, "f2"), second, out=out[:5000])
        g.exponential(out=out)
        g.poisson([1, 1000] * 2500, out=out[:5000])
        for size in (1, 5000):
            probs = np.full((3, 64), 1 / 64, dtype)
            draws, logs = g.categorical(probs, size, dtype, log_prob=True)
            categorical_backward(logs, probs, draws)
    g.randint([1, 1 << 62] * 2500)
    g.bits(5000)
    print("drawn")

opmark.set_num_threads(1)
threading.stack_size(int(sys.argv[1]))
thread = threading.Thread(target=draw)
thread.start()
thread.join()
"""


def test_samplers_fit_a_small_stack():
    """96 KiB for the call and 8 for the interpreter, or the least stack that the system gives."""
    size = max(104 * 1024, os.sysconf("SC_THREAD_STACK_MIN"))
    command = [sys.executable, "-c", SMALL_STACK, str(size)]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    assert (result.returncode, result.stdout) == (0, "drawn\n"), result.stderr


def test_exponential_tail_continues_beyond_its_first_word():
    generator, start = Generator(8), 18 * np.log(2)
    chunks = (generator.exponential(size=1 << 22) for _ in range(32))
    tail = np.concatenate([chunk[chunk > start] for chunk in chunks]) - start
    assert stats.binomtest(tail.size, 1 << 27, 2.0**-18).pvalue > SIGNIFICANCE
    assert stats.kstest(tail, "expon").pvalue > SIGNIFICANCE


def test_gamma_of_tiny_shape():
    draws = Generator(9).gamma(0.01, 1, N, np.float64)
    assert np.isfinite(draws).all()
    assert draws.min() >= 0
    assert draws.mean() == pytest.approx(0.01, abs=0.0005)
    assert (draws < 1e-10).mean() == pytest.approx(0.7989, abs=0.002)


def test_degenerate_parameters():
    g = Generator(10)
    assert not g.gamma(0, 1, 1000).any()
    assert not g.gamma([0.0, -0.0] * 500).any()
    assert not g.negative_binomial(1, 1, 1000).any()
    assert not g.negative_binomial(0, 5e-324, 1000).any()
    assert not g.poisson(0, 1000).any()
    assert not g.exponential(0, 1000).any()
    assert (g.normal(3, 0, 1000) == 3).all()
    assert (g.uniform(0.1, 0.1, 1000) == np.float32(0.1)).all()


def test_extreme_parameters_end():
    g = Generator(11)
    shapes = np.array([5e-324, 1e-300, 1e-30, 1e30, 1e300, 1.7e308]).repeat(100)
    assert np.allclose(g.gamma(shapes, dtype=np.float64), shapes, rtol=1e-9, atol=1e-20)
    draws = g.poisson(9e18, 10000, np.int64) - 9 * 10**18
    assert draws.std() == pytest.approx(3e9, rel=0.05)
    assert g.negative_binomial(1e-3, 1e-15, 10000, np.int64).min() == 0


def test_randint_has_no_bias():
    g = Generator(12)
    assert (g.randint(0, 100, N, np.uint8) < 56).mean() == pytest.approx(0.56, abs=0.003)
    assert (g.randint(0, 3 << 30, N) < 1 << 30).mean() == pytest.approx(1 / 3, abs=0.003)
    assert (g.randint(1 << 40, size=N) & 1).mean() == pytest.approx(0.5, abs=0.003)
    assert (g.randint(0, 3 << 62, N, np.uint64) % 3 == 0).mean() == pytest.approx(1 / 3, abs=0.003)
    assert set(g.randint(-128, 128, 10000, np.int8)) == set(range(-128, 128))
    assert g.randint(2**63 - 1, 2**63) == 2**63 - 1


@pytest.mark.parametrize("dtype", FLOATS)
def test_categorical_never_draws_a_class_of_weight_zero(dtype):
    g = Generator(13)
    shares = np.bincount(g.categorical(np.array([0, 1, 0, 3, 0], dtype), N), minlength=5) / N
    assert not shares[::2].any()
    assert shares[1] == pytest.approx(0.25, abs=0.003)
    weights = np.zeros(150000, dtype)
    weights[0] = 1
    assert not g.categorical(weights, 20000).any()


@pytest.mark.parametrize("scale", [1, 5e-324, 1e300])
def test_categorical_with_one_draw_a_row(scale):
    weights = np.arange(1, 101)
    draws = Generator(14).categorical(np.broadcast_to(weights * scale, (20000, 100)))
    assert stats.chisquare(np.bincount(draws), weights / 5050 * 20000).pvalue > SIGNIFICANCE


def test_log_probabilities_and_their_gradient():
    g = Generator(15)
    probs = g.uniform(0.1, 1, (3, 4, 9), np.float64)
    probs /= probs.sum(-1, keepdims=True)
    draws, logs = g.categorical(probs, 50, np.uint8, log_prob=True)
    grad = g.normal(size=draws.shape, dtype=np.float64)

    def log_weights(weights):
        return np.log(np.take_along_axis(weights, draws.astype(np.intp), -1))

    assert np.allclose(logs, log_weights(probs), rtol=1e-15, atol=0)
    step = g.normal(0, 1e-7, probs.shape, np.float64)
    change = (grad * (log_weights(probs + step) - log_weights(probs - step))).sum() / 2
    assert (categorical_backward(grad, probs, draws) * step).sum() == pytest.approx(change, 1e-6)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("classes", [3, 1000, 300000])
def test_log_probabilities_need_rows_that_sum_to_one_within_rounding(classes, dtype):
    g = Generator(15)
    weights = g.uniform(0.1, 1, (2, classes))
    probs = weights / weights.cumsum(-1)[:, -1:]
    draws, logs = g.categorical(probs.astype(dtype), log_prob=True)
    assert np.allclose(np.exp(logs.astype(np.float64)), probs[[0, 1], draws], rtol=0.1)
    probs[1] *= 1.05
    with pytest.raises(ValueError, match=r"probs\[1\] sum to 1.0.*must sum to 1"):
        g.categorical(probs.astype(dtype), log_prob=True)


def test_shapes_and_dtypes():
    g = Generator(16)
    assert (g.normal().shape, g.normal().dtype) == ((), np.float32)
    assert g.normal(np.zeros((3, 1)), [1, 2]).shape == (3, 2)
    assert g.gamma([1, 2], size=(0, 2)).shape == (0, 2)
    assert (g.randint(5).dtype, g.bits().dtype, g.poisson().dtype) == (np.int64, np.uint32, "f4")
    assert g.categorical(np.ones((2, 5)), (3, 4)).shape == (2, 3, 4)
    assert np.array_equal(g.randint([[0], [10]], [[1], [11]], (2, 3)), [[0] * 3, [10] * 3])


def test_out_gives_the_shape_and_dtype():
    out = np.zeros((40, 30), np.float64).T
    assert Generator(17).normal(out=out) is out
    assert np.array_equal(out, Generator(17).normal(size=(30, 40), dtype=np.float64))
    draws, logs = np.zeros((2, 5), np.int8), np.zeros((2, 5), np.float32)
    result = Generator(17).categorical(
        [[0, 1], [0.5, 0.5]], out=draws, log_prob=True, log_prob_out=logs
    )
    assert result[0] is draws
    assert result[1] is logs
    assert np.allclose(logs, [[0], [np.log(0.5)]])


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    out = torch.zeros(100, dtype=torch.bfloat16)
    Generator(18).normal(torch.arange(100), 0, out=out)
    assert out.tolist() == list(range(100))


def ones_but(value, dtype=np.float64):
    array = np.ones((300, 400), dtype)
    array[250, 17] = value
    return array


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda g: g.normal(0, -1), ValueError, "scale is -1; it must not be negative"),
        (lambda g: g.normal(ones_but(np.nan)), ValueError, r"loc\[250, 17\] is nan"),
        (lambda g: g.gamma(ones_but(-2), size=(2, 300, 400)), ValueError, r"shape\[250, 17\]"),
        (lambda g: g.normal(ones_but(np.nan, "f4")), ValueError, r"loc\[250, 17\] is nan"),
        (lambda g: g.gamma(1, ones_but(-2, "f4")), ValueError, r"scale\[250, 17\] is -2"),
        (lambda g: g.poisson(ones_but(99, "f4"), dtype="i1"), ValueError, r"lam\[250, 17\]"),
        (lambda g: g.gamma(1e5, 1, dtype="f2"), ValueError, "shape is 100000 and.*for float16"),
        (lambda g: g.gamma(1e30, 1e30), ValueError, "draws could be too large for float32"),
        (lambda g: g.gamma(ones_but(1e30, "f4"), 1e30), ValueError, r"shape\[250, 17\].*large"),
        (lambda g: g.normal(0, ones_but(6e4), dtype="f2"), ValueError, r"scale\[250, 17\].*large"),
        (lambda g: g.normal(ones_but(-65500, "f4"), dtype="f2"), ValueError, r"loc\[250, 17\]"),
        (lambda g: g.exponential(ones_but(3e4), dtype="f2"), ValueError, r"scale\[250, 17\]"),
        (lambda g: g.categorical([1, 3], 4, log_prob=True), ValueError, "probs sum to 4; for log"),
        (lambda g: g.exponential(np.inf), ValueError, "scale is inf"),
        (lambda g: g.exponential(-1, 0), ValueError, "scale is -1"),
        (lambda g: g.uniform(ones_but(3), [2]), ValueError, r"low\[250, 17\] is 3 and high\[0\]"),
        (lambda g: g.uniform(0, 1e5, dtype="f2"), ValueError, "float16 cannot hold"),
        (lambda g: g.uniform(1.0001, 1.0002, dtype="f2"), ValueError, "holds no float16"),
        (lambda g: g.poisson(ones_but(65000), dtype="f2"), ValueError, r"lam\[250, 17\].*float16"),
        (lambda g: g.poisson(1e19, dtype=np.int64), ValueError, "too large for int64"),
        (lambda g: g.negative_binomial(1, 0), ValueError, "p is 0; it must be above 0"),
        (lambda g: g.negative_binomial(1, ones_but(1.5)), ValueError, r"p\[250, 17\] is 1.5"),
        (lambda g: g.negative_binomial(1, 1e-300), ValueError, "could exceed"),
        (lambda g: g.generalized_negative_binomial(1, -1), ValueError, "alpha is -1"),
        (lambda g: g.randint(3, 3), ValueError, "less than high"),
        (lambda g: g.randint(0, 257, dtype=np.uint8), ValueError, "does not fit uint8"),
        (lambda g: g.randint(-1, 2**63 + 1), ValueError, "does not fit int64"),
        (lambda g: g.randint(0, 2**70), ValueError, "high is"),
        (lambda g: g.randint(0, 2.5), TypeError, "high is float64"),
        (lambda g: g.categorical(ones_but(-1)), ValueError, r"probs\[250, 17\] is -1"),
        (lambda g: g.categorical([[1, 1], [0, 0]]), ValueError, r"probs\[1\] sum to 0"),
        (lambda g: g.categorical([1e308, 1e308]), ValueError, "sum to inf"),
        (lambda g: g.categorical(np.ones(2050), dtype="f2"), ValueError, "2050 classes"),
        (lambda g: g.categorical([]), ValueError, "last axis"),
        (lambda g: g.categorical([1], log_prob_out=np.ones(())), ValueError, "log_prob=True"),
        (lambda g: g.normal([1, 2], [1, 2, 3]), ValueError, "does not broadcast"),
        (lambda g: g.normal([1, 2], size=3), ValueError, "does not broadcast"),
        (lambda g: g.normal(size=-1), ValueError, "negative"),
        (lambda g: g.normal(size=2, out=np.zeros(3)), ValueError, "size"),
        (lambda g: g.normal(dtype="f4", out=np.zeros(3)), TypeError, "dtype is float32"),
        (lambda g: g.normal(dtype=np.int32), TypeError, "float type"),
        (lambda g: g.normal(1j), TypeError, "loc is complex128"),
        (lambda g: g.normal(x := np.zeros(3), out=x), ValueError, "overlaps"),
        (lambda g: categorical_backward([1.0], [1, 1], [2]), ValueError, r"draws\[0\] is 2"),
        (lambda g: categorical_backward([1.0], [1, 1], [0.5]), ValueError, "is 0.5"),
        (lambda g: categorical_backward([1.0], [1, 1], [np.nan]), ValueError, "is nan"),
        (lambda g: categorical_backward([1.0], [1, 1], np.int32([-1])), ValueError, "is -1"),
        (lambda g: Generator(-1), ValueError, "seed"),
        (lambda g: Generator(1, 0.5), TypeError, "stream"),
    ],
)
def test_bad_input_is_named_and_draws_nothing(call, error, words):
    generator = Generator(19)
    with pytest.raises(error, match=words):
        call(generator)
    assert generator.position == 0


def test_a_copy_continues_the_stream():
    generator = Generator(stream=3)
    generator.normal()
    copies = [copy.copy(generator), pickle.loads(pickle.dumps(generator)), eval(repr(generator))]
    expected = generator.bits(8)
    assert all(np.array_equal(other.bits(8), expected) for other in copies)


def test_threads_that_share_a_generator_get_each_position_once():
    shared, serial = Generator(20), Generator(20)
    with ThreadPoolExecutor(4) as pool:
        results = sorted(pool.map(lambda _: shared.bits(50000).tobytes(), range(40)))
    assert results == sorted(serial.bits(50000).tobytes() for _ in range(40))


def send_draws(queue, seed, stream):
    queue.put(Generator(seed, stream).bits(100000)[-4:].tobytes())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("seed", "streams"), [(None, (0, 0)), (21, (0, 1))])
def test_forked_children_differ(seed, streams):
    Generator().bits(100000)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    children = [context.Process(target=send_draws, args=(queue, seed, s)) for s in streams]
    for child in children:
        child.start()
    assert queue.get(timeout=30) != queue.get(timeout=30)
    for child in children:
        child.join()


@pytest.mark.big
def test_more_than_2_to_the_32_elements():
    draws = Generator(22).randint(0, 200, (1 << 32) + N, np.uint8)
    assert np.array_equal(draws[:N], Generator(22).randint(0, 200, N, np.uint8))
    assert (draws[:N] == draws[-N:]).mean() == pytest.approx(1 / 200, abs=0.001)
    assert_fits(draws[-N:], stats.randint(0, 200))
