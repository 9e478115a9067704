import array

import numpy as np
import pytest

from opmark import cumsum, get_num_threads, set_num_threads

INTEGERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64", "complex64", "complex128"]


def reference(x, axis, exclusive, reverse, dtype):
    x = np.flip(x, axis) if reverse else x
    sums = np.cumsum(x, axis, dtype=dtype)
    if exclusive:
        sums = np.roll(sums, 1, axis)
        np.moveaxis(sums, axis, 0)[0] = 0
    return np.flip(sums, axis) if reverse else sums


def ulps(got, exact):
    return np.max(np.abs(got - exact) / np.spacing(np.abs(exact).astype(got.dtype)))


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_agrees_with_numpy(dtype, exclusive, reverse):
    base = np.random.default_rng(0).integers(0, 9, (5, 37, 18)).astype(dtype)
    if base.dtype.kind == "c":
        base += 1j * base[::-1]
    for x in base, base.T, base[::-1, ::2, 1:], np.broadcast_to(base[:, :1], base.shape):
        for axis in 0, 1, -1:
            expected = reference(x, axis, exclusive, reverse, None)
            got = cumsum(x, axis, exclusive, reverse)
            np.testing.assert_array_equal(got, expected, strict=True)


def test_dtype_comes_from_the_argument_or_from_out():
    x = np.array([100, 100, 100], np.int8)
    assert cumsum(x, dtype=np.int8).tolist() == [100, -56, 44]
    assert cumsum(x, dtype="float32").dtype == np.float32
    out = np.empty(3, np.uint8)
    assert cumsum(x, out=out) is out
    assert out.tolist() == [100, 200, 44]
    with pytest.raises(TypeError, match="out holds uint8"):
        cumsum(x, dtype=np.int64, out=out)


def test_in_place():
    x = np.arange(6.0).reshape(2, 3)
    assert cumsum(x, axis=1, exclusive=True, reverse=True, out=x) is x
    assert x.tolist() == [[3, 2, 0], [9, 5, 0]]


def test_lists_scalars_and_buffers():
    assert cumsum([1, 2, 3]).tolist() == [1, 3, 6]
    assert cumsum(2.5).tolist() == 2.5
    values = array.array("f", [1, 2, 3])
    cumsum(values, out=values)
    assert values.tolist() == [1, 3, 6]


def test_torch_tensors_and_bfloat16():
    torch = pytest.importorskip("torch")
    x = torch.ones(1024, dtype=torch.bfloat16)
    assert cumsum(x, out=x) is x
    assert torch.equal(x, torch.arange(1, 1025).to(torch.bfloat16))


def test_bad_arguments():
    x = np.zeros(4, np.float32)
    with pytest.raises(ValueError, match="axis 1"):
        cumsum(x, 1)
    with pytest.raises(TypeError, match="axis"):
        cumsum(x, None)
    with pytest.raises(TypeError, match="float32 into int64"):
        cumsum(x, dtype=np.int64)
    with pytest.raises(ValueError, match="shape"):
        cumsum(x, out=np.zeros(5, np.float32))
    with pytest.raises(ValueError, match="out overlaps the input in memory"):
        cumsum(x, out=x[::-1])


@pytest.mark.parametrize("mean", [0.5, 0.0])
@pytest.mark.parametrize("shape", [(2**21,), (8192, 64)])
def test_float32_is_correctly_rounded_or_nearly(shape, mean):
    x = np.random.default_rng(1).random(shape, np.float32) + np.float32(mean - 0.5)
    assert ulps(cumsum(x), np.cumsum(x, 0, dtype=np.float64)) <= 0.501


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("shape", "axis"), [((300_000,), 0), ((7, 999), 1), ((70_000, 3), 0)])
def test_a_float64_cdf_never_falls_and_is_flat_over_zeros(shape, axis, reverse):
    rng = np.random.default_rng(2)
    x = rng.random(shape) * rng.integers(0, 2, shape)
    sums = cumsum(x, axis, reverse=reverse)
    np.testing.assert_array_equal(sums, reference(x, axis, False, reverse, None))
    if reverse:
        x, sums = np.flip(x, axis), np.flip(sums, axis)
    steps = np.diff(sums, axis=axis, prepend=0)
    assert steps.min() == 0
    assert not steps[x == 0].any()


@pytest.fixture(params=[1, 2, 5])
def threads(request):
    before = get_num_threads()
    set_num_threads(request.param)
    yield
    set_num_threads(before)


def in_order(x, axis, exclusive=False, reverse=False):
    return reference(x, axis, exclusive, reverse, np.result_type(x, np.float64)).astype(x.dtype)


