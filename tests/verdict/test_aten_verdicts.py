"""Honest and faulty kernels of PyTorch's operators."""

import math

import pytest

torch = pytest.importorskip("torch")

from aten_trials import Case, aten, blank, longs  # noqa: E402

FLOATS = [torch.float32, torch.bfloat16, torch.float16]
NARROWER = {torch.float32: torch.float16, torch.float16: torch.bfloat16}
by_dtype = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def expect(case, right, wrong):
    found = case.wrong(right | wrong)
    assert {name: found[name] for name in found.keys() - wrong.keys()} == {}
    assert found.keys() == wrong.keys()
    return found


def in_float32(op, change=lambda y: y, before=lambda x: x):
    """A kernel that rounds once, with a change to its float inputs or to its first result."""

    def kernel(*arguments):
        wide = [
            before(x).float() if torch.is_tensor(x) and x.is_floating_point() else x
            for x in arguments
        ]
        names = [each.name for each in op.default._schema.arguments]
        results = op.default(**dict(zip(names, wide, strict=True)))
        return (change(results[0]), *results[1:]) if type(results) is tuple else change(results)

    return kernel


def with_element(at, change):
    def changed(y):
        y = y.contiguous()
        y.view(-1)[at] = change(y.view(-1)[at], y.abs().mean())
        return y

    return changed


def usual_bugs(op, dtype):
    narrow = NARROWER.get(dtype, torch.float8_e4m3fn)
    return {
        "1% too large": in_float32(op, lambda y: y * 1.01),
        "one element": in_float32(op, with_element(-77, lambda y, size: y + (size + y.abs()) / 4)),
        "unwritten": in_float32(op, with_element(-1, lambda *_: math.nan)),
        "lowered precision": in_float32(op, before=lambda x: x.to(narrow)),
    }


def usual_cases(dtype):
    def x(*shape):
        return blank(*shape, dtype=dtype)

    convolution = [1, 1], [1, 1], [1, 1], False, [0, 0]
    image, heads, statistic = (2, 32, 12, 12), (1, 4, 48, 32), x(64, 1)
    attention = aten._scaled_dot_product_flash_attention_for_cpu
    return {
        "linear": (aten.linear, x(64, 256), x(512, 256), x(512)),
        "matrix times vector": (aten.mm, x(1, 128), x(8000, 128).T),
        "tall product": (aten.mm, x(1000, 64), x(64, 24)),
        "bmm": (aten.bmm, x(4, 40, 64), x(4, 64, 50)),
        "convolution": (aten.convolution, x(*image), x(48, 32, 3, 3), x(48), *convolution, 1),
        "depthwise": (aten.convolution, x(8, 32, 12, 12), x(32, 1, 3, 3), None, *convolution, 32),
        "convolution backward": (
            aten.convolution_backward,
            *(x(*image), x(*image), x(32, 32, 3, 3), [32], *convolution, 1, [True] * 3),
        ),
        "attention": (attention, x(*heads), x(*heads), x(*heads), 0.0, True),
        "softmax": (aten._softmax, x(32, 256), -1, False),
        "layer norm": (aten.native_layer_norm, x(64, 96), [96], x(96), x(96), 1e-5),
        "layer norm backward": (
            aten.native_layer_norm_backward,
            *(x(64, 96), x(64, 96), [96], statistic, x(64, 1), x(96), x(96), [True] * 3),
        ),
        "gelu": (aten.gelu, x(16, 512)),
    }


@by_dtype
@pytest.mark.parametrize("name", usual_cases(torch.float32))
def test_planted_bugs_are_caught(name, dtype):
    op, *arguments = usual_cases(dtype)[name]
    expect(Case(op, *arguments), {"rounds once": in_float32(op)}, usual_bugs(op, dtype))


@by_dtype
def test_sums_keep_their_tails_and_their_precision(dtype):
    def in_order(x, w, accumulator=torch.float32, end=None):
        total = torch.zeros(len(x), w.shape[1], dtype=accumulator)
        for column, row in zip(x.T[:end].float(), w[:end].float(), strict=True):
            total += column[:, None] * row
        return total

    narrow = dtype if dtype.itemsize == 2 else torch.float16
    wrong = {
        "16-bit accumulator": lambda x, w: in_order(x, w, narrow),
        "dropped term": lambda x, w: in_order(x, w, end=-1),
    }
    for rows, columns in [(3, 3), (32, 32)]:
        case = Case(aten.mm, blank(rows, 512, dtype=dtype), blank(512, columns, dtype=dtype))
        expect(case, {"in order": in_order}, wrong)


