"""The Python API on CUDA tensors. test_emulated.py and check.sh each run this on their GPU."""

import contextlib
import ctypes
import gc
import sys
import types

import numpy as np
import pytest

import opmark
from opmark import cuda

X = np.random.default_rng(0).normal(size=(3, 2, 6, 8)).astype(np.float32)
PER_THREAD = 2  # cudaStreamPerThread


def points(x):
    return opmark.transpose(x, (0, 2, 3, 1))


def quantized(x):
    return opmark.quantize(x, 0.1, 3, "qint8")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: opmark.transpose(x, (2, 0, 3, 1)),
        lambda x: opmark.cumsum(x, 2, reverse=True, dtype="float64"),
        lambda x: quantized(x).values,
        lambda x: opmark.dequantize(quantized(x)),
        lambda x: opmark.lt(quantized(x), 0.25),
        lambda x: opmark.ge(quantized(x), opmark.quantize(x, 0.3, 0, "qint32")),
        lambda x: opmark.random.Generator(1).normal(x, 2.0),
        lambda x: opmark.random.Generator(1).categorical(opmark.lt(quantized(x), 9.0), 5),
        lambda x: opmark.warp_grid(x),
        lambda x: opmark.affine_grid_backward(points(x)),
        lambda x: opmark.bilinear_sample(x, points(x), "border"),
        lambda x: opmark.bilinear_sample_backward(x, x, points(x))[0],
        lambda x: opmark.fft.fft(x, n=11, axis=1),
        lambda x: opmark.fft.irfft2(opmark.fft.rfft2(x, s=(4, 12)), norm="ortho"),
    ],
)
def test_results_stay_on_the_gpu_and_equal_the_cpus(function):
    expected, result = function(X), function(cuda.asarray(X))
    assert result.__dlpack_device__() == (2, 0)
    assert result.dtype == expected.dtype.name
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-4, atol=1e-4)


def test_a_sampler_draws_where_out_lies():
    out = cuda.empty((5, 700))
    assert opmark.random.Generator(7).uniform(-1, 2, out=out) is out
    assert np.array_equal(out.numpy(), opmark.random.Generator(7).uniform(-1, 2, (5, 700)))


def test_streams_wait_for_each_other():
    with cuda.stream(PER_THREAD):
        first = opmark.cumsum(cuda.asarray(np.ones(9000)))
    second = opmark.cumsum(first)
    del first
    gc.collect()
    assert second.numpy()[-1] == 9000 * 9001 / 2


def emulator():
    with open("/proc/self/maps") as maps:
        paths = [line.split(None, 5)[-1].strip() for line in maps if "libemulator" in line]
    return ctypes.CDLL(paths[0]) if paths else None


def test_an_array_outlives_its_stream():
    cuda.synchronize()
    runtime, stream = emulator(), ctypes.c_void_p()
    if runtime:
        runtime.cudaStreamCreateWithFlags(ctypes.byref(stream), 1)
    else:
        ctypes.CDLL("libcuda.so.1").cuStreamCreate(ctypes.byref(stream), 1)
    with cuda.stream(stream.value):
        sums = opmark.cumsum(cuda.asarray(np.ones(9000)))
    (runtime.cudaStreamDestroy if runtime else ctypes.CDLL("libcuda.so.1").cuStreamDestroy_v2)(
        stream
    )
    assert sums.numpy()[-1] == 9000
    del sums
    gc.collect()
    cuda.synchronize()


class Producer:
    """From before DLPack 1.0."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


def test_a_producer_is_told_the_stream():
    x = Producer(cuda.asarray(X))
    opmark.transpose(x)
    assert x.streams[-1] == 1
    opmark.transpose(x)
    assert x.streams[-2:] == [1, 1]
    with cuda.stream(PER_THREAD):
        result = cuda.asarray(x)
    assert x.streams[-1] == PER_THREAD
    assert np.array_equal(result.numpy(), X)


def test_a_pytorch_tensor_is_exported_with_its_gpu_current(monkeypatch):
    """PyTorch refuses otherwise. A machine with one GPU cannot show that, so this is a stand-in."""
    current = []

    class Tensor(Producer):
        def __dlpack__(self, stream=None):
            if current != [self]:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return super().__dlpack__(stream)

    @contextlib.contextmanager
    def device_of(tensor):
        current.append(tensor)
        yield
        current.pop()

    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor))
    monkeypatch.setitem(sys.modules, "torch.cuda", types.SimpleNamespace(device_of=device_of))
    assert np.array_equal(opmark.transpose(Tensor(cuda.asarray(X))).numpy(), X.T)
    assert current == []


def test_mistakes_are_exceptions():
    with pytest.raises(ValueError, match="out is on the CPU, but the input is on GPU 0"):
        opmark.cumsum(cuda.asarray(X), out=np.empty_like(X))
    with pytest.raises(MemoryError, match="out of memory"):
        cuda.empty(1 << 44)
    with pytest.raises(ValueError, match="there is no GPU 99"):
        cuda.empty(1, device=99)
    opmark.random.Generator(1).exponential(cuda.asarray([1.0, -1.0]))
    with pytest.raises(ValueError, match="element 1"):
        cuda.synchronize()


def test_pytorch_tensors_go_in_and_out():
    if emulator():
        pytest.skip("PyTorch cannot use the emulator")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.ones(1 << 24, device="cuda").mul_(3)
        result = torch.from_dlpack(opmark.cumsum(x))
        assert result.is_cuda
        assert result[-1].item() == 3 << 24
