import ctypes
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opmark._transpose import transpose

DTYPES = ["bool", "int8", "float16", "int32", "float32", "float64", "complex64", "complex128"]


def random_bits(shape, dtype):
    count = np.prod(shape, dtype=int) * np.dtype(dtype).itemsize
    bits = np.random.default_rng(0).integers(2 if dtype == "bool" else 256, size=count, dtype="u1")
    return bits.view(dtype).reshape(shape)


def assert_same_bits(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_permutation_moves_bits_unchanged(dtype):
    x = random_bits((3, 17, 2, 70), dtype)
    for perm in itertools.permutations(range(4)):
        result = transpose(x, perm)
        assert result.flags.c_contiguous
        assert not np.shares_memory(result, x)
        assert_same_bits(result, x.transpose(perm))


@pytest.mark.parametrize("shape", [(), (5,), (0,), (2, 0, 3), (1, 1), (2, 3, 4), (1, 2) * 16])
def test_axes_are_reversed_by_default(shape):
    x = random_bits(shape, "int16")
    assert_same_bits(transpose(x), x.T)


def test_views_are_read_and_written_in_place():
    x = random_bits((40, 50, 60), "int32")[::-1, 3:, ::2]
    buffer = np.zeros((30, 80, 47), "int32")
    out = buffer[::-1, ::2]
    assert transpose(x, perm=(2, 0, 1), out=out) is out
    assert_array_equal(out, x.transpose(2, 0, 1))
    assert not buffer[:, 1::2].any()
    broadcast = np.broadcast_to(x[0, 0], (9, 30))
    assert_array_equal(transpose(broadcast), broadcast.T)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("shape", [(70, 90, 3), (3, 70, 90), (65, 5, 130), (2, 1024, 2100)])
def test_reversed_rows(shape, dtype):
    x = random_bits(shape, dtype)[..., ::-1]
    for perm in [(2, 0, 1), (0, 2, 1), (2, 1, 0)]:
        assert_same_bits(transpose(x, perm), x.transpose(perm))


@pytest.mark.parametrize(
    ("perm", "message"),
    [
        ((0, 0, 1), "axis 0 twice"),
        ((0, 2, -1), "axis 2 twice"),
        ((0, 1, 3), "out of range"),
        ((0, 1, 2**32 + 2), "out of range"),
        ((1, 0), "2 entries"),
        ((), "0 entries"),
    ],
)
def test_bad_permutations_are_refused(perm, message):
    with pytest.raises(ValueError, match=message):
        transpose(np.zeros((2, 3, 4)), perm)


def test_negative_axes_count_from_the_end():
    x = np.arange(24).reshape(2, 3, 4)
    assert_same_bits(transpose(x, (-1, 0, 1)), x.transpose(2, 0, 1))


def test_bad_arguments_are_refused():
    x = np.zeros((2, 3))
    with pytest.raises(TypeError, match="perm"):
        transpose(x, (1.0, 0.0))
    with pytest.raises(ValueError, match=r"must have \(3, 2\)"):
        transpose(x, out=np.zeros((2, 3)))
    with pytest.raises(TypeError, match="float64"):
        transpose(x, out=np.zeros((3, 2), "float32"))


@pytest.mark.parametrize("start", [0, 4])
def test_overlap_is_refused_and_nothing_is_written(start):
    buffer = np.arange(13)
    with pytest.raises(ValueError, match="overlaps"):
        transpose(buffer[:9].reshape(3, 3), out=buffer[start : start + 9].reshape(3, 3))
    assert_array_equal(buffer, np.arange(13))


class WithByteOffset:
    """Exports `array` by DLPack as an earlier data pointer plus a byte_offset."""

    DATA, BYTE_OFFSET = 0, 40  # in DLTensor

    def __init__(self, array, offset):
        self.array, self.offset = array, offset

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint64.from_address(tensor + self.DATA).value -= self.offset
        ctypes.c_uint64.from_address(tensor + self.BYTE_OFFSET).value += self.offset
        return capsule

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_dlpack_byte_offset_is_honoured():
    x = WithByteOffset(np.arange(8, dtype="int64")[2:].reshape(2, 3), 16)
    assert transpose(x).tolist() == [[2, 5], [3, 6], [4, 7]]


def test_torch_tensors_go_in_and_out():
    torch = pytest.importorskip("torch")
    x = torch.arange(6000).to(torch.bfloat16).reshape(10, 20, 30)
    out = torch.empty(30, 10, 20, dtype=torch.bfloat16)
    assert transpose(x, (2, 0, 1), out=out) is out
    assert torch.equal(out, x.permute(2, 0, 1))


def test_threads_may_call_at_once():
    inputs = [random_bits((300 + k, 400), "int32") for k in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for x, result in zip(inputs, pool.map(transpose, inputs), strict=True):
            assert_array_equal(result, x.T)


@pytest.mark.big
def test_more_than_two_to_the_31_elements():
    n = 46341
    cycle = (np.arange(4 * n) % 251).astype("uint8")
    x = np.lib.stride_tricks.as_strided(cycle, (n, n), (1, 3)).copy()  # (i + 3j) mod 251
    y = transpose(x)
    for j in range(n):
        assert np.array_equal(y[j], cycle[3 * j : 3 * j + n]), j