@by_dtype
def test_one_element_is_judged_over_many_draws(dtype):
    def mean_square(x, y, reduction, narrow=torch.float32, factor=1):
        total = ((x.to(narrow).float() - y.to(narrow).float()) ** 2).sum() * factor
        return total / x.numel() if reduction == 1 else total

    wrong = {"1% too large": lambda *a: mean_square(*a, factor=1.01)}
    if dtype == torch.float32:
        wrong["lowered precision"] = lambda *a: mean_square(*a, narrow=torch.float16)
    case = Case(aten.mse_loss, blank(3000, dtype=dtype), blank(3000, dtype=dtype))
    expect(case, {"right": mean_square}, wrong)


def test_a_wrong_element_is_named_in_any_slice():
    for case, op in [
        (Case(aten.exp, blank(1000, 900)), aten.exp),
        (Case(aten.mm, blank(1000, 16), blank(16, 900)), aten.mm),
    ]:
        assert len(case.trial().parts) > 1
        reply = case.reply(in_float32(op, with_element(987 * 900 + 765, lambda y, _: y + 0.01)))
        assert reply.mismatch.startswith("out[987, 765] is ")


@pytest.mark.parametrize(
    "make",
    [
        lambda: Case(aten.linear, blank(64, 512), blank(2048, 512), blank(2048)),
        lambda: Case(aten.mm.out, blank(100, 300), blank(300, 500), out=blank(100, 500)),
        lambda: Case(aten.addmm_, blank(100, 500), blank(100, 300), blank(300, 500)),
        lambda: Case(aten.matmul, blank(300), blank(4, 300, 500)),
        lambda: Case(aten.conv_transpose2d.input, blank(2, 32, 20, 20), blank(32, 16, 3, 3)),
    ],
)
def test_a_right_product_never_needs_the_whole_reference(make):
    case = make()
    trial = case.trial()
    trial.outputs[0][...] = case.description.reference.native(trial.buffers)[0]
    assert trial.judge().mismatch is None
    assert not any("noise" in vars(part) for part in trial.parts)


def test_later_draws_of_a_large_attention_renew_some_heads_and_check_all():
    case = Case(aten.scaled_dot_product_attention, *(blank(1, 8, 256, 64) for _ in range(3)))
    assert case.reply().mismatch is None
    first = case.drawn(1)["query"]
    assert case.reply(seed=1).mismatch is None
    kept = (case.drawn(2)["query"] == first).flatten(2).all(-1)
    assert 0 < kept.sum() < 8
    for head in range(8):
        spoil = with_element(head * 256 * 64, lambda y, _: y + 0.01)
        reply = case.reply(in_float32(aten.scaled_dot_product_attention, spoil), seed=head)
        assert reply.mismatch.startswith(f"out[0, {head}, 0, 0]")


def attention(q, k, v, mask, _p, causal, scale, _gqa, *, empty_rows=True, nan=True, corner=0):
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    allowed = torch.ones(scores.shape[-2:], dtype=bool).tril(corner if causal else k.shape[-2])
    allowed = allowed if mask is None else allowed & mask
    weights = scores.masked_fill(~allowed, -math.inf).softmax(-1)
    weights = weights.masked_fill(~allowed, 0) if empty_rows else weights
    return (weights if nan else weights.nan_to_num()) @ v


def test_the_edges_of_attention():
    op, tensors = aten.scaled_dot_product_attention, (blank(1, 2, 5, 8), blank(1, 2, 9, 8))
    wrong = {
        "NaN in a masked row": lambda *a: attention(*a, empty_rows=False),
        "hides NaN": lambda *a: attention(*a, nan=False),
        "ignores the scale": lambda *a: attention(*a[:6], None, False),
    }
    case = Case(op, *tensors, blank(1, 2, 9, 8), blank(5, 9, dtype=torch.bool))
    found = expect(case, {"right": attention}, wrong)
    assert "masked_row" in found["NaN in a masked row"]
    wrong = {
        "the other corner": lambda *a: attention(*a, corner=4),
        "always causal": lambda *a: attention(*a[:5], True, *a[6:]),
    }
    expect(Case(op, *tensors, blank(1, 2, 9, 8), is_causal=True), {"right": attention}, wrong)


@by_dtype
def test_a_softmax_must_find_a_negative_maximum(dtype):
    def softmax(x, dim, _, least=-math.inf):
        powers = (x.float() - x.amax(dim, keepdim=True).clamp(min=least)).exp()
        return powers / powers.sum(dim, keepdim=True)

    wrong = {"starts at 0": lambda *a: softmax(*a, 0), "last axis": lambda x, *_: softmax(x, -1, 0)}
    expect(Case(aten._softmax, blank(40, 300, dtype=dtype), 1, False), {"right": softmax}, wrong)


