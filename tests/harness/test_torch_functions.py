"""opmark.bench on PyTorch's tensors and modules. One process with PyTorch makes all the calls."""

import json
import os
import subprocess

import pytest
from support import BUILD

TORCH = BUILD / "peers/torch/bin/python"
pytestmark = [
    pytest.mark.needs_package,
    pytest.mark.skipif(not TORCH.exists(), reason="needs `make peers`"),
]

SCRIPT = """
import copy, json, torch, opmark
torch.manual_seed(0)

def verdicts(functions, *args):
    rows = opmark.bench(functions, *args, time=0.005).rows
    return [row.get("reason") or row.get("checked") or row["status"] for row in rows]

net = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.BatchNorm1d(32), torch.nn.GELU())
rough = copy.deepcopy(net)
rough[2].approximate = "tanh"
x = torch.randn(64, 16).T
found = {"modules": verdicts([net, lambda x: net[2](net[1](net[0](x))), rough], x)}
found["batches"] = int(net[1].num_batches_tracked)

def step(w, state, half, ids):
    (w[ids] ** 2).sum().backward()
    state.mul_(0.5).add_(w.grad)
    return {"top": half.max(0), "norm": half.float().norm().item()}

def by_hand(w, state, half, ids, factor=2):
    w.grad = torch.zeros_like(w).index_add_(0, ids, factor * w.detach()[ids])
    state.copy_(0.5 * state + w.grad)
    return {"norm": half.float().square().sum().sqrt(), "top": tuple(half.max(0))}

w, state = torch.randn(40, 8, requires_grad=True), torch.ones(40, 8)
arguments = w, state, torch.randn(9, 5).bfloat16(), torch.randint(40, (30,))
found["step"] = verdicts([step, by_hand, lambda *a: by_hand(*a, factor=2.001)], *arguments)
found["untouched"] = w.grad is None and bool((state == 1).all())
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found():
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    return json.loads(subprocess.check_output([TORCH, "-c", SCRIPT], env=env))


def test_modules_and_closures_over_their_weights_are_judged(found):
    assert [each == "ok" for each in found["modules"]] == [True, True, False]
    assert found["batches"] == 0


def test_gradients_updates_and_nested_results_are_judged(found):
    assert found["step"][:2] == ["ok", "ok"]
    assert "state" in found["step"][2]
    assert found["untouched"]
