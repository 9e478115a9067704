"""`opmark record` and `with opmark.record(...)`, on scripts as users write them."""

import json
import re
import signal
import subprocess
import sys

import pytest
from support import BUILD, ENVIRONMENT, OPMARK, ROOT, opmark, refusal

TORCH = ROOT / "build/peers/torch/bin/python"

pytestmark = pytest.mark.skipif(not TORCH.exists(), reason="needs `make peers`")


def entries(path, key="case"):
    """The counts and times in a recording, by case or by the name of what is not covered."""
    lines = re.findall(rf'^- {{count: (\d+), ns: (\d+), {key}: (".*")', path.read_text(), re.M)
    return {json.loads(name): (int(count), int(ns)) for count, ns, name in lines}


def counts(path, key="case"):
    return {name: count for name, (count, _) in entries(path, key).items()}


def of(path, operator):
    return {case: n for case, n in counts(path).items() if case.startswith(f"aten.{operator}/")}


def record(folder, source, *arguments, **options):
    (folder / "script.py").write_text(source)
    return opmark("record", "--python", TORCH, "script.py", *arguments, cwd=folder, **options)


WHOLE_SCRIPT = """
import os, sys, threading
os.environ["OMP_NUM_THREADS"] = "1"
assert "torch" not in sys.modules and __name__ == "__main__"
import torch, beside
print(sys.argv[1:])

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 5)
        self.register_buffer("table", torch.arange(5.0).cos())

    def forward(self, x):
        return self.layer(x) * self.table + torch.rand(1)

model = Model()
torch.save(model.state_dict(), "weights.pt")
model.load_state_dict(torch.load("weights.pt"))
model.double()
x = torch.randn(3, 8, dtype=torch.float64)
with torch.no_grad():
    for _ in range(4):
        model(x)
Model()
os.chdir("/")
threading.Timer(0.1, x.sin).start()
sys.exit(0)
"""


def test_a_whole_script_without_its_set_up(tmp_path):
    (tmp_path / "beside.py").write_text("")
    done = record(tmp_path, WHOLE_SCRIPT, "--steps", "3", "-o", "m.yaml", "--", "-o", "own")
    assert done.stdout == "['--steps', '3', '-o', 'own']\n"
    assert counts(tmp_path / "m.yaml") == {
        "aten.t/dtype=float64/self=5x8:const": 4,
        "aten.addmm/dtype=float64/self=5:const/mat1=3x8/mat2=8x5@1,8:const": 4,
        "aten.mul.Tensor/dtype=float64/self=3x5/other=5:const": 4,
        "aten.empty.memory_format/size=1": 4,
        "aten.uniform_/dtype=float32/self=1": 4,
        "aten.add.Tensor/dtype=float64/self=3x5/other=float32:1": 4,
        "aten.sin/dtype=float64/self=3x8": 1,
    }
    assert "threads: [1]" in (tmp_path / "m.yaml").read_text()
    assert "--overwrite" in record(tmp_path, "print('ran')", "-o", "m.yaml", status=2).stderr


