"""The CUDA sources on the emulator, and the real build on a machine without a driver."""

import json
import os
import subprocess
import sys

import pytest
from support import BUILD, ENVIRONMENT, ROOT, opmark, refusal

EMULATED = BUILD / "emulated"
EVERY_OPERATOR = "every-operator"
ON_EMULATOR = {**ENVIRONMENT, "LD_LIBRARY_PATH": str(EMULATED)}
CASE = "transpose/shape=40x30"

pytestmark = pytest.mark.skipif(not EMULATED.exists(), reason="the emulator is for x86-64")


def run(*command, status=0, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env={**ON_EMULATOR, **(env or {})},
        **options,
    )
    assert done.returncode == status, (done.stdout + done.stderr)[-5000:]
    return done


def report(*arguments, **options):
    flags = ("--device", "cuda", "--format", "json", "--quiet", "--runs", 2, "--warmup", 0)
    return json.loads(run(EMULATED / "opmark", "run", *flags, *arguments, **options).stdout)


def cells(*arguments, **options):
    return report(*arguments, **options)["results"]


def test_each_kernel_agrees_with_the_cpus():
    assert run(BUILD / "tests/cuda/test_gpu").stderr.count("PASSED") == 5


def test_transforms_that_cufft_will_not_plan_go_through_a_dense_copy():
    picky = {"EMULATED_CUFFT_PLANS": "dense"}
    done = run(BUILD / "tests/cuda/test_gpu", "transforms_agree", env=picky)
    assert "[       OK ] transforms_agree" in done.stdout
    own, peer = cells(
        "fftn/dtype=complex64/shape=6x4/axes=0", "-b", "opmark", "-b", "cufft", env=picky
    )
    assert (own["status"], peer["status"]) == ("ok", "unsupported")
    (cell,) = cells("rfftn/shape=6x4", "-b", "opmark", env={"EMULATED_CUFFT_PLANS": "none"})
    assert "cuFFT cannot plan this transform" in cell["reason"]


@pytest.mark.parametrize("backend", ["opmark", "cufft"])
def test_every_operator_passes_its_reference(backend):
    every_cell = cells(EVERY_OPERATOR, "-b", backend, "--runs", 1)
    results = [cell for cell in every_cell if not cell.get("lacks_operator")]
    assert results
    excused = ["ok"] if backend == "opmark" else ["ok", "unsupported"]
    assert [(c["case"], c["reason"]) for c in results if c["status"] not in excused] == []
    declared = {cell["op"] for cell in results}
    assert {cell["op"] for cell in results if cell["status"] == "ok"} == declared


def test_a_run_records_its_gpu_and_its_limit():
    whole = report(CASE, "-b", "opmark", "-b", "numpy", "--device", "cuda:1", "--cold")
    (cell,) = whole["results"]
    assert (cell["status"], cell["device"], cell["cold"]) == ("ok", "cuda", True)
    assert cell["limit_share"] == 1  # one launch each, and the flush is outside the events
    assert not cell.get("ungated")
    assert "emulator" in whole["runs"][0]["gpu"]["name"]
    assert "CPU only" in whole["runs"][0]["missing"]["numpy"]
    assert "no GPU 2" in run(EMULATED / "opmark", "run", "--device", "cuda:2", status=2).stderr


def test_a_full_gpu_skips_the_case():
    limited = {"EMULATED_GPU_BYTES": "100000"}
    large, small = cells("transpose/shape=300x300", CASE, "-b", "opmark", env=limited)
    assert (large["status"], small["status"]) == ("skipped", "ok")
    assert "out of memory" in large["reason"]


def test_a_broken_context_costs_one_cell():
    failing = {"EMULATED_GPU_FAILS_ABOVE": "9"}
    large, small = cells("transpose/shape=300x300", CASE, "-b", "opmark", env=failing)
    assert (large["status"], small["status"]) == ("crashed", "ok")
    assert "illegal memory access" in large["reason"]


GPU_PLUGIN = """
import ctypes, opmark
TENSORS = "cuda"
runtime, non_blocking = ctypes.CDLL("{runtime}"), ctypes.c_void_p()
runtime.cudaStreamCreateWithFlags(ctypes.byref(non_blocking), 1)

def view(x):
    strides = tuple(step // 4 for step in x.__cuda_array_interface__["strides"])
    address = x.__cuda_array_interface__["data"][0]
    return opmark.cuda.Array(x, address, 0, "float32", x.shape, strides)

def transpose(x, out, *, perm):
    def work():
        opmark.transpose(view(x), perm, out=view(out))
    def aside():
        with opmark.cuda.stream(non_blocking.value):
            work()
    {body}
"""


@pytest.mark.needs_package
def test_plugins_are_timed_whole_on_any_stream(tmp_path):
    bodies = {
        "plain": "work()",
        "waits": "work(); opmark.cuda.synchronize()",
        "aside": "aside()",
        "waits_aside": "aside(); runtime.cudaStreamSynchronize(non_blocking)",
        "twice": "work(); aside()",
        "idle": "pass",
    }
    for name, body in bodies.items():
        source = GPU_PLUGIN.format(body=body, runtime=EMULATED / "libemulator.so")
        (tmp_path / f"{name}.py").write_text(source)
    backends = [word for name in bodies for word in ("-b", tmp_path / f"{name}.py")]
    *timed, idle = cells(CASE, *backends, env={"PYTHONPATH": str(BUILD / "python")})
    assert [cell.get("ungated", False) for cell in timed] == [False, True, False, True, False]
    assert [cell["median_ns"] / timed[0]["median_ns"] for cell in timed] == [1, 1, 1, 1, 2]
    assert idle["status"] == "wrong"


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("EMULATED_GPU_COMPUTE_MODE", "3", "GPU 0 is in exclusive-process mode"),
        ("EMULATED_GPU_LEAKS_STREAMS", "1", "lets a non-blocking stream run ahead"),
    ],
)
def test_a_gpu_that_cannot_be_timed_is_refused(variable, value, cause):
    done = run(
        EMULATED / "opmark", "run", CASE, "--device", "cuda", status=2, env={variable: value}
    )
    assert cause in done.stderr


@pytest.mark.needs_package
def test_the_python_api():
    done = run(sys.executable, "-m", "pytest", "-q", ROOT / "tests/cuda/on_gpu.py", cwd=ROOT)
    assert " passed" in done.stdout


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a driver")
def test_what_is_missing_is_said():
    built = (BUILD / "opmark-gpu.so").exists()
    assert ("no NVIDIA driver" if built else "without CUDA") in refusal("run", "--device", "cuda")
    done = run(BUILD / "tests/cuda/test_gpu", status=2, env={"LD_LIBRARY_PATH": ""})
    assert ("no NVIDIA driver" if built else "kernels are missing") in done.stderr
    assert "unavailable" in opmark("backends", "cub").stdout
