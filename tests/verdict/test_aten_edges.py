"""Mistakes that the usual inputs never bring out, and right kernels that look like mistakes."""

import math

import pytest

torch = pytest.importorskip("torch")

from aten_trials import Case, aten, blank, longs  # noqa: E402
from test_aten_verdicts import expect  # noqa: E402


def winograd(x, w, tile):
    """F(tile x tile, 3x3), with the usual points."""

    def powers(count):
        rows = [[p**k for k in range(count)] for p in [0, 1, -1, 2, -2, 0.5, -0.5][: tile + 1]]
        return torch.tensor([*rows, [0] * (count - 1) + [1]], dtype=torch.float64)

    a, g, b = powers(tile).T.float(), powers(3).float(), powers(tile + 2).inverse().T.float()
    tiles = b @ x.unfold(2, tile + 2, tile).unfold(3, tile + 2, tile) @ b.T
    products = torch.einsum("ocij,nchwij->nohwij", g @ w @ g.T, tiles)
    return (a @ products @ a.T).transpose(3, 4).flatten(4).flatten(2, 3)


@pytest.mark.parametrize("channels", [3, 128])
def test_a_convolution_may_be_winograds_but_not_tf32(channels):
    def tf32(x):
        return ((x.view(torch.int32) + 0x1000) & -0x2000).view(torch.float32)

    def kernel(plain):
        def run(x, w, bias, *window):
            if [list(each) for each in window[:3]] == [[1, 1], [0, 0], [1, 1]]:
                return plain(x, w)
            return torch.conv2d(x, w, bias, *window)

        return run

    right = {f"F({n})": kernel(lambda x, w, n=n: winograd(x, w, n)) for n in (2, 4, 6)}
    wrong = {"TF32": kernel(lambda x, w: torch.conv2d(tf32(x), tf32(w)))}
    expect(Case(aten.conv2d, blank(1, channels, 26, 26), blank(8, channels, 3, 3)), right, wrong)


def without_last(op, filler):
    def kernel(x, *arguments):
        x[..., -1] = filler
        results = op(x, *arguments)
        return tuple(results) if isinstance(results, tuple) else results

    return kernel


@pytest.mark.parametrize(
    ("op", "dtype", "arguments", "filler"),
    [
        (aten.argmax.default, torch.int32, [1], -9999),
        (aten.argmin.default, torch.int8, [1], 127),
        (aten.topk.default, torch.float32, [5], 0),
        (aten.any.dim, torch.bool, [1], False),
        (aten.all.dim, torch.bool, [1], True),
        (aten.var.dim, torch.bfloat16, [[1]], 0),
    ],
    ids=str,
)
def test_the_last_element_of_a_long_row_counts(op, dtype, arguments, filler):
    case = Case(op, blank(1, 9001, dtype=dtype), *arguments)
    expect(case, {}, {"drops it": without_last(op, filler)})


def embedding_backward(padding):
    return Case(aten.embedding_dense_backward, blank(9, 4), longs(9), 5000, padding, False)


def pads_nothing(gradient, indices, rows, _, scaled):
    return aten.embedding_dense_backward(gradient, indices, rows, -1, scaled)


def seeded():
    return torch.Generator().manual_seed(0)


