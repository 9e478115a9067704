"""Peaks, TF32, throttling, memory and margins, on the emulator.

Its device memory is the host's, so these plug-ins need no kernels. A launch takes 1/32 ms.
"""

import subprocess

import pytest
from support import ROOT, refusal
from test_emulated import CASE, EMULATED, cells, report, run

pytestmark = [
    pytest.mark.needs_package,
    pytest.mark.skipif(not EMULATED.exists(), reason="the emulator is for x86-64"),
]

LAUNCH_NS = 31250
PRODUCT = """
import ctypes, os
import numpy as np
PARAMETERS, TENSORS = {{"a": np.ndarray, "b": np.ndarray}}, "cuda"
CASES = ["a=48x64/b=64x40"]
def reference(a, b): return a @ b
def flops(a, b): return 2 * a.size * b.shape[1]
runtime, held = ctypes.CDLL("{runtime}"), ctypes.c_void_p()

def on_host(x, more=0):
    flat = np.ctypeslib.as_array((ctypes.c_float * (x.size // 4 + more)).from_address(x.pointer))
    return flat if more else flat.reshape(x.shape)
def exact(a, b, out): on_host(out)[...] = on_host(a).astype(float) @ on_host(b)
def cut(x, bits): return (on_host(x).view("u4") >> 23 - bits << 23 - bits).view("f4")
def tf32(a, b, out): on_host(out)[...] = cut(a, 10) @ cut(b, 10)
def bfloat16(a, b, out):
    a, b = ((on_host(x).view("u4") + 0x8000 >> 16 << 16).view("f4") for x in (a, b))
    on_host(out)[...] = a @ b
def obedient(a, b, out):
    allowed = os.environ["TRITON_F32_DEFAULT"] == "tf32"
    assert os.environ.get("NVIDIA_TF32_OVERRIDE") == (None if allowed else "0")
    (tf32 if allowed else exact)(a, b, out)
def overruns(a, b, out):
    exact(a, b, out)
    on_host(out, 2)[-1] = 0
def hoards(a, b, out):
    if not held:  # so a later case needs memory only in a new process
        runtime.cudaMalloc(ctypes.byref(held), ctypes.c_size_t(1 << 30))
    exact(a, b, out)
def starves(a, b, out): raise RuntimeError("RESOURCE_EXHAUSTED: no room for 9 GiB")
kernels = exact, tf32, bfloat16, obedient, overruns, hoards, starves
IMPLEMENTATIONS = {{each.__name__: each for each in kernels}}
"""


@pytest.fixture
def product(tmp_path):
    path = tmp_path / "product.py"
    path.write_text(PRODUCT.format(runtime=EMULATED / "libemulator.so"))
    return lambda *names: [path, *(f"--backend={path}:{name}" for name in names)]


@pytest.mark.parametrize("allowed", [False, True])
def test_tf32_is_right_only_where_it_is_allowed(product, allowed):
    whole = report(*product("exact", "obedient", "tf32", "bfloat16"), f"--tf32={allowed}")
    exact, obedient, *_ = results = whole["results"]
    assert [c["status"] for c in results] == ["ok", "ok", "ok" if allowed else "wrong", "wrong"]
    assert whole["runs"][0]["settings"]["tf32"] == exact.get("tf32", False) == allowed
    assert (obedient["error"] > 1e-5) == allowed
    assert exact["flops_dtype"] == ("tf32" if allowed else "float32")
    launches, depth = (4, 8192) if allowed else (1, 1024)
    peak_ns = launches * LAUNCH_NS * exact["flops"] / (2 * 4096**2 * depth)
    assert exact["compute_ns"] == pytest.approx(peak_ns, rel=1e-4)


def test_tf32_needs_a_gpu_and_spares_built_in_operators():
    assert "--tf32 needs --device cuda" in refusal("run", CASE, "--tf32")
    single, double = cells("rfftn/shape=8", "rfftn/dtype=float64/shape=8", "-b", "opmark", "--tf32")
    assert (single["flops_dtype"], double["flops_dtype"]) == ("float32", "float64")
    assert "tf32" not in single
    assert double["compute_ns"] == pytest.approx(8 * single["compute_ns"], rel=1e-4)


def test_memory_is_counted_and_given_back(product):
    path, *backends = product("exact", "hoards", "starves", "overruns")
    results = cells(path, "product/a=48x64/b=64x40", "product/a=8x8/b=8x8", *backends)
    tensors = 4 * (48 * 64 + 64 * 40 + 48 * 40)
    exact, hoards, starves, overruns = (c for c in results if "48" in c["case"])
    assert (exact["peak_bytes"], hoards["peak_bytes"]) == (tensors, tensors + (1 << 30))
    assert all(c["peak_bytes"] > 1 << 30 for c in results if c["backend"] == "hoards")
    assert starves["status"] == "skipped"
    assert "the GPU is out of memory" in starves["reason"]
    assert "2 elements past the end of out" in overruns["reason"]


def test_a_native_overrun_is_found(tmp_path):
    source = """
    #include <opmark/plugin.h>
    static om_plugin_result run(om_plugin_call *call) {
        ((float *)call->outputs[0].data)[-3] = 0;
        return OM_PLUGIN_OK;
    }
    static const om_plugin_op ops[] = {{"transpose", run}, {0}};
    OM_PLUGIN(.ops = ops, .device = OM_DEVICE_CUDA);
    """
    command = ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", "-xc", "-", "-o", tmp_path / "a.so"]
    subprocess.run(command, input=source, text=True, check=True)
    for cell in cells(CASE, f"{CASE}/out=fresh", "-b", tmp_path / "a.so"):
        assert "3 elements before the start" in cell["reason"]


def test_throttled_samples_are_taken_again(product):
    briefly = {"EMULATED_GPU_SLOW_FROM": "45", "EMULATED_GPU_SLOW_UNTIL": "60"}
    (native,) = cells(CASE, "-b", "opmark", "--runs", 8, env=briefly)
    (python,) = cells(*product("exact"), "--runs", 8, env=briefly)
    assert native["samples_ns"] == [LAUNCH_NS] * 8
    assert native["limit_ns"] == LAUNCH_NS
    for cell in (native, python):
        assert cell["samples_dropped"] > 0
        assert "throttled" not in cell


def test_a_clock_that_stays_low_is_reported():
    flags = ("--device", "cuda", "-b", "opmark", "--runs", 8, "--warmup", 0)
    done = run(EMULATED / "opmark", "run", CASE, *flags, env={"EMULATED_GPU_SLOW_FROM": "45"})
    assert "retaken, throttled" in done.stdout
