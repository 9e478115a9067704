"""A formula whose terms cancel magnifies the rounding errors of its sums."""

import importlib

import numpy as np
import pytest
from mutation import Trial, judge_of

torch = pytest.importorskip("torch")
Plan = importlib.import_module("opmark_worker.verdict.plan").Plan
WIDTH = 64


def by_autograd(a, b):
    """The gradient of a normalised product. Each row of the product's own gradient sums to 0."""
    a, b = (torch.from_numpy(np.array(x, order="C")) for x in (a, b))
    y = torch.nn.functional.layer_norm(a.requires_grad_() @ b, [WIDTH])
    torch.nn.functional.silu(y).sum().backward()
    return a.grad.numpy()


def by_loops(a, b, eps=1e-5):
    def mean(x):
        return np.cumsum(x, 1)[:, -1:] / WIDTH

    centred = a @ b - mean(a @ b)
    scale = 1 / np.sqrt(mean(centred * centred) + eps)
    y = centred * scale
    sigmoid = 1 / (1 + np.exp(-y))
    slope = sigmoid * (1 + y * (1 - sigmoid))
    return scale * (slope - mean(slope) - y * mean(slope * y)) @ b.T


@pytest.mark.parametrize("seed", range(4))
def test_sums_in_order_are_right_although_pytorchs_are_more_accurate(seed):
    judge = judge_of(lambda rng: tuple(rng.random((2, WIDTH, WIDTH), np.float32)), by_autograd)
    operator = judge.library.named("op", None)
    operator.plan = lambda *_: Plan(lambda inputs: [by_autograd(*inputs)], lenient=True)
    trial = Trial(judge.case(operator, {}), {}, seed)
    trial.outputs[0][...] = by_loops(*trial.buffers)
    assert trial.judge().mismatch is None
    trial.outputs[0][...] = by_loops(*trial.buffers, eps=1e-3)
    assert trial.judge().mismatch