def test_a_variance_takes_two_passes_and_its_eps():
    def normed(x, shape, w, b, eps, _, one_pass=False):
        mean = x.mean(-1, keepdim=True)
        squares = x * x - mean * mean if one_pass else (x - mean) ** 2
        return (x - mean) / (squares.mean(-1, keepdim=True) + eps).sqrt() * w + b

    wrong = {
        "one pass": lambda *a: normed(*a, one_pass=True),
        "fixed eps": lambda *a: normed(*a[:4], 1e-5, True),
    }
    expect(Case(aten.layer_norm, blank(8, 256), [256], blank(256), blank(256)), {"": normed}, wrong)


def test_the_default_eps_of_rms_norm_is_that_of_the_case():
    def normed(x, shape, w, eps, default=2**-23):
        return x.float() / ((x.float() ** 2).mean(-1, keepdim=True) + (eps or default)).sqrt()

    for dtype in FLOATS:
        case = Case(
            aten.rms_norm, blank(8, 64, dtype=dtype), [64], facts={"input": {"range": (0, 1e-3)}}
        )
        expect(case, {"right": normed}, {"float64's": lambda *a: normed(*a, 2**-52)})


def test_an_empty_product_is_its_bias():
    def product(bias, x, w, beta, alpha):
        return beta * bias + alpha * x @ w

    wrong = {
        "zeros": lambda *_: torch.zeros(3, 3),
        "turned": lambda bias, *a: product(bias.T, *a),
        "ignores beta": lambda bias, x, w, *_: product(bias, x, w, 1, 1),
    }
    expect(Case(aten.addmm, blank(3, 1), blank(3, 0), blank(0, 3)), {"right": product}, wrong)


def test_a_maximum_may_be_any_of_equals_but_is_the_first_nan():
    def last_of_equals(x, dim, _):
        values, indices = x.flip(dim).max(dim)
        return values, torch.where(values.isnan(), x.argmax(dim), x.shape[dim] - 1 - indices)

    wrong = {
        "skips NaN": lambda x, dim, _: tuple(x.nan_to_num(-math.inf).max(dim)),
        "starts at 0": lambda x, dim, _: (x.amax(dim).clamp(min=0), x.argmax(dim)),
        "last NaN": lambda x, dim, _: (x.amax(dim), x.shape[dim] - 1 - x.flip(dim).argmax(dim)),
    }

    def shaped(kernel):
        return lambda x, dim, keep: tuple(
            y.unsqueeze(dim) if keep else y for y in kernel(x, dim, keep)
        )

    wrong = {name: shaped(kernel) for name, kernel in wrong.items()}
    expect(Case(aten.max.dim, blank(20, 300), 1), {"last": shaped(last_of_equals)}, wrong)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64], ids=str)
def test_top_k_may_break_ties_in_any_way(dtype):
    def backwards(x, k, dim, largest, is_sorted):
        values, indices = x.flip(dim).topk(k, dim, largest)
        both = values, x.shape[dim] - 1 - indices
        return both if is_sorted else tuple(each.flip(dim) for each in both)

    def first_place(x, k, dim, largest, _):
        x = x.transpose(dim, -1)
        values = x.topk(k, -1, largest).values
        places = (values[..., None] == x[..., None, :]).byte().argmax(-1)
        return values.transpose(dim, -1), places.transpose(dim, -1)

    case = Case(aten.topk, blank(30, 200, dtype=dtype), 20)
    expect(case, {"backwards": backwards}, {"an index twice": first_place})


def test_only_a_stable_sort_must_keep_the_order_of_equals():
    def backwards(x, *arguments):
        values, indices = x.flip(0).sort(stable=True, descending=arguments[-1])
        return values, len(x) - 1 - indices

    expect(Case(aten.sort, blank(500), 0), {"backwards": backwards}, {})
    case = Case(aten.sort.stable, blank(500), stable=True, dim=0)
    expect(case, {}, {"backwards": backwards})