def test_ones_count_up_after_a_large_pair_cancels():
    x = np.float32([1e20, -1e20] + [1] * 30)
    assert cumsum(x).tolist() == [x[0], *range(31)]


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("large", [1e10, 1e17, 1e20, 3e38])
@pytest.mark.parametrize(("dtype", "lanes"), [("f4", 1), ("c8", 1), ("f4", 3), ("f4", 32)])
def test_a_large_pair_cancels_wherever_it_lies(dtype, lanes, large):
    length = 160_000 // lanes
    segment = 32768 // lanes
    for first, gap in (0, 1), (7, 1), (1023, 1), (segment - 1, 1), (5, 1500), (9, 3 * segment):
        x = np.ones((length, lanes), dtype)
        x[first], x[first + gap] = large, -large
        np.testing.assert_array_equal(cumsum(x), in_order(x, 0))
        x = x[::-1].copy()
        np.testing.assert_array_equal(cumsum(x, 0, True, True), in_order(x, 0, True, True))


def test_the_cdf_of_a_sharp_softmax_never_falls():
    rng = np.random.default_rng(3)
    x = 20 * rng.standard_normal((1_000_000, 32), np.float32)
    np.exp(x - x.max(1, keepdims=True), out=x)
    x /= x.sum(1, keepdims=True)
    sums = cumsum(x, 1)
    assert (sums[:, 1:] >= sums[:, :-1]).all()


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("lanes", [1, 2, 3, 32])
def test_a_long_float32_sum_stays_put_over_zeros(lanes):
    # The first two terms sum to a tie, which float64 loses or passes as the tiny ones are grouped.
    x = np.zeros((300_000 // lanes, lanes), np.float32)
    x[0], x[1] = 1, 2**-24
    x[100:103] = 2**-54
    x[2000::500] = 2**-54
    sums = cumsum(x)
    assert (sums == 1).all()


def test_float32_into_float64_is_added_in_order():
    x = np.float32([1e20, -1e20] + [1] * 30)
    assert cumsum(x, dtype=np.float64)[1:].tolist() == list(range(31))


@pytest.mark.parametrize("dtype", ["int64", "uint8", "int32", "float32"])
def test_any_nonzero_bool_byte_counts_as_one(dtype):
    x = np.uint8([2, 255, 1, 0]).view(bool)
    assert cumsum(x, dtype=dtype).tolist() == [1, 2, 3, 3]
    assert cumsum(x[None], dtype=dtype).tolist() == [[1, 1, 1, 0]]


@pytest.mark.parametrize("length", [3, 8, 9, 64])
def test_zeros_keep_one_sign_at_any_address(length):
    x = np.full((100, length), -0.0, np.float32)
    memory = np.empty(x.size + 16, np.float32)
    results = {
        cumsum(x, 1, out=memory[k : k + x.size].reshape(x.shape)).tobytes() for k in range(16)
    }
    assert len(results) == 1


def test_float16_accumulates_wide_and_rounds_once():
    assert cumsum(np.ones(4096, np.float16))[-1] == 4096
    # Through float32, the last sum would first lose its smallest term, then tie and round down.
    assert cumsum(np.array([2048, 1, 2**-24], np.float16)).tolist() == [2048, 2048, 2050]


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_empty(axis):
    assert cumsum(np.empty((3, 0, 4)), axis).shape == (3, 0, 4)


@pytest.mark.parametrize(
    ("dtype", "values", "sums"),
    [
        ("int8", [100, 100, 100], [100, 200, 300]),
        ("bool", [True, True, True], [1, 2, 3]),
        ("int32", [2**31 - 1, 1], [2**31 - 1, 2**31]),
        ("int64", [2**53, 1, 1], [2**53, 2**53 + 1, 2**53 + 2]),
        ("float64", [1, np.inf, 2, -np.inf, 3], [1, np.inf, np.inf, np.nan, np.nan]),
        ("float64", [1e308, 1e308, 1], [1e308, np.inf, np.inf]),
        ("float64", [1e308, 1e308, -1e308], [1e308, np.inf, np.inf]),
        ("float64", [-1e308, 1e308, 1e308], [-1e308, 0, 1e308]),
    ],
)
def test_sums_near_the_limits(dtype, values, sums):
    np.testing.assert_array_equal(cumsum(np.array(values, dtype)), sums)


@pytest.mark.big
def test_a_line_of_more_than_2_to_the_32():
    x = np.zeros(2**32 + 1, np.uint8)
    x[1] = x[-1] = 1
    cumsum(x, out=x)
    assert (x[0], x[1:-1].min(), x[1:-1].max(), x[-1]) == (0, 1, 1, 2)


@pytest.mark.big
def test_short_rows_of_more_than_2_to_the_32_in_all():
    x = np.ones((2**30 + 1, 4), np.uint8)
    x[-1] = 2
    cumsum(x, axis=1, out=x)
    rows, expected = x[:-1].view(np.uint32), np.uint8([1, 2, 3, 4]).view(np.uint32)[0]
    assert rows.min() == rows.max() == expected
    assert x[-1].tolist() == [2, 4, 6, 8]
