"""What a kernel does not take gives PyTorch's own result or error."""

import warnings

import pytest
import torch
from agreement import check, describe
from torch.nn import functional
from torch.testing._internal.two_tensor import TwoTensor

from opmark.torch import accelerate

aten = torch.ops.aten


class Subclass(torch.Tensor):
    pass


def named(x):
    if not hasattr(x, "refine_names"):
        pytest.skip("this PyTorch has no named tensors")
    return x.refine_names("a", "b", "c")


UNUSUAL = {
    "subclass": lambda x: x.as_subclass(Subclass),
    "named": named,
    "meta": lambda x: x.to("meta"),
    "sparse": lambda x: x.to_sparse(),
    "mkldnn": lambda x: x.to_mkldnn(),
    "quantized": lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8),
    "float8": lambda x: x.to(torch.float8_e4m3fn),
    "empty": lambda x: x[:0],
}
LAZY = {
    "negated": torch._neg_view,
    "conjugated": lambda x: torch.complex(x, x.flip(0)).conj(),
    "zero": lambda x: torch._efficientzerotensor((5, 4, 4))[1:],
    "wrapper": lambda x: TwoTensor(x, -x),
}
CALLS = [
    lambda x: x.clone(),
    lambda x: x.mT.contiguous(),
    lambda x: torch.bmm(x, x),
    lambda x: x.tanh(),
    lambda x: x.softmax(1),
    lambda x: x.cumsum(1),
    lambda x: torch.fft.fft(x),
    lambda x: functional.layer_norm(x, [4]),
    lambda x: functional.rms_norm(x, [4]),
    lambda x: functional.max_pool2d(x, 2),
]


def attempt(call, x):
    try:
        return call(x)
    except Exception as error:
        return type(error)(str(error).splitlines()[0])  # The rest may list the registered kernels.


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", UNUSUAL)
def test_unusual_tensors_go_to_pytorch(kind):
    x = UNUSUAL[kind](torch.randn(4, 4, 4))
    theirs = [attempt(call, x) for call in CALLS]
    with accelerate() as served:
        ours = [attempt(call, x) for call in CALLS]
    assert list(map(repr, ours)) == list(map(repr, theirs))
    if kind != "sparse":  # PyTorch's kernels for those call others on their plain values.
        assert served.counts.keys() <= {"aten.copy_"}


@pytest.mark.parametrize("kind", LAZY)
def test_tensors_whose_memory_is_not_their_value(kind):
    x = LAZY[kind](torch.randn(4, 4, 4))
    for call in CALLS:
        theirs = attempt(call, x)
        with accelerate():
            ours = attempt(call, x)
        if isinstance(theirs, Exception):
            assert repr(ours) == repr(theirs)
        else:
            assert describe(ours) == describe(theirs)
            torch.testing.assert_close(*(y.b if kind == "wrapper" else y for y in (ours, theirs)))


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype)


attend = aten._scaled_dot_product_flash_attention_for_cpu
ATTENTION = f"aten.{attend.__name__}"
HEADS = ones(1, 2, 3, 4)
INVALID = [
    (aten.mm, ones(2, 3), ones(2, 3)),
    (aten.mm, ones(2, 3), ones(3, 2, dtype=torch.bfloat16)),
    (aten.mm, ones(1, 2, 2), ones(2, 2)),
    (aten.mv, ones(2, 3), ones(3, 1)),
    (aten.bmm, ones(1, 2, 2), ones(3, 2, 2)),
    (aten.addmm, ones(3), ones(2, 2), ones(2, 2)),
    (aten.addmm, ones(1, 2, 2), ones(2, 2), ones(2, 2)),
    (aten.addmm, ones(2, dtype=torch.float16), ones(2, 2), ones(2, 2)),
    (lambda x: torch.addmm(ones(3), x, x, beta=0), ones(2, 2)),
    (lambda x: torch.mm(x, x, out=ones(2, 2, dtype=torch.float16)), ones(2, 2)),
    (lambda x: x.expand(2, 3).tanh_(), ones(3)),
    (aten._softmax, ones(2, 2), 2, False),
    (aten._softmax, ones(2, 2, dtype=torch.float16), 1, True),
    (aten._log_softmax, ones(2, dtype=torch.int32), 0, False),
    (aten.native_layer_norm, ones(2, 3), [2], None, None, 1e-5),
    (aten.native_layer_norm, ones(2, 3), [], None, None, 1e-5),
    (aten.native_layer_norm, ones(2, 3), [3], ones(1, 3), None, 1e-5),
    (aten.native_layer_norm, ones(2, 3), [3], ones(1), None, 1e-5),
    (aten.native_layer_norm, ones(2, 3), [3], ones(3, dtype=torch.bfloat16), None, 1e-5),
    (aten.rms_norm, ones(2, 3), [3], ones(2)),
    (lambda x: aten.gelu(x, approximate="erf"), ones(2)),
    (lambda x: x.clone(memory_format=torch.channels_last), ones(2, 2)),
    (aten.cumsum, ones(2), -2),
    (aten.max_pool2d, ones(1, 4, 4), [5]),
    (aten.max_pool2d, ones(1, 4, 4), [2], [0]),
    (aten.max_pool2d, ones(1, 4, 4), [2], [1], [2]),
    (aten.max_pool2d, ones(1, 4, 4), [2], [1], [0], [0]),
    (aten.max_pool2d, ones(1, 4, 4), [2, 2, 2]),
    (aten.max_pool2d, ones(4, 4), [2]),
    (aten.grid_sampler_2d, HEADS, ones(2, 3, 3, 2), 0, 0, False),
    (aten.grid_sampler_2d, HEADS, ones(1, 3, 3, 3), 0, 0, False),
    (attend, HEADS, HEADS, HEADS, 0.5),
    (attend, HEADS, HEADS, ones(1, 2, 3, 5)),
    (attend, HEADS[0], HEADS[0], HEADS[0]),
    (lambda x: attend(x, x, x, attn_mask=ones(3, 3, dtype=torch.bool)), HEADS),
    (lambda x: attend(x, x, x, attn_mask=ones(2, 3, 3)), HEADS),
    (lambda x: attend(x, x, x, attn_mask=ones(3, 2)), HEADS),
]


