"""opmark.scaled_dot_product_attention follows PyTorch's."""

import numpy as np
import pytest

import opmark

attention = opmark.scaled_dot_product_attention


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def test_the_formula_with_each_kind_of_argument():
    q, k, v = normal(1, 2, 6, 19, 8), normal(2, 2, 3, 33, 8), normal(3, 2, 3, 33, 5)
    seen = normal(4, 19, 33) < 1
    seen[:, 0] = True
    scores = 0.3 * q.astype(float) @ k.repeat(2, 1).swapaxes(2, 3)
    weights = np.exp(scores) * seen * np.tri(19, 33)
    total = weights.sum(-1, keepdims=True)
    for mask in [seen, np.where(seen, 0, -np.inf).astype(np.float32)]:
        out, logs = attention(
            q, k, v, mask, 0, True, scale=0.3, enable_gqa=True, return_logsumexp=True
        )
        np.testing.assert_allclose(out, weights / total @ v.repeat(2, 1), atol=2e-6)
        np.testing.assert_allclose(logs, np.log(total[..., 0]), atol=2e-6)


def test_out_is_filled_and_returned():
    q = normal(1, 2, 5, 4)
    out, logs = np.empty((5, 2, 4), np.float32).swapaxes(0, 1), np.empty((2, 5), np.float32)
    assert attention(q, q, q, out=out) is out
    np.testing.assert_array_equal(out, attention(q, q, q))
    assert attention(q, q, q, return_logsumexp=True, out=(None, logs))[1] is logs


def test_no_keys_give_zeros_and_no_queries_nothing():
    assert attention(normal(1, 2, 4), normal(2, 0, 4), normal(3, 0, 1)).tolist() == [[0], [0]]
    assert attention(normal(1, 0, 4), normal(2, 3, 4), normal(3, 3, 2)).shape == (0, 2)


def test_bad_arguments():
    q, k = normal(1, 4, 3, 8), normal(2, 2, 3, 8)
    for error, words, call in [
        (ValueError, "enable_gqa=True", lambda: attention(q, k, k)),
        (ValueError, "heads must divide", lambda: attention(k, q, q)),
        (ValueError, "dropout_p is 0.1", lambda: attention(q, q, q, dropout_p=0.1)),
        (ValueError, "value has rank 1", lambda: attention(q, q, q[0, 0])),
        (ValueError, "must broadcast", lambda: attention(q, q, q, np.ones((2, 2), bool))),
        (ValueError, "overlaps", lambda: attention(q, q, q, out=q)),
        (TypeError, "query is float64", lambda: attention(q.astype(float), q, q)),
        (TypeError, "is_causal must be", lambda: attention(q, q, q, is_causal="no")),
        (TypeError, "must be a tuple", lambda: attention(q, q, q, return_logsumexp=True, out=q)),
    ]:
        with pytest.raises(error, match=words):
            call()


def rms(difference):
    return difference.double().square().mean().sqrt().item()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize(
    ("heads", "queries", "keys", "size", "causal"),
    [(2, 197, 197, 64, False), (4, 70, 70, 32, True), (32, 1, 1100, 64, False)],
)
def test_the_error_is_near_pytorchs(torch, dtype, heads, queries, keys, size, causal):
    q, k, v = (
        torch.from_numpy(normal(seed, 1, length, heads, size)).transpose(1, 2)
        for seed, length in enumerate([queries, keys, keys])
    )
    q, k, v = (tensor.to(getattr(torch, dtype)) for tensor in (q, k, v))
    flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    exact = flash(q.double(), k.double(), v.double(), 0, causal)
    theirs = flash(q, k, v, 0, causal)
    ours = tuple(torch.empty_like(tensor) for tensor in theirs)
    attention(q, k, v, is_causal=causal, return_logsumexp=True, out=ours)
    for mine, peer, truth in zip(ours, theirs, exact, strict=True):
        assert rms(mine - truth) <= 1.5 * rms(peer - truth)


@pytest.mark.parametrize(("queries", "keys", "size"), [(2, 64, 128), (64, 8, 128), (64, 64, 512)])
def test_large_scores_are_as_accurate_as_a_blas_makes_them(torch, queries, keys, size):
    q = torch.from_numpy(9 * normal(1, 1, 512 // queries, queries, size))
    k, v = (torch.from_numpy(normal(seed, 1, 1, keys, size)) for seed in (2, 3))
    flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    truth = flash(q.double(), k.double(), v.double())[0]
    assert rms(torch.from_numpy(attention(q, k, v)) - truth) <= 1.5 * rms(flash(q, k, v)[0] - truth)


def test_pytorchs_backward_pass_takes_the_logsumexp(torch):
    q, k, v, grad = (torch.from_numpy(normal(seed, 1, 2, 40, 16)) for seed in range(4))
    mask = torch.zeros(40, 40)
    mask[3], mask[5], mask[7, 9:] = -torch.inf, torch.finfo().min, -torch.inf
    aten = torch.ops.aten
    theirs = aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, attn_mask=mask)
    ours = tuple(map(torch.from_numpy, attention(q, k, v, mask, return_logsumexp=True)))
    torch.testing.assert_close(ours, theirs)
    backward = aten._scaled_dot_product_flash_attention_for_cpu_backward
    torch.testing.assert_close(
        *(backward(grad, q, k, v, *saved, 0, False, attn_mask=mask) for saved in (ours, theirs))
    )