def test_pooling_may_choose_among_equals_in_its_window():
    def flipped(x, *window):
        values, indices = aten.max_pool2d_with_indices(x.flip(2, 3), *window)
        own = aten.max_pool2d_with_indices(x, *window)
        is_usable = values.flip(2, 3).equal(own[0])  # not with NaN, or windows that are lopsided
        return own[0], 63 - indices.flip(2, 3) if is_usable else own[1]

    def anywhere(x, *window):
        values, own = aten.max_pool2d_with_indices(x, *window)
        first = (values[..., None] == x.flatten(2)[:, :, None, None]).byte().argmax(-1)
        return values, torch.where(values.isnan(), own, first)

    case = Case(aten.max_pool2d_with_indices, blank(2, 3, 8, 8), [2, 2], for_backward=True)
    expect(case, {"flipped": flipped}, {"anywhere": anywhere})


def test_repeated_indices_add_up():
    def overwrites(x, dim, index, source, alpha):
        x[index] += alpha * source
        return x

    case = Case(aten.index_add, blank(1000), 0, longs(4), blank(4))
    expect(case, {}, {"overwrites": overwrites})


def test_a_decomposition_may_have_other_signs():
    def svd(x, full, vectors, _, turns_both=True):
        u, s, vh = aten._linalg_svd(x.double(), full, vectors)
        return -u, s, -vh if turns_both else vh

    wrong = {"one sign": lambda *a: svd(*a, turns_both=False)}
    expect(Case(aten._linalg_svd, blank(2, 7, 4), True), {"both signs": svd}, wrong)
    turned = {"turned": lambda x, _: tuple(-each for each in torch.linalg.qr(x))}
    wrong = {"Q alone": lambda x, _: (-torch.linalg.qr(x).Q, torch.linalg.qr(x).R)}
    expect(Case(aten.linalg_qr, blank(6, 4)), turned, wrong)


def test_arguments_are_not_ignored():
    def gelu(x, _):
        return torch.nn.functional.gelu(x)

    assert "tanh" in expect(Case(aten.gelu, blank(999)), {}, {"erf": gelu})["erf"]
    wrong = {"no alpha": lambda x, y, _: x + y}
    expect(Case(aten.add.Tensor, blank(99), blank(99)), {"": lambda x, y, a: x + a * y}, wrong)
    expect(Case(aten.mul.Tensor, blank(99), 0.125), {"": torch.mul}, {"8": lambda x, _: x / 8})
    expect(Case(aten.gt.Scalar, blank(99), 0), {"": torch.gt}, {"or equal": torch.ge})


def test_a_copy_is_exact():
    expect(Case(aten.clone, blank(99)), {}, {"one bit": lambda x, _: x.nextafter(2 * x)})


def test_random_operators():
    def dropout(x, p, train, keep=None, scale=None):
        mask = torch.rand(x.shape) < (keep or 1 - p)
        return x * mask * (scale or 1 / (1 - p)), mask

    wrong = {
        "unscaled": lambda *a: dropout(*a, scale=1),
        "keeps too few": lambda *a: dropout(*a, keep=0.85),
        "another mask": lambda *a: (dropout(*a)[0], dropout(*a)[1]),
    }
    expect(Case(aten.native_dropout, blank(100, 100), 0.1, True), {"right": dropout}, wrong)
    wrong = {
        "uniform": lambda x, mean, std, _: mean + std * 12**0.5 * (torch.rand(x.shape) - 0.5),
        "standard": lambda x, *_: torch.randn(x.shape),
    }
    right = {"right": lambda x, mean, std, _: mean + std * torch.randn(x.shape)}
    expect(Case(aten.normal_, blank(30000)), right, wrong)
    expect(Case(aten.bernoulli, blank(9999)), {}, {"half": lambda p, _: torch.rand(p.shape) < 0.5})
    wrong = {"inclusive": lambda high, size, *_: torch.randint(high + 1, size)}
    expect(Case(aten.randint, 100, [9999]), {}, wrong)
    expect(Case(aten.randperm, 999), {}, {"in order": lambda n, *_: torch.arange(n)})


@pytest.mark.parametrize(
    ("make", "checked"),
    [
        (lambda: Case(aten.exp, blank(99)), None),
        (lambda: Case(aten.zeros_like, blank(99)), None),
        (lambda: Case(aten.native_dropout, blank(99), 0.1, False), None),
        (lambda: Case(aten.empty_like, blank(99)), "shapes"),
        (lambda: Case(aten.rand, [99]), "range and distribution"),
        (lambda: Case(aten.log, blank(99), facts={"self": {"range": (-2, -1)}}), "NaN"),
        (lambda: Case(aten.relu, blank(99), facts={"self": {"range": (-2, -1)}}), "constant"),
    ],
)
def test_a_row_says_what_was_checked_if_not_values(make, checked):
    reply = make().reply()
    assert reply.mismatch is None
    assert checked in reply.checked if checked else reply.checked is None