@pytest.mark.parametrize("call", INVALID)
def test_invalid_arguments_raise_what_pytorch_raises(call):
    function, *args = call
    with pytest.raises((RuntimeError, IndexError, ValueError)):
        function(*args)
    assert check(function, *args) == {}


def test_an_output_that_does_not_fit_is_left_to_pytorch():
    x = torch.randn(4, 4)
    assert check(lambda x: torch.mm(x, x, out=torch.empty(0)), x) == {}
    assert check(lambda x, y: torch.addmm(y, x, x, out=y), x, x.tanh()).keys() <= {"aten.addmm"}
    with accelerate(), pytest.warns(UserWarning, match="was resized"):
        torch.mm(x, x, out=torch.empty(2, 8))


def test_thin_products_are_taken():
    assert check(torch.mm, torch.randn(64, 1), torch.randn(1, 64)) == {"aten.mm": 1}
    assert check(torch.mv, torch.randn(512, 8), torch.randn(8)) == {"aten.mv": 1}
    assert check(torch.bmm, torch.randn(32, 1, 8), torch.randn(32, 8, 4)) == {"aten.bmm": 1}


def test_large_scores_stay_with_pytorch_if_a_backward_pass_follows():
    def attention(x):
        return functional.scaled_dot_product_attention(x, x.flip(2), x)

    small, large = torch.randn(2, 2, 6, 8), 9 * torch.randn(2, 2, 6, 8)
    assert ATTENTION in check(attention, large)
    assert ATTENTION in check(attention, small.requires_grad_())
    assert ATTENTION not in check(attention, large.requires_grad_())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("sign", [1, -1])
def test_huge_scores_stay_with_pytorch_though_no_gradient_is_in_sight(dtype, sign):
    query, key, value = (1e4 * torch.rand(3, 1, 2, 40, 256)).to(dtype)

    def total(value):
        return functional.scaled_dot_product_attention(query, sign * key, value).sum()

    assert ATTENTION not in check(torch.func.grad(total), value)


def test_a_fully_masked_row_is_no_huge_score():
    mask = torch.full((3, 3), torch.finfo(torch.float32).min)
    assert ATTENTION in check(functional.scaled_dot_product_attention, HEADS, HEADS, HEADS, mask)


def test_only_copies_that_reorder_axes_are_taken():
    x = torch.randn(2, 3, 4, 5)
    for transpose in (
        lambda x: x.transpose(1, 2).reshape(8, 15),
        lambda x: x.to(memory_format=torch.channels_last),
        lambda x: torch.zeros(2, 3, 9, 4)[:, :, :5].copy_(x.mT),
    ):
        assert check(transpose, x) == {"aten.copy_": 1}
    for other in (
        lambda x: x.mT.clone(),
        lambda x: x[..., ::2].contiguous(),
        lambda x: x.mT.to(torch.float64, memory_format=torch.contiguous_format),
        lambda x: x.mT.expand(2, -1, -1, -1, -1).contiguous(),
        lambda x: x[0, 0, :, :4].copy_(x[0, 0, :, :4].T),
    ):
        assert check(other, x) == {}


def test_misaligned_memory():
    x = torch.frombuffer(bytearray(range(40)), dtype=torch.float32, offset=1, count=4)
    with accelerate() as served:
        assert x.clone().tolist() == x.tolist()
    assert not served.counts


@pytest.mark.parametrize("factor", [float("nan"), float("inf")])
def test_a_bias_times_zero_is_not_read(factor):
    x = torch.randn(3, 3)
    assert check(torch.addmm, x * factor, x, x, beta=0) == {"aten.addmm": 1}


def test_a_result_too_large_for_memory():
    x = torch.ones(1).expand(2**30, 2**30)
    with accelerate(), pytest.raises(RuntimeError, match="allocate"):
        x.tanh()


@pytest.mark.parametrize("eps", [-1e-3, 0, float("nan"), float("inf")])
def test_any_epsilon(eps):
    x = torch.randn(3, 8)
    with warnings.catch_warnings(action="ignore"):
        check(functional.layer_norm, x, [8], eps=eps)
        check(functional.rms_norm, x, [8], eps=eps)
