"""Quantizing, dequantizing and comparing, through the Python API."""

import operator
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opmark import _quant
from opmark._quant import QTensor, dequantize, eq, gt, lt, quantize

COMPARISONS = ["eq", "ne", "lt", "gt", "le", "ge"]
STORAGE = {"quint8": np.uint8, "qint8": np.int8, "qint32": np.int32}


def reference(q):
    return (q.values.astype(np.int64) - q.zero_point).astype(np.float32) * np.float32(q.scale)


def draw(shape, dtype, scale, zero_point):
    codes = np.random.default_rng(shape).integers(0, 40, shape)
    return QTensor(codes.astype(STORAGE[dtype]), scale, zero_point)


@pytest.mark.parametrize("length", [5, 65])
def test_quantize_clamps_before_it_converts(length):
    x = np.resize(np.float32([np.inf, 2**32, 1e30, -np.inf, -1e30]), length)
    expected = np.resize([255, 255, 255, 0, 0], length)
    assert_array_equal(quantize(x, 0.5, 1, "quint8").values, expected)


@pytest.mark.parametrize("dtype", STORAGE)
@pytest.mark.parametrize("length", [1, 67])
def test_nan_becomes_the_zero_point(length, dtype):
    assert (
        quantize(np.full(length, np.nan, np.float32), 1, 7, dtype).values.tolist() == [7] * length
    )


def test_ties_round_to_even():
    q = quantize([0.25, 0.75, 1.25, 1.75, -0.25, -0.75, -1.25], 0.5, 0, "qint8")
    assert q.values.tolist() == [0, 2, 2, 4, 0, -2, -2]


def test_values_are_compared_and_not_codes():
    a = QTensor(np.uint8([10, 10, 10]), 0.5, 0)
    b = QTensor(np.uint8([10, 24, 30]), 0.25, 4)
    assert gt(a, b).tolist() == [True, False, False]
    assert eq(a, b).tolist() == [False, True, False]
    assert lt(a, b).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("code", "zero_point", "value"),
    [(np.int8(-128), 127, -255), (np.int32(2**31 - 1), -1, 2**31), (np.int32(2**24 + 1), 2**24, 1)],
)
def test_dequantize_subtracts_exactly(code, zero_point, value):
    assert dequantize(QTensor(code, 1, zero_point)).item() == value


def test_large_codes_collapse_as_their_values_do():
    a, b = (QTensor(np.int32([code, code]), 1, 0) for code in (2**24, 2**24 + 1))
    assert eq(a, b).all()
    assert eq(b, 2**24).all()


@pytest.mark.parametrize("name", COMPARISONS)
@pytest.mark.parametrize("a_type", STORAGE)
@pytest.mark.parametrize("b_type", STORAGE)
def test_broadcasts_as_numpy_does(name, a_type, b_type):
    for a_shape, b_shape in [((3, 1, 70), (5, 1)), ((), (4,)), ((0, 1), (3,)), ((), ())]:
        a, b = draw(a_shape, a_type, 0.1, 3), draw(b_shape, b_type, 0.3, 1)
        expected = getattr(operator, name)(reference(a), reference(b))
        assert_array_equal(getattr(_quant, name)(a, b), expected, strict=True)


@pytest.mark.parametrize("name", COMPARISONS)
@pytest.mark.parametrize("scalar", [2, 0.3, np.float16(1.5), np.int64(1), np.nan, -np.inf, 1e300])
def test_a_scalar_is_a_value_rounded_to_float32(name, scalar):
    a = QTensor(np.arange(-128, 128, dtype=np.int8).reshape(16, 16).T, 0.1, 3)
    with np.errstate(over="ignore"):
        expected = getattr(operator, name)(reference(a), np.float32(scalar))
    result = getattr(_quant, name)(a, scalar)
    assert_array_equal(result, expected)
    assert result.flags.c_contiguous


def test_out_is_filled_and_returned():
    codes, values, flags = np.empty(6, np.int8)[::-2], np.empty(3, np.float32), np.empty(3, bool)
    q = quantize([1, 2, 3], 0.5, -1, "qint8", out=codes)
    assert q.values is codes
    assert dequantize(q, out=values) is values
    assert gt(q, 1, out=flags) is flags
    assert (codes.tolist(), values.tolist(), flags.tolist()) == ([1, 3, 5], [1, 2, 3], [0, 1, 1])


def test_qtensor_views_its_values():
    memory = bytearray([1, 2])
    q = QTensor(memory, 0.1, 1)
    memory[0] = 5
    for same in (q, pickle.loads(pickle.dumps(q))):
        assert same.values.tolist() == [5, 2]
        assert (same.dtype, same.shape, same.zero_point) == ("quint8", (2,), 1)
        assert same.scale == float(np.float32(0.1))
    assert "zero_point=1" in repr(q)


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf, 1e-60, 1e60])
def test_a_bad_scale_is_named(scale):
    with pytest.raises(ValueError, match="scale is"):
        QTensor(np.uint8([1]), scale, 0)
    with pytest.raises(ValueError, match="scale is"):
        quantize([1.0], scale, 0, "quint8")


