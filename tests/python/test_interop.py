"""What every function takes: the buffer protocol, DLPack, and NumPy's odd layouts."""

import array
import contextlib
import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opmark


class Exporter:
    """Shows an array through DLPack alone."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


class LegacyExporter(Exporter):
    def __dlpack__(self):
        return self.values.__dlpack__()


@pytest.mark.parametrize("wrap", [Exporter, LegacyExporter, memoryview])
def test_inputs_and_outputs_are_shared_not_copied(wrap):
    x, out = np.arange(24.0).reshape(4, 6)[::-1, ::2], np.zeros((3, 8))
    target = wrap(out[:, ::2])
    assert opmark.transpose(wrap(x), out=target) is target
    assert_array_equal(out[:, ::2], x.T)
    assert not out[:, 1::2].any()


@pytest.mark.parametrize(
    "x",
    [
        [1, 2, 3],
        b"\1\2\3",
        array.array("h", [1, 2, 3]),
        np.array([1, 2, 3], ">i4"),
        np.frombuffer(b"\0" + np.int32([1, 2, 3]).tobytes(), np.int32, offset=1),
        np.array([(1, 0), (2, 0), (3, 0)], "i4,i1")["f0"],
    ],
    ids=["list", "bytes", "array", "swapped", "misaligned", "field"],
)
def test_other_kinds_of_input(x):
    assert opmark.cumsum(x).tolist() == [1, 3, 6]


@pytest.mark.parametrize("wrap", [np.asarray, Exporter, memoryview])
def test_a_read_only_output_is_refused(wrap):
    frozen = np.zeros(3)
    frozen.flags.writeable = False
    assert_array_equal(opmark.cumsum(wrap(frozen)), 0)
    with pytest.raises(ValueError, match="read-only"):
        opmark.cumsum(np.ones(3), out=wrap(frozen))


@pytest.mark.parametrize("axis", [0, 5], ids=["succeeds", "fails"])
def test_a_capsule_is_released(axis):
    x = np.ones(3)
    alive = weakref.ref(x)
    with contextlib.suppress(ValueError):
        opmark.cumsum(Exporter(x), axis)
    del x
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("x", ["text", [object()], np.ones(2, np.longdouble), None])
def test_unsupported_types_are_named(x):
    with pytest.raises(TypeError, match="unsupported"):
        opmark.cumsum(x)


def test_a_mask_is_not_ignored():
    with pytest.raises(TypeError, match="masked"):
        opmark.cumsum(np.ma.array([1, 2], mask=[True, False]))


def test_an_output_beyond_memory_is_a_memory_error():
    with pytest.raises(MemoryError):
        opmark.transpose(np.broadcast_to(np.float32(0), (2**25, 2**25)))


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    x, out = torch.ones(2, 3, dtype=torch.bfloat16), torch.empty(2, 3, dtype=torch.bfloat16)
    assert opmark.cumsum(x, 1, out=out).tolist() == [[1, 2, 3]] * 2
    with pytest.raises(ValueError, match="DLPack"):
        opmark.cumsum(torch.ones(3, requires_grad=True))
    with pytest.raises(ValueError, match="resolve_neg"):
        opmark.cumsum(torch.ones(3, dtype=torch.complex64).conj().imag)


def test_the_package_needs_no_second_import():
    script = "import opmark; opmark.random.Generator(1).normal(size=2)"
    subprocess.run([sys.executable, "-c", script], cwd=Path(opmark.__path__[0]).parent, check=True)


def test_the_thread_count_is_checked():
    before = opmark.get_num_threads()
    with pytest.raises(ValueError, match="thread count"):
        opmark.set_num_threads(0)
    assert opmark.get_num_threads() == before


@pytest.fixture
def two_threads():
    before = opmark.get_num_threads()
    opmark.set_num_threads(2)
    yield
    opmark.set_num_threads(before)


def each_family(x):
    """Calls that are large enough for the pool."""
    images = x.reshape(1, 2, 256, 512)
    return [
        opmark.transpose(x),
        opmark.cumsum(x, 1),
        opmark.quantize(x, 0.1, 3, "qint8").values,
        opmark.random.Generator(1).normal(x, 1.0),
        opmark.bilinear_sample(images, images.transpose(0, 2, 3, 1)),
        opmark.fft.rfftn(x),
    ]


@pytest.mark.usefixtures("two_threads")
def test_calls_beside_the_threads_of_torch():
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(0).random((512, 512), np.float32)
    expected, shared, done = each_family(x), torch.from_numpy(x), threading.Event()

    def keep_torch_busy():
        while not done.is_set():
            assert torch.equal(shared * 2, shared + shared)

    with ThreadPoolExecutor(1) as other:
        busy = other.submit(keep_torch_busy)
        try:
            for _ in range(3):
                assert torch.equal(shared * 2, shared + shared)  # its pool is still spinning
                assert all(map(np.array_equal, each_family(x), expected))
        finally:
            done.set()
        busy.result()


@pytest.mark.usefixtures("two_threads")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_in_the_forked_workers_of_a_data_loader():
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(0).random((512, 512), np.float32)
    expected = each_family(x)
    loader = torch.utils.data.DataLoader(
        [x, x],
        num_workers=1,
        multiprocessing_context="fork",
        timeout=60,
        collate_fn=lambda batch: all(map(np.array_equal, each_family(batch[0]), expected)),
    )
    assert list(loader) == [True, True]
