"""What needs PyTorch on a real GPU. check.sh runs this, with the kit's command on the PATH."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import opmark

DEVICE = "cuda"
MODEL = """
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.TransformerEncoderLayer(64, 4, 128, 0.0, batch_first=True)
    def forward(self, x): return self.layer(x)
def get_inputs(): return [torch.randn(2, 32, 64)]
def get_init_inputs(): return []
"""
STREAMS = """
import torch
TENSORS, aside = "torch", torch.cuda.Stream()
def transpose(x, out, *, perm):
    with torch.cuda.stream({stream}):
        out.copy_(x.permute(perm))
    {then}
"""


def command(*arguments):
    done = subprocess.run(["opmark", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def cells(*arguments):
    """All of them are ok."""
    flags = ("--device", DEVICE, "--format", "json", "--quiet", "--runs", 8)
    results = json.loads(command("run", *arguments, *flags))["results"]
    assert results
    assert [(c["backend"], c["case"], c["reason"]) for c in results if c["status"] != "ok"] == []
    return results


def test_work_on_another_stream_is_timed(tmp_path):
    ways = [("None", ""), ("aside", ""), ("aside", "aside.synchronize()")]
    for k, (stream, then) in enumerate(ways):
        (tmp_path / f"way{k}.py").write_text(STREAMS.format(stream=stream, then=then))
    backends = (f"--backend={tmp_path}/way{k}.py" for k in range(len(ways)))
    plain, aside, waits = cells("transpose/shape=4096x4096", *backends)
    assert [c.get("ungated", False) for c in (plain, aside, waits)] == [False, False, True]
    assert min(aside["median_ns"], waits["median_ns"]) > 0.7 * plain["median_ns"]


def test_products_stay_below_their_peaks():
    dtypes = ("float32", "float64", "float16", "bfloat16")
    ids = [f"aten.mm/dtype={dtype}/self=1024x2048/mat2=2048x1024" for dtype in dtypes]
    exact, (rounded,) = cells(*ids, "-b", "torch"), cells(ids[0], "-b", "torch", "--tf32")
    assert {cell["flops_dtype"] for cell in (*exact, rounded)} == {*dtypes, "tf32"}
    for cell in (*exact, rounded):
        print(f"peak in {cell['flops_dtype']}: {cell['flops'] / cell['compute_ns']:.0f} GFLOP/s")
        assert cell["compute_ns"] < 1.1 * cell["median_ns"]
        assert cell["peak_bytes"] >= cell["bytes"]
    assert all(cell["error"] < 1e-5 for cell in exact if cell["dtype"] == "float32")
    assert rounded["error"] > 1e-5 or torch.cuda.get_device_capability() < (8, 0)


def test_the_triton_example():
    pytest.importorskip("triton")
    ids = [
        f"aten._softmax/dtype={d}/self=300x1000/dim=-1/half_to_float=false"
        for d in ("float32", "float16")
    ]
    cells(*ids, "-b", Path(__file__).with_name("triton_plugin.py"))


def test_a_training_step_is_recorded_and_replayed(tmp_path):
    step = f"Model().to('{DEVICE}')(get_inputs()[0].to('{DEVICE}')).square().sum().backward()"
    (tmp_path / "train.py").write_text(MODEL + step)
    command(
        "record", "-o", tmp_path / "step.yaml", "--python", sys.executable, tmp_path / "train.py"
    )
    assert f"device: {DEVICE}" in (tmp_path / "step.yaml").read_text()
    operators = {c["op"] for c in cells(tmp_path / "step.yaml", "-b", "torch", "--all-cases")}
    assert "aten.native_layer_norm_backward" in operators
    assert any("attention" in name for name in operators)


def test_a_module_file(tmp_path):
    (tmp_path / "encoder.py").write_text(MODEL)
    cells(tmp_path / "encoder.py", "-b", "torch")


def test_bench():
    functions = {"plain": lambda x: x * x, "square": lambda x: x.square(), "off": lambda x: x * 2}
    results = opmark.bench(functions, torch.randn(512, 512, device=DEVICE))
    found = [(row["device"], row["status"]) for row in results.rows]
    assert found == [(DEVICE, "ok"), (DEVICE, "ok"), (DEVICE, "wrong")]
