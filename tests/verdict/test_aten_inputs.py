"""The values that ATen cases get, and their flops and bytes."""

import math

import pytest

torch = pytest.importorskip("torch")

from aten_trials import BadCaseError, Case, aten, blank, longs  # noqa: E402

ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu
HEADS = (2, 3, 10, 8)


def bools(*shape):
    return blank(*shape, dtype=torch.bool)


def test_saved_results_come_from_a_forward_pass():
    statistics = blank(6, 1), blank(6, 1)
    backward, wanted = aten.native_layer_norm_backward, [True, False, False]
    a = Case(backward, blank(6, 9), blank(6, 9), [9], *statistics, None, None, wanted).drawn()
    torch.testing.assert_close(a["mean"], a["input"].mean(-1, keepdim=True))

    tensors = [blank(*HEADS) for _ in range(5)]
    backward = aten._scaled_dot_product_flash_attention_for_cpu_backward
    a = Case(backward, *tensors, blank(*HEADS[:3]), 0.0, True).drawn()
    found = ATTENTION(a["query"], a["key"], a["value"], 0.0, True)
    torch.testing.assert_close((a["out"], a["logsumexp"]), found)

    a = Case(aten._log_softmax_backward_data, blank(4, 9), blank(4, 9), 1, torch.float32).drawn()
    torch.testing.assert_close(a["output"].exp().sum(1), torch.ones(4))


def test_pooling_indices_are_those_of_the_maxima_and_have_their_shape():
    def case(length):
        small, window = (1, 2, length, length), ([2, 2], [2, 2], [0, 0], [1, 1], False)
        backward = aten.max_pool2d_with_indices_backward
        return Case(backward, blank(*small), blank(1, 2, 8, 8), *window, longs(*small))

    a = case(4).drawn()
    assert a["indices"].equal(aten.max_pool2d_with_indices(a["self"], [2, 2])[1])
    with pytest.raises(BadCaseError, match="1x2x4x4"):
        case(5)


def test_indices_are_valid_and_spread():
    indices = Case(aten.embedding, blank(5000, 4), longs(2000)).drawn()["indices"]
    assert 0 <= indices.min() < 100 < 4900 < indices.max() < 5000
    a = Case(aten._embedding_bag, blank(50, 4), longs(200), longs(20)).drawn()
    assert a["offsets"][0] == 0
    assert a["offsets"].diff().min() >= 0
    a = Case(aten.index_put, blank(9, 9), [longs(70), longs(70)], blank(70)).drawn()
    assert len((9 * a["indices"][0] + a["indices"][1]).unique()) == 70
    a = Case(aten.nll_loss_forward, blank(400, 7), longs(400), None, 1, -100).drawn()
    assert set(a["target"].tolist()) == {-100, *range(7)}


def test_the_id_decides_the_values():
    def indices(**facts):
        return Case(aten.embedding, blank(500, 4), longs(90), facts={"indices": facts}).drawn()

    assert set(indices(range=(7, 9))["indices"].tolist()) == {7, 8}
    assert len(indices(range=(0, 90), values="distinct")["indices"].unique()) == 90
    assert indices(values="sorted")["indices"].diff().min() >= 0
    with pytest.raises(BadCaseError, match="below 500"):
        indices(range=(0, 501))
    x = Case(aten.sqrt, blank(500), facts={"self": {"range": (10, 11)}}).drawn()["self"]
    assert 10 <= x.min() < x.max() <= 11


def test_shapes_that_do_not_fit_get_pytorchs_message():
    with pytest.raises(BadCaseError, match="Dimension out of range"):
        Case(aten.gather, blank(5, 5), 4, longs(5, 5))
    with pytest.raises(BadCaseError, match="square"):
        Case(aten.linalg_cholesky_ex, blank(5, 4))


