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
import copy, json, pathlib, pickle, sys, torch, opmark
from opmark import _shipping
torch.manual_seed(0)
found = {}

def verdicts(functions, *args):
    rows = opmark.bench(functions, *args, time=0.005).rows
    found.setdefault("cost", (rows[0].get("flops"), rows[0]["bytes"]))
    return [row.get("reason") or row.get("checked") or row["status"] for row in rows]

net = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.BatchNorm1d(32), torch.nn.GELU())
rough = copy.deepcopy(net)
rough[2].approximate = "tanh"
x = torch.randn(64, 16).T
found["modules"] = verdicts([net, lambda x: net[2](net[1](net[0](x))), rough], x)
found["batches"] = int(net[1].num_batches_tracked)

def step(w, state, half, ids, hidden):
    hidden.relu_()
    (w[ids] ** 2).sum().backward()
    state.mul_(0.5).add_(w.grad)
    return {"top": half.max(0), "norm": half.float().norm().item()}

def by_hand(w, state, half, ids, hidden, factor=2):
    hidden.clamp_min_(0)
    w.grad = torch.zeros_like(w).index_add_(0, ids, factor * w.detach()[ids])
    state.copy_(0.5 * state + w.grad)
    return {"norm": half.float().square().sum().sqrt(), "top": tuple(half.max(0))}

w, state = torch.randn(40, 8, requires_grad=True), torch.ones(40, 8)
arguments = w, state, torch.randn(9, 5).bfloat16(), torch.randint(40, (30,)), 2 * w
found["step"] = verdicts([step, by_hand, lambda *a: by_hand(*a, factor=2.001)], *arguments)
found["untouched"] = w.grad is None and bool((state == 1).all())

class Tells(torch.nn.Module):
    def forward(self, x):
        return x + torch.compiler.is_compiling()

in_place, settings = Tells(), {"backend": "eager", "dynamic": True}
in_place.compile(**settings)
compiled = [torch.compile(each, **settings) for each in (Tells(), lambda x: Tells.forward(0, x))]
with _shipping.Shipment(pathlib.Path(sys.argv[1])) as shipment:
    files = [shipment.add_function(k, "", each) for k, each in enumerate([*compiled, in_place])]
sent = [pickle.loads(file.read_bytes().partition(b"\\n")[2]) for file in files]
found["compiled"] = [each(torch.zeros(1)).item() for each in sent], sent[0].dynamo_ctx._dynamic
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    command = [TORCH, "-c", SCRIPT, tmp_path_factory.mktemp("sent")]
    return json.loads(subprocess.check_output(command, env=env))


def test_modules_and_closures_over_their_weights_are_judged(found):
    assert [each == "ok" for each in found["modules"]] == [True, True, False]
    assert found["batches"] == 0


def test_what_is_compiled_arrives_compiled(found):
    assert found["compiled"] == [[1, 1, 1], True]


def test_flops_and_weights_are_counted(found):
    flops, moved = found["cost"]
    assert flops == 2 * 16 * 64 * 32
    assert 0 <= moved - 4 * (16 * 64 + 65 * 32 + 16 * 32) < 1000  # the rest is the batch norm's


def test_gradients_updates_and_nested_results_are_judged(found):
    assert found["step"][:2] == ["ok", "ok"]
    assert "state" in found["step"][2]
    assert found["untouched"]
