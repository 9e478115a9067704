"""The frameworks beside NumPy and PyTorch, each in the environment that `make peers` gave it."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from declared import EVERY_OPERATOR, broken_promises, operators
from peers import interpreter
from support import cells, opmark

pytestmark = pytest.mark.needs_package

HERE = Path(__file__).parent
WIDE_RANGE = "random_randint/dtype=int64/shape=100000/low=0/high=6000000000000000000"
LARGE_MEAN = "random_poisson/dtype=float32/shape=100000/lam=10000000"
WITH_OWN_WEIGHTS = ("jax", "tensorflow", "onnxruntime")
QUICK_COMPILES = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}

# The frameworks' own faults, which docs/reference/backends.md explains. They may get fixed.
FLAWS = {
    "jax": {WIDE_RANGE: "wrong", LARGE_MEAN: "wrong"},
    "tensorflow": {WIDE_RANGE: "wrong", "cumsum/dtype=float16/shape=700": "wrong"},
    "mxnet": {
        WIDE_RANGE: "wrong",
        LARGE_MEAN: "wrong",
        "random_uniform/dtype=float16/shape=1000000": "wrong",
    },
    "onnxruntime": {
        "fftn/dtype=complex64/shape=360/axes=0": "wrong",
        "ifftn/dtype=complex128/shape=6x9x10/axes=1": "wrong",
    },
    "torch-compile": {WIDE_RANGE: "wrong", "rfftn/dtype=float32/shape=6x9x10/axes=0": "crashed"},
}


def run(backend, *cases):
    """Returns the cells of these cases. A known flaw must show as known, or be gone."""
    options = ("--runs", 2, "--warmup", 0, "--timeout", 300)
    named = f"{backend}@{interpreter(backend)}"
    results = cells(*cases, *FLAWS[backend], "-b", named, *options, env=QUICK_COMPILES)
    flawed = {cell["case"]: cell for cell in results if cell["case"] in FLAWS[backend]}
    for case, status in FLAWS[backend].items():
        assert flawed[case]["status"] in (status, "ok"), flawed[case]["reason"]
    return [cell for cell in results if cell["case"] not in flawed]


@pytest.mark.parametrize("backend", ["jax", "tensorflow", "mxnet"])
def test_every_declared_operator_is_right(backend):
    """MXNet's operators and tf.cumsum define opmark's, so this also checks the references.

    JAX and TensorFlow compile for each case, so they get only the examples.
    """
    backward = {entry["backward"] for entry in operators().values()}
    forward = [entry for name, entry in operators().items() if name not in backward]
    examples = [case for entry in forward for case in entry["examples"]]
    assert broken_promises(run(backend, *examples)) == []


def test_onnxruntime_is_right_on_edge_cases_too():
    """Its DFT is not accurate enough at every length, which FLAWS shows."""
    results = run("onnxruntime", EVERY_OPERATOR)
    inexact = [c for c in results if "fft" in c["op"] and "L2 error" in c.get("reason", "")]
    assert all(cell["case"] not in operators()[cell["op"]]["examples"] for cell in inexact)
    assert broken_promises([cell for cell in results if cell not in inexact]) == []


def test_onnxruntime_says_what_to_install():
    bare = interpreter("jax")
    assert "`pip install onnxruntime onnx`" in opmark("backends", f"onnxruntime@{bare}").stdout


def test_torch_compile_is_right():
    results = run(
        "torch-compile",
        "quantize/dtype=qint8/shape=33x47/strides=1,33/scale=0.3/zero_point=17",
        "sample_normal/dtype=float32/shape=3000/mu=2,2.5/sigma=1,3.7",
    )
    assert [cell["status"] for cell in results] == ["ok", "ok"]


def test_what_mxnet_lacks_is_named():
    reasons = {
        "transpose/shape=6x5/strides=10,2": "strides that skip",
        "transpose/dtype=bool/shape=6x5": "neither bool",
        "cumsum/dtype=uint16/shape=9": "no uint16",
        "random_negative_binomial/shape=9/k=2.5/p=0.5": "int32 for k",
    }
    results = cells(*reasons, "-b", f"mxnet@{interpreter('mxnet')}", status=2)
    assert [cell["status"] for cell in results] == ["unsupported"] * len(reasons)
    assert all(
        words in cell["reason"] for cell, words in zip(results, reasons.values(), strict=True)
    )


@pytest.mark.parametrize("backend", FLAWS)
def test_work_is_neither_folded_nor_left_running(backend):
    threads = "3"
    done = subprocess.run(
        [interpreter(backend), "-B", HERE / "finished_work.py", backend, threads],
        capture_output=True,
        text=True,
        env={**os.environ, "OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"},
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["finished"] == [True] * 8
    assert found["in_force"] == 3
    assert found["weights"] == ([True] * 4 if backend in WITH_OWN_WEIGHTS else [])
    if backend == "onnxruntime":  # it cannot be asked; its sessions must share one pool
        assert found["started"] == 3 - 1
    if backend == "jax":  # likewise
        assert found["threads"].count("tf_XLAEigen") == 3