BLOCKS = """
import concurrent.futures, contextlib, os, pathlib, threading, time
import opmark, torch
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_map
from torch.utils.flop_counter import FlopCounterMode

x = torch.randn(4, 16)
x.tan()
with opmark.record("outer.yaml"):
    x.sin()
    with opmark.record("inner.yaml"):
        x.cos()

def same_when_recorded(name, step):
    torch.manual_seed(0)
    expected = step()
    torch.manual_seed(0)
    with opmark.record(name):
        torch.testing.assert_close(step(), expected, rtol=0, atol=0)

encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 2).eval()
big, waves = torch.randn(1 << 16), torch.randn(9, dtype=torch.complex64)
with torch.no_grad():
    same_when_recorded("fast.yaml", lambda: encoder(x[None]))
    same_when_recorded("random.yaml", lambda: (torch.bernoulli(big.sigmoid()), torch.rand(3)))
with torch.inference_mode():
    expected = torch.fft.irfft(waves.conj().resolve_conj(), norm="forward")
    assert torch.allclose(torch.fft.hfft(waves), expected)
    same_when_recorded("lazy.yaml", lambda: torch.fft.hfft(waves))
    layer = nn.Linear(16, 3)
    with torch.autocast("cpu", cache_enabled=False):
        same_when_recorded("autocast.yaml", lambda: (layer(x), torch.einsum("ab,cb", x, x)))

model = nn.Sequential(nn.Linear(16, 6).requires_grad_(False), nn.BatchNorm1d(6), nn.Linear(6, 2))
for kind in ("foreach", "fused"):
    optimiser = torch.optim.AdamW(model[1:].parameters(), **{kind: True})
    with opmark.record(f"{kind}.yaml"):
        for _ in range(6):
            model(x).sum().backward()
            optimiser.step()
            optimiser.zero_grad()
assert model[1].num_batches_tracked == 12
many = [torch.ones(2) for _ in range(300)]
with opmark.record("long.yaml"):
    torch._foreach_neg_(many)
with opmark.record("rows.yaml"):
    [big[: k + 1] for k in range(99)], x**2.0, x**0.3

@torch.library.custom_op("mine::tokenize", mutates_args=())
def tokenize(x: torch.Tensor, text: str) -> torch.Tensor:
    return x.clone()

table, tokens = nn.Embedding(50000, 4), torch.arange(31337, 31370)
with opmark.record("indices.yaml"), torch.no_grad():
    table(tokens[:1]), table(tokens.flip(0)), table(tokens[None] + 18630)
    x.masked_select(x < 99)
    table.weight[31341], table.weight[31342:31344], table.weight[-2:], tokenize(x, "patient 31343")

class Wrapper(torch.Tensor):
    def __new__(cls, inner):
        self = torch.Tensor._make_wrapper_subclass(cls, (1,))
        self.inner = inner
        return self

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return func(*tree_map(lambda t: getattr(t, "inner", t), args), **kwargs or {})

@torch.library.custom_op("mine::nap", mutates_args=())
def nap(x: torch.Tensor) -> torch.Tensor:
    naps.append(1)
    time.sleep(0.2 if len(naps) == 1 else 0.01)
    return x.clone()

naps, wrapped, sparse = [], Wrapper(x), x.to_sparse()
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
with opmark.record("odd.yaml"):
    wrapped.exp()
    torch.empty(77, device="meta").exp()
    sparse.abs()
    for _ in range(3):
        nap(x)
    pool.submit(x.erf).result()
    thread = threading.Thread(target=x.floor)
    thread.start(), thread.join()
    torch.compile(lambda x: x.sinh().cosh())(x)
assert len(naps) == 3
with FlopCounterMode(display=False) as flops, opmark.record("flops.yaml"):
    big.view(256, 256) @ big.view(256, 256)
assert flops.get_total_flops() == 2 * 256**3

with contextlib.suppress(ZeroDivisionError), opmark.record("inner.yaml"):
    x.ceil(), 1 / 0
pathlib.Path("notes.yaml").write_text("mine")
with contextlib.suppress(FileExistsError), opmark.record("notes.yaml"):
    raise AssertionError

from opmark_worker.recording import watcher
watcher.last_cache_bytes = lambda device: 1 << 20
small, large = nn.Linear(128, 128, False), [nn.Linear(256, 256, False) for _ in range(5)]
for name, layers in (("warm", [small]), ("cold", large)):
    with opmark.record(f"{name}.yaml"), torch.no_grad():
        y = torch.ones(64, layers[0].in_features)
        for each in layers * 2:
            y = each(y)
"""


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    record(folder, BLOCKS)
    return folder


def test_blocks_decide_and_may_nest(blocks):
    sin, cos = (f"aten.{name}/dtype=float32/self=4x16" for name in ("sin", "cos"))
    assert counts(blocks / "inner.yaml") == {cos: 1}
    assert counts(blocks / "outer.yaml") == {sin: 1, cos: 1}
    assert of(blocks / "model.yaml", "cos") == {cos: 1}
    assert of(blocks / "model.yaml", "tan") == {}


def test_the_model_keeps_its_fast_path(blocks):
    assert list(of(blocks / "fast.yaml", "_transformer_encoder_layer_fwd").values()) == [2]


def test_autocast_casts_a_weight_that_stays_constant(blocks):
    assert list(of(blocks / "autocast.yaml", "addmm")) == [
        "aten.addmm/dtype=bfloat16/self=3:const/mat1=4x16/mat2=16x3@1,16:const"
    ]
    assert all("bfloat16" in case for case in of(blocks / "autocast.yaml", "bmm"))


def test_training_leaves_only_frozen_weights_constant(blocks):
    path = blocks / "foreach.yaml"
    assert of(path, "addmm") == {
        "aten.addmm/dtype=float32/self=6:const/mat1=4x16/mat2=16x6@1,16:const": 6,
        "aten.addmm/dtype=float32/self=2/mat1=4x6/mat2=6x2@1,6": 6,
    }
    (norm,) = of(path, "native_batch_norm")
    assert "weight=6:variable" in norm
    assert norm.endswith("for_backward=true")
    assert list(of(path, "native_batch_norm_backward").values()) == [6]
    assert list(of(blocks / "fused.yaml", "_fused_adamw_").values()) == [6]


def test_a_step_size_that_changes_makes_one_case(blocks):
    assert list(of(blocks / "foreach.yaml", "_foreach_addcdiv_.ScalarList").values()) == [6]
    assert sorted(counts(blocks / "rows.yaml").values()) == [1, 1, 99]


def test_a_long_list_is_cut_into_parts(blocks):
    assert sorted(case.count("+") + 1 for case in counts(blocks / "long.yaml")) == [44, 256]


def test_ranges_are_kept_and_tokens_are_not(blocks):
    path = blocks / "indices.yaml"
    assert {case.split("indices=int64:")[1] for case in of(path, "embedding")} == {
        "1",
        "33:28672..32768",
        "1x33:49152..50000",
    }
    assert "mask=bool:4x16:1..2" in path.read_text()
    rows = "aten.slice.Tensor/dtype=float32/self=50000x4:const/start=0/end=2"
    assert counts(path)[rows] == 2
    assert counts(path, "name") == {"mine::tokenize": 1}
    assert not re.search(r"313[3-6]\d", " ".join(counts(path)))