@pytest.mark.parametrize(
    ("dtype", "zero_point"), [("quint8", -1), ("quint8", 256), ("qint8", 128), ("qint32", 2**31)]
)
def test_a_bad_zero_point_is_named(dtype, zero_point):
    with pytest.raises(ValueError, match="zero_point is"):
        quantize([1.0], 1, zero_point, dtype)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda q: QTensor(np.int64([1]), 1, 0), TypeError, "int64"),
        (lambda q: QTensor(q.values, 1, 0.5), TypeError, "zero_point"),
        (lambda q: QTensor(q.values, 1, None), TypeError, "zero_point"),
        (lambda q: quantize([1.0], 1, 0, "int4"), ValueError, "dtype"),
        (lambda q: quantize([1j], 1, 0, "qint8"), TypeError, "complex"),
        (lambda q: quantize([1, 2], 1, 0, "qint8", out=q.values), TypeError, "must be int8"),
        (lambda q: dequantize(q.values), TypeError, "QTensor"),
        (lambda q: eq(q.values, q), TypeError, "QTensor"),
        (lambda q: eq(q, q.values[:1]), TypeError, "QTensor or a real"),
        (lambda q: eq(q, None), TypeError, "QTensor or a real"),
        (lambda q: eq(q, "1"), TypeError, "QTensor or a real"),
        (lambda q: eq(q, np.complex64(1)), TypeError, "QTensor or a real"),
        (lambda q: eq(q, draw((3,), "qint8", 1, 0)), ValueError, "broadcast"),
        (lambda q: eq(q, q, out=np.empty(2, np.uint8)), TypeError, "must be bool"),
        (lambda q: eq(q, 1, out=np.empty(3, bool)), ValueError, "shape"),
        (lambda q: eq(q, 1, out=q.values.view(bool)), ValueError, "overlaps"),
    ],
)
def test_bad_input_raises_and_leaks_nothing(call, error, words):
    codes = np.uint8([1, 2])
    q = QTensor(codes, 1, 0)
    references = sys.getrefcount(codes)
    with pytest.raises(error, match=words):
        call(q)
    assert sys.getrefcount(codes) == references


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("dtype", STORAGE)
def test_agrees_with_pytorch(dtype):
    torch = pytest.importorskip("torch")
    x = (torch.rand(70, 70, generator=torch.Generator().manual_seed(0)) - 0.5) * 40
    a = torch.quantize_per_tensor(x, 0.25, 5, getattr(torch, dtype)).t()
    b = torch.quantize_per_tensor(x, 0.3, 2, getattr(torch, dtype))
    ours = quantize(x.t(), 0.25, 5, dtype), QTensor(b.int_repr(), 0.3, 2)
    assert_array_equal(ours[0].values, a.int_repr().numpy())
    assert_array_equal(dequantize(ours[1]), b.dequantize().numpy())
    for name in COMPARISONS:
        assert_array_equal(getattr(_quant, name)(*ours), getattr(torch, name)(a, b).numpy())


@pytest.mark.big
def test_more_than_2_to_the_32_elements():
    rows, columns = (np.arange(n).astype(np.uint8) for n in (65539, 65537))
    result = eq(QTensor(rows[:, None], 1, 0), QTensor(columns, 1, 0))
    for row in (0, 32768, 65535, 65538):
        assert_array_equal(result[row], rows[row] == columns)
    assert np.count_nonzero(result) == np.bincount(rows) @ np.bincount(columns)


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_pythons_operators_compare_elements(name):
    holds = getattr(operator, name)
    a = QTensor(np.uint8([10, 10, 10]), 0.5, 0)
    b = QTensor(np.uint8([10, 24, 30]), 0.25, 4)
    values = np.array([1.5, 5, 6.5])
    assert holds(a, b).tolist() == holds(5, values).tolist()
    for five in (5, 5.0, np.float32(5), np.array(5)):
        assert holds(b, five).tolist() == holds(values, 5).tolist()
        assert holds(five, b).tolist() == holds(5, values).tolist()
    for other in (values, [1.5, 5, 6.5], "5"):
        for pair in ((b, other), (other, b)):
            with pytest.raises(TypeError, match="QTensor or a real number"):
                holds(*pair)


def test_a_qtensor_is_a_key_by_identity():
    a, b = (QTensor(np.uint8([1, 2]), 1, 0) for _ in range(2))
    assert len({a, b, a}) == 2
    assert a not in [None]


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
@pytest.mark.parametrize("dtype", STORAGE)
def test_a_single_element_is_true_unless_its_value_is_zero(dtype, shape):
    for code, zero_point in ((0, 0), (7, 7), (0, 7), (7, 0)):
        for scale in (1e-45, 0.5, 3e38):
            q = QTensor(np.full(shape, code, STORAGE[dtype]), scale, zero_point)
            assert bool(q) is (code != zero_point)


@pytest.mark.parametrize("shape", [(0,), (2,), (1, 0), (10**6, 10**6)])
def test_other_sizes_have_no_truth_value(shape):
    with pytest.raises(ValueError, match="ambiguous"):
        bool(QTensor(np.broadcast_to(np.uint8(1), shape), 1, 0))


@pytest.mark.parametrize("convert", [int, float, len, list, abs, operator.neg, operator.index])
def test_python_makes_up_no_other_answer(convert):
    with pytest.raises(TypeError):
        convert(QTensor(np.uint8([0]), 1, 0))