MISTAKES = {
    "a gradient at 0": (
        lambda: Case(aten.threshold_backward, blank(99), blank(99), 0),
        lambda gradient, x, least: gradient * (x >= least),
    ),
    "no clamp": (lambda: Case(aten.clamp, blank(99), -65504, 65504), lambda x, *_: x),
    "the remainder of C": (lambda: Case(aten.remainder.Tensor, longs(99), longs(99)), torch.fmod),
    "no abs": (lambda: Case(aten.abs, longs(99)), lambda x: x),
    "no index from the end": (
        lambda: Case(aten.index.Tensor, blank(50), [longs(9)]),
        lambda x, indices: x[indices[0].clamp(min=0)],
    ),
    "always unequal": (
        lambda: Case(aten.equal, blank(99), blank(99)),
        lambda *_: torch.tensor(False),
    ),
    "compares a part": (
        lambda: Case(aten.equal, longs(99), longs(99)),
        lambda x, y: (x == y)[:-1].all(),
    ),
    "a gradient for padding": (lambda: embedding_backward(0), pads_nothing),
    "ignores padding_idx": (lambda: embedding_backward(-1), pads_nothing),
    "ignores ignore_index": (
        lambda: Case(aten.nll_loss, blank(64, 99), longs(64)),
        lambda *a: aten.nll_loss(*a[:-1]),
    ),
    "ignores correction": (
        lambda: Case(aten.var.correction, blank(40, 9), [1]),
        lambda x, dim, _, keepdim: x.var(dim, keepdim=keepdim),
    ),
    "ignores value": (
        lambda: Case(aten.masked_fill.Scalar, blank(99), blank(99, dtype=torch.bool), -math.inf),
        lambda x, mask, _: x.masked_fill(mask, -math.inf),
    ),
    "ignores dim": (
        lambda: Case(aten.sum.dim_IntList, blank(40, 40), [1]),
        lambda x, _, keepdim, __: x.sum(1, keepdim),
    ),
    "selects by multiplying": (
        lambda: Case(aten.where.self, blank(99, dtype=torch.bool), blank(99), blank(99)),
        lambda chosen, x, y: x * chosen + y * ~chosen,
    ),
    "reads what beta=0 hides": (
        lambda: Case(aten.addmm, blank(9, 9), blank(9, 9), blank(9, 9), beta=0),
        lambda c, x, w, beta, alpha: beta * c + alpha * x @ w,
    ),
    "halves go up": (lambda: Case(aten.round, blank(99)), lambda x: (x + 0.5).floor()),
    "a cast that truncates": (
        lambda: Case(aten._to_copy, blank(999), dtype=torch.bfloat16),
        lambda x, *_: (x.view(torch.int32) & -0x10000).view(torch.float32),
    ),
    "fmax": (lambda: Case(aten.maximum, blank(99), blank(99)), torch.fmax),
    "one mask": (
        lambda: Case(aten.dropout, blank(900), 0.1, True),
        lambda x, p, _: x * (torch.rand(900, generator=seeded()) >= p) / (1 - p),
    ),
    "one sample": (
        lambda: Case(aten.randn_like, blank(99)),
        lambda *_: torch.randn(99, generator=seeded()),
    ),
    "drops in stripes": (
        lambda: Case(aten.dropout, blank(9000), 0.5, True),
        lambda x, p, _: x * (torch.arange(9000).roll(int(x.argmax())) * p % 1 >= p) / (1 - p),
    ),
    "drops whole columns": (
        lambda: Case(aten.dropout, blank(2, 9000), 0.1, True),
        lambda x, p, _: x * (torch.rand(9000) >= p) / (1 - p),
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_shows(name):
    make, kernel = MISTAKES[name]
    expect(make(), {}, {name: kernel})


def test_a_draw_may_repeat_where_little_is_left_to_chance():
    expect(Case(aten.dropout, blank(900), 1e-6, True), {}, {})
    expect(Case(aten.randint, 1, [900]), {}, {})


def variants_of(case):
    return case.judge.variants(case.operator, case.known.params)


def test_a_variant_may_change_the_shape_of_a_result():
    found = variants_of(Case(aten.max_pool2d, blank(1, 2, 16, 16), [3], [2], [1]))
    for name, value in [("ceil_mode", True), ("stride", (3, 3)), ("padding", (0, 0))]:
        assert {name: value} in found
    found = variants_of(Case(aten.sum.dim_IntList, blank(2, 99999), [1]))
    assert {"keepdim": True} in found
    assert {"dim": (0,)} not in found  # its result would be far larger


def test_no_edge_leaves_the_range_in_an_id():
    def bare(x, dim, _):
        return x.exp() / x.exp().sum(dim, keepdim=True)

    case = Case(aten._softmax, blank(8, 40), 1, False, facts={"self": {"range": (0, 1)}})
    expect(case, {"no maximum": bare}, {})
