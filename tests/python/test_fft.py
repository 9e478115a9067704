import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import opmark
from opmark import fft

try:
    import scipy.fft
except ImportError:
    scipy = None

needs_scipy = pytest.mark.skipif(scipy is None, reason="SciPy is not installed")
FAMILIES = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]


def draw(family, shape, single=False, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(shape)
    if family in ("rfft", "ihfft"):
        return x.astype(np.float32 if single else np.float64)
    return (x + 1j * rng.standard_normal(shape)).astype(np.complex64 if single else np.complex128)


def error(actual, expected):
    assert actual.shape == expected.shape
    return float(np.linalg.norm((actual - expected).ravel()) / np.linalg.norm(expected.ravel()))


@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
@pytest.mark.parametrize("family", FAMILIES)
def test_one_axis_matches_numpy(family, norm):
    x = draw(family, (5, 12, 7))
    for n, axis in [(None, -1), (None, 1), (9, 0), (8, 1), (31, -1), (1, 1)]:
        expected = getattr(np.fft, family)(x, n, axis, norm)
        assert error(getattr(fft, family)(x, n, axis, norm), expected) < 2e-15


@pytest.mark.parametrize("family", FAMILIES[:4])
def test_many_axes_match_numpy(family):
    x = draw(family, (10, 18, 7))[::-1, ::2].transpose(2, 0, 1)
    for s, axes in [(None, None), (None, (2, 0)), ((4, 13), (1, 0)), ((9, 5, 6), (0, 1, -1))]:
        expected = getattr(np.fft, family + "n")(x, s, axes)
        assert error(getattr(fft, family + "n")(x, s, axes), expected) < 2e-15
    assert error(getattr(fft, family + "2")(x), getattr(np.fft, family + "2")(x)) < 2e-15


def test_lengths_without_axes_mean_the_last_axes():
    x = draw("fft", (3, 4, 5))
    assert error(fft.fftn(x, (-1, 8)), np.fft.fftn(x, (4, 8), (1, 2))) < 2e-15
    assert error(fft.fftn(x, 6, 0), np.fft.fft(x, 6, 0)) < 2e-15
    assert np.array_equal(fft.fftn(x, axes=()), x)


@pytest.mark.parametrize(
    ("dtype", "real"),
    [
        ("?", "f8"),
        ("i2", "f8"),
        ("u8", "f8"),
        ("f2", "f4"),
        ("f4", "f4"),
        (">f4", "f4"),
        ("f8", "f8"),
    ],
)
def test_precision_is_kept(dtype, real):
    x = np.array([1, 0, 1, 1, 0, 0], dtype)
    expected = np.fft.fft(x.astype(float))
    assert fft.fft(x).dtype == fft.rfft(x).dtype == np.result_type(real, np.complex64)
    assert fft.irfft(x).dtype == real
    assert error(fft.fft(x), expected) < 1e-6


def test_other_kinds_of_input():
    class Foreign:
        def __dlpack__(self, **options):
            return np.arange(4.0).__dlpack__(**options)

        def __dlpack_device__(self):
            return (1, 0)

    misaligned = np.frombuffer(b"\0" + np.arange(4.0).tobytes(), offset=1)
    for x in [[0, 1, 2, 3], memoryview(np.arange(4.0)), Foreign(), misaligned]:
        assert fft.fft(x).tolist() == [6, -2 + 2j, -2, -2 - 2j]


def test_out():
    x = draw("fft", (6, 10))
    expected = np.fft.fft2(x)
    out = np.empty((10, 6), complex).T
    assert fft.fft2(x, out=out) is out
    assert fft.fft2(x, out=x) is x
    assert max(error(out, expected), error(x, expected)) < 2e-15
    with pytest.raises(ValueError, match="overlaps"):
        fft.fft(x, out=x[::-1])
    with pytest.raises(TypeError, match="complex128"):
        fft.fft(x, out=np.empty((6, 10), np.complex64))
    with pytest.raises(ValueError, match="must have 18"):
        fft.irfft(x, out=np.empty((6, 19)))


def test_the_given_length_of_an_inverse_real_transform_counts():
    x = [2, -1, 4, 0, 5]
    assert np.allclose(fft.irfft(fft.rfft(x), n=5), x, rtol=0, atol=1e-14)
    assert fft.irfft(fft.rfft(x)).shape == (4,)
    with pytest.raises(ValueError, match="invalid number of data points"):
        fft.irfft([1 + 0j])


def test_the_input_is_not_scratch():
    ones = np.ones((4, 3), complex)
    assert fft.irfftn(ones, s=(4, 4), overwrite_x=True).ravel().tolist() == [1] + [0] * 15
    assert ones.tobytes() == np.ones((4, 3), complex).tobytes()


def test_an_empty_batch_is_not_an_empty_transform():
    assert fft.rfft(np.empty((0, 3, 10))).shape == (0, 3, 6)
    with pytest.raises(ValueError, match="invalid number of data points"):
        fft.fft(np.empty((3, 0)))


@pytest.mark.parametrize(
    ("call", "exception", "words"),
    [
        (lambda x: fft.fftn(x, axes=(1, -1)), ValueError, "unique"),
        (lambda x: fft.rfftn(x, axes=(0, 0, 1)), ValueError, "unique"),
        (lambda x: fft.fft(x, axis=2), ValueError, "axis 2"),
        (lambda x: fft.fft(x[0, 0]), ValueError, "rank 0"),
        (lambda x: fft.fft(x, n=-1), ValueError, "invalid number"),
        (lambda x: fft.fft(x, n=2.5), TypeError, "integer"),
        (lambda x: fft.fft(x, n=2**70), ValueError, "dimension"),
        (lambda x: fft.fft(x, n=2**50), MemoryError, "allocate"),
        (lambda x: fft.fftn(x, s=(2, 3, 4)), ValueError, "more axes"),
        (lambda x: fft.fftn(x, s=(2, 3), axes=0), ValueError, "same length"),
        (lambda x: fft.fftn(x, axes=[0.5]), ValueError, "integers"),
        (lambda x: fft.rfftn(x, axes=()), ValueError, "at least 1 axis"),
        (lambda x: fft.rfft(x + 1j), TypeError, "real"),
        (lambda x: fft.fft(x.astype(np.longdouble)), TypeError, "unsupported"),
        (lambda x: fft.fft(x, norm="unit"), ValueError, "norm"),
        (lambda x: fft.fft(x, workers=0), ValueError, "workers"),
        (lambda x: fft.fft(x, workers=-(10**6)), ValueError, "workers"),
        (lambda x: fft.fft(x, plan=1), NotImplementedError, "plan"),
    ],
)
def test_bad_arguments(call, exception, words):
    with pytest.raises(exception, match=words):
        call(np.ones((2, 3)))


@pytest.fixture
def three_threads():
    before = opmark.get_num_threads()
    opmark.set_num_threads(3)
    yield
    opmark.set_num_threads(before)


@pytest.mark.usefixtures("three_threads")
def test_workers_and_callers_do_not_change_the_bits():
    x = draw("fft", (200, 301), single=True)
    fft.clear_cache()
    with ThreadPoolExecutor(3) as pool:
        results = set(pool.map(lambda k: fft.irfft2(x, workers=k).tobytes(), [None, 1, 2, 9, -1]))
    assert results == {fft.irfft2(x, workers=2).tobytes()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("three_threads")
def test_after_fork():
    x = draw("fft", (200, 300))
    expected = fft.fft2(x)
    child = os.fork()
    if child == 0:
        signal.alarm(30)
        os._exit(int(not np.array_equal(fft.fft2(x), expected)))
    assert os.waitpid(child, 0)[1] == 0


def test_functions_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(fft.irfft2)) is fft.irfft2


@needs_scipy
@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("family", ["fft", "rfft", "irfft"])
def test_the_error_is_near_scipys(family, single):
    for n in [64, 89, 127, 135, 178, 499, 998, 1009, 1024, 2046, 2590, 4318, 10007, 14580, 29158]:
        for lines in [1, 8][n < 400 :]:
            x = draw(family, (lines, n // 2 + 1 if family == "irfft" else n), single, seed=n)
            theirs = getattr(scipy.fft, family)
            exact = theirs(x.astype(np.result_type(x, np.longdouble)), n)
            ratio = error(getattr(fft, family)(x, n), exact) / error(theirs(x, n), exact)
            assert ratio <= 1.5, (lines, n)


@needs_scipy
def test_as_a_scipy_backend():
    x = draw("ihfft", (6, 10), single=True)
    names = [family + suffix for family in FAMILIES for suffix in ("", "2", "n")]
    expected = {name: getattr(scipy.fft, name)(x, norm="ortho") for name in names}
    with scipy.fft.set_backend(fft, only=True):
        for name in names:
            actual = getattr(scipy.fft, name)(x, norm="ortho")
            assert actual.dtype == expected[name].dtype
            assert error(actual, expected[name]) < 1e-6
        with pytest.raises(NotImplementedError):
            scipy.fft.dct(x)
    with scipy.fft.set_backend(fft):
        assert scipy.fft.fft(x.astype(np.longdouble)).dtype == np.clongdouble


def test_repeated_calls_reuse_their_scratch():
    def resident_mib():
        with open("/proc/self/statm") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    x = np.ones(2**23, np.complex64)
    out = np.empty_like(x)
    opmark.fft.clear_cache()
    opmark.fft.fft(x, out=out, workers=1)
    after_one = resident_mib()
    for _ in range(3):
        opmark.fft.fft(x, out=out, workers=1)
    assert resident_mib() < after_one + 32


@needs_scipy
def test_as_the_global_backend():
    script = """
import numpy as np, scipy.fft as F, opmark
x = np.arange(8.0)
calls = [F.dct, F.idstn, lambda x: F.fht(x, 0.1, 0.5), lambda x: F.fft(x.astype(np.longdouble))]
expected = [call(x) for call in calls]
F.set_global_backend(opmark.fft)
assert all(np.allclose(call(x), each) for call, each in zip(calls, expected))
opmark.fft.transform = lambda *arguments: "opmark"
assert F.fft(x) == "opmark"
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(opmark.__path__[0]).parent, check=True)


@needs_scipy
def test_the_backend_obeys_set_workers(monkeypatch):
    monkeypatch.setattr(fft, "transform", lambda *arguments: arguments[6])  # the thread limit
    x = np.ones((2, 2))
    with scipy.fft.set_backend(fft, only=True):
        for workers in (1, 3):
            with scipy.fft.set_workers(workers):
                assert scipy.fft.fft(x) == scipy.fft.irfft2(x=x, workers=None) == workers
                assert scipy.fft.rfft(x, workers=2) == 2
                assert scipy.fft.fftn(x, None, None, None, None, 5) == 5
        assert scipy.fft.fft(x) == 1


def test_a_mask_is_not_ignored():
    with pytest.raises(TypeError, match="masked"):
        fft.fft(np.ma.array([1.0, 2.0], mask=[True, False]))


def test_a_lazy_negation_is_not_ignored():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="resolve_neg"):
        fft.fft(torch.full((3,), 1j).conj().imag)