def test_weights_are_constant_and_keep_results_near_1():
    case = Case(aten.linear, blank(50, 900), blank(400, 900))
    first, second = case.drawn(1), case.drawn(2)
    Case(aten.linear, blank(5, 9), blank(4, 9)).drawn()
    assert first["weight"].equal(second["weight"])
    assert first["weight"].equal(case.drawn(3)["weight"])
    assert not first["input"].equal(second["input"])
    assert 0.9 < (first["input"] @ first["weight"].T).std() < 1.1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Case(aten.nonzero, blank(30, 20)),
        lambda: Case(aten.masked_select, blank(30, 20), bools(20)),
        lambda: Case(aten.index.Tensor, blank(300, 4), [bools(300)]),
        lambda: Case(aten._unique2, blank(300)),
        lambda: Case(aten.repeat_interleave.Tensor, longs(50)),
    ],
)
def test_draws_differ_but_keep_a_shape_that_depends_on_values(make):
    case = make()
    assert math.prod(case.description.outputs[0].shape) > 4
    assert [case.reply(seed=seed).mismatch for seed in range(3)] == [None] * 3
    assert (case.trial(1).buffers[-1] != case.trial(2).buffers[-1]).any()


def test_only_inputs_that_decide_the_time_are_varied():
    assert Case(aten.sort, blank(99)).description.inputs[0].varied
    assert not Case(aten.exp, blank(99)).description.inputs[0].varied


def convolution_backward(*wanted):
    tensors = blank(2, 6, 5, 5), blank(2, 4, 5, 5), blank(6, 2, 3, 3)
    options = None, [1, 1], [1, 1], [1, 1], False, [0, 0], 2, list(wanted)
    return Case(aten.convolution_backward, *tensors, *options)


@pytest.mark.parametrize(
    ("make", "flops", "elements"),
    [
        (lambda: Case(aten.addmm, blank(7), blank(3, 5), blank(5, 7)), 210, 7 + 15 + 35 + 21),
        (lambda: Case(aten.matmul, blank(2, 3, 5), blank(5)), 60, 30 + 5 + 6),
        (lambda: Case(aten.addbmm, blank(3, 7), blank(2, 3, 5), blank(2, 5, 7)), 420, 142),
        (lambda: Case(aten.conv2d, blank(1, 2, 5, 5), blank(4, 2, 3, 3)), 36 * 36, 50 + 72 + 36),
        (lambda: convolution_backward(True, True, False), 2 * 300 * 36, 300 + 2 * (200 + 108)),
        (lambda: convolution_backward(False, True, False), 300 * 36, 300 + 200 + 108),
        (lambda: Case(ATTENTION, *(blank(*HEADS) for _ in range(3))), 6 * 100 * 32, 4 * 480),
        (lambda: Case(ATTENTION, *[blank(*HEADS)] * 3, 0.0, True), 6 * 55 * 32, 2 * 480),
        (lambda: Case(aten.embedding, blank(900, 8), longs(5)), None, 40 + 10 + 40),
        (lambda: Case(aten.gather, blank(900, 8), 0, longs(5, 2)), None, 10 + 20 + 10),
        (lambda: Case(aten.index_add_, blank(900, 8), 0, longs(5), blank(5, 8)), None, 130),
        (lambda: Case(aten.index_put_, blank(900, 8), [longs(5)], blank(5, 8)), None, 90),
        (lambda: Case(aten.add.Tensor, blank(9, 8), blank(8).expand(9, 8)), None, 72 + 8 + 72),
        (lambda: Case(aten.add_.Tensor, blank(50), blank(50)), None, 150),
        (lambda: Case(aten.conv1d, blank(1, 2, 16), blank(3, 2, 1), None, [4]), 48, 8 + 6 + 12),
        (lambda: Case(aten.upsample_nearest1d, blank(1, 2, 50), [5]), None, 10 + 10),
        (lambda: Case(aten.trace, blank(9, 7)), None, 7 + 1),
        (lambda: Case(aten.diag, blank(9, 7)), None, 7 + 7),
        (lambda: Case(aten.triu, blank(2, 4, 5), 3), None, 2 * 3 + 40),
        (lambda: Case(aten.tril, blank(4, 5), -1), None, 6 + 20),
        (lambda: Case(aten.copy_, blank(50), blank(50)), None, 100),
        (lambda: Case(aten.fill_.Scalar, blank(50), 1), None, 50),
        (lambda: Case(aten.zeros_like, blank(50)), None, 50),
        (lambda: Case(aten.empty_like, blank(50)), None, 0),
        (lambda: Case(aten.t, blank(5, 10)), None, 0),
    ],
)
def test_cost(make, flops, elements):
    description = make().description
    assert (description.flops, description.bytes) == (flops, 4 * elements)