def test_subclasses_threads_and_compiled_code_are_seen(blocks):
    names = ("exp", "erf", "floor", "sinh", "cosh")
    assert counts(blocks / "odd.yaml") == {
        "mine.nap/dtype=float32/x=4x16": 3,
        **{f"aten.{name}/dtype=float32/self=4x16": 1 for name in names},
    }
    assert counts(blocks / "odd.yaml", "name") == {"aten::abs on sparse_coo tensors": 1}


def test_a_first_call_counts_as_the_others(blocks):
    _, ns = entries(blocks / "odd.yaml")["mine.nap/dtype=float32/x=4x16"]
    assert 0.029e9 < ns < 0.2e9


def test_weights_are_cold_if_the_model_overfills_the_cache(blocks):
    assert of(blocks / "warm.yaml", "mm") == {
        "aten.mm/dtype=float32/self=64x128/mat2=128x128@1,128:const": 2
    }
    assert of(blocks / "cold.yaml", "mm") == {
        "aten.mm/dtype=float32/self=64x256/mat2=256x256@1,256:const:cold": 10
    }


def test_a_block_loses_no_file(blocks):
    assert (blocks / "notes.yaml").read_text() == "mine"
    assert "ZeroDivisionError" in (blocks / "inner.unfinished1.yaml").read_text()
    assert of(blocks / "inner.unfinished1.yaml", "ceil")


def test_what_cannot_run_here_is_not_covered(blocks, saved):
    stranger = '- {count: 2, ns: 1, case: "aten.sin/self=4/tomorrow=true"}\n'
    path = saved((blocks / "odd.yaml").read_text() + stranger)
    done = opmark(
        "list", path, blocks / "foreach.yaml", blocks / "fused.yaml", blocks / "indices.yaml"
    )
    assert "aten.erf/dtype=float32/self=4x16" in done.stdout
    assert "cannot run 2 of its cases" in done.stderr
    assert "torch.compile ran eagerly" in done.stderr
    assert re.search(r"the most left out: mine::nap \d\d\.\d%", done.stderr)
    assert done.stderr.count("the cases cover 100.0%") == 2


FAILING = "import torch\ntorch.ones(3).sin()\ntorch.ones(2) @ torch.ones(3)"


def test_a_script_that_fails_keeps_what_it_did(tmp_path):
    said = record(tmp_path, FAILING, status=2).stderr
    assert 'script.py", line 3' in said
    assert "opmark_worker" not in said
    assert list(counts(tmp_path / "model.yaml")) == ["aten.sin/dtype=float32/self=3"]
    # The next attempt may replace that file, and one without calls leaves it alone.
    assert "exited with status 7" in record(tmp_path, "raise SystemExit(7)", status=7).stderr
    assert "called no PyTorch operator" in record(tmp_path, "pass", status=2).stderr
    assert "unfinished" in (tmp_path / "model.yaml").read_text()


def test_ctrl_c_ends_an_endless_script_with_its_recording(tmp_path):
    source = "import torch\nx = torch.ones(3).sin()\nprint(flush=True)\nwhile True: x.cos()"
    (tmp_path / "script.py").write_text(source)
    with subprocess.Popen(
        [OPMARK, "record", "--python", TORCH, "-m", "script"],
        cwd=tmp_path,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        running.stdout.readline()
        running.send_signal(signal.SIGINT)
    assert running.returncode == 130
    assert of(tmp_path / "model.yaml", "sin")


def test_mistakes_are_refused_before_the_script_runs(tmp_path):
    script, bare = tmp_path / "script.py", ROOT / "build/venv/bin/python"
    script.write_text("print('ran')")
    assert "name the script" in refusal("record")
    assert "cannot read nowhere.py" in refusal("record", "nowhere.py")
    assert "pip install torch" in refusal("record", script, "--python", bare)
    assert "cannot run the Python" in refusal("record", script, "--python", tmp_path / "python")
    known = ("record", script, "--python", TORCH, "--overwrite", "-o")
    assert "folder does not exist" in refusal(*known, tmp_path / "no/m.yaml")
    assert "would replace" in refusal(*known, script)


def test_the_active_environment_comes_first(tmp_path):
    (tmp_path / "script.py").write_text("import sys; print(sys.executable)")
    (tmp_path / "bin").mkdir()
    wrapper = tmp_path / "bin/python"
    wrapper.write_text(f'#!/bin/sh\necho active\nexec {TORCH} "$@"\n')
    wrapper.chmod(0o755)
    env = {"OPMARK_PYTHON": "", "VIRTUAL_ENV": str(tmp_path)}
    assert "active" in opmark("record", "script.py", cwd=tmp_path, env=env, status=2).stdout


@pytest.mark.needs_package
def test_importing_opmark_does_not_import_pytorch():
    code = "import opmark, sys; opmark.record; assert 'torch' not in sys.modules"
    env = {**ENVIRONMENT, "PYTHONPATH": str(BUILD / "python")}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)
