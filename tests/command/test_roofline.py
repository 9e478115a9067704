"""Which limit a row gets. No test depends on the machine's speed: the flop counts are so far apart
that the same limit binds on any machine, however busy."""

import csv
import io
import platform
import shutil
import subprocess

import pytest
from support import ROOT, cells, listed, opmark

QUICK = ("--runs", 3)
OPERATOR = """
import numpy as np

PARAMETERS = {
    "dtype": ["float32", "float64", "float16", "bfloat16", "complex64", "complex128", "int8",
              "uint8", "int16", "int32", "int64"],
    "shape": tuple,
    "work": 1,
}
CASES = ["shape=8"]
VARIANTS = False

def inputs(rng, shape, dtype): return rng.integers(0, 99, shape).astype(dtype)
def reference(x): return x
def flops(x, work): return work
def copy(x, out): np.copyto(out, x)

IMPLEMENTATIONS = [copy]
"""


@pytest.fixture
def claim(tmp_path):
    """An operator that copies its input, and claims that this takes `work` flops."""
    path = tmp_path / "claim.py"
    path.write_text(OPERATOR)
    return path


def test_the_longer_of_the_two_times_is_the_limit(claim):
    few, many = cells(claim, *(f"claim/shape=65536/work={n}" for n in (2, 10**12)), *QUICK)
    assert (few["limit"], many["limit"]) == ("copy", "compute")
    assert few["limit_ns"] == few["memory_ns"] > few["compute_ns"] > 0
    assert many["limit_ns"] == many["compute_ns"] > many["memory_ns"] > 0
    assert many["limit_share"] == pytest.approx(many["compute_ns"] / many["time_ns"], rel=1e-3)
    assert "float32" in many["limit_method"]
    assert "float32" not in few["limit_method"]


def test_the_peak_is_a_rate_that_is_scaled_to_the_case(claim):
    """Doing these flops would take months."""
    (cell,) = cells(claim, f"claim/shape=8/work={10**18}", *QUICK)
    assert 0.01 < cell["flops"] / cell["compute_ns"] < 1000


def test_doing_fewer_flops_than_counted_is_no_alarm(claim):
    (cell,) = cells(claim, f"claim/shape=8/work={10**12}", *QUICK)
    assert (cell["status"], cell["limit_share"] > 1) == ("ok", True)
    assert "below_limit" not in cell


def test_each_dtype_has_its_peak(claim):
    peaks = {
        **{name: name for name in ("float32", "float64", "float16", "bfloat16", "int8", "int16")},
        **{"complex64": "float32", "complex128": "float64"},
        **{"uint8": "int8", "int32": "float32", "int64": "float64"},
    }
    rows = cells(claim, *(f"claim/dtype={name}/shape=8/work={10**9}" for name in peaks), *QUICK)
    assert [row["flops_dtype"] for row in rows] == list(peaks.values())
    for row in rows:
        assert (row["flops_dtype"] == "float64") == ("float64" in row["limit_method"])


@pytest.mark.parametrize("flags", [(), ("--cold",), ("--warmup", 0)])
def test_each_thread_count_has_its_peak(claim, flags):
    rows = cells(claim, f"claim/shape=8/work={10**9}", "--threads", "1,2", *QUICK, *flags)
    assert [row["limit_method"].split(", ")[-1] for row in rows] == ["1 thread", "2 threads"]


def test_only_a_case_with_flops_measures_the_peak():
    plain, fourier = cells("cumsum/shape=4096", "fftn/shape=4096", "-b", "opmark", *QUICK)
    assert plain["limit"] == "copy"
    assert not {"compute_ns", "memory_ns", "flops_dtype"} & set(plain)
    assert fourier["limit_ns"] == max(fourier["compute_ns"], fourier["memory_ns"])


def test_reports_name_the_limit_that_binds(claim, tmp_path):
    path = tmp_path / "r.jsonl"
    cases = [f"claim/shape=65536/work={n}" for n in (2, 10**12)]
    table = opmark("run", claim, *cases, *QUICK, "-o", path).stdout
    assert table.index("(copy)") < table.index(cases[1].split("/")[-1]) < table.index("(compute)")
    rows = csv.DictReader(io.StringIO(opmark("report", path, "--format", "csv").stdout))
    assert [row["limit"] for row in rows] == ["copy", "compute"]


def test_a_case_with_many_flops_gets_a_shard_to_itself(claim):
    cases = [f"claim/shape={n}" for n in (1000, 2000, 3000)] + [f"claim/shape=8/work={10**12}"]
    (only,) = listed(claim, *cases, "--shard", "1/2")
    assert only.endswith(f"work={10**12}")


RUN_EVERY_LOOP = """
#include <stdio.h>
#include "worker/peak_loops.c"

int main(void) {
    peak_loop loops[MAX_PEAK_LOOPS];
    for (int k = 0, count = peak_loops_available(loops); k < count; k++) {
        loops[k].run(3);
        puts(loops[k].name);
    }
}
"""
SSE = {"SSE2", "SSSE3"}
NEON = {"NEON", "NEON dot", "NEON FP16"}
NEWEST_ARM = NEON | {"NEON I8MM", "NEON BF16", "NEON BF16 dot", "SVE", "SVE I8MM", "SVE BF16"}


@pytest.mark.parametrize(
    ("arch", "cpu", "names"),
    [
        ("x86_64", "Nehalem", SSE),
        ("x86_64", "SandyBridge", SSE | {"AVX"}),
        ("x86_64", "Haswell", SSE | {"AVX2", "AVX2 FMA"}),
        ("aarch64", "cortex-a53", {"NEON"}),
        ("aarch64", "neoverse-n1", NEON),
        ("aarch64", "max", NEWEST_ARM),
    ],
)
def test_an_emulated_cpu_runs_the_loops_that_it_has(tmp_path, arch, cpu, names):
    compiler = ["cc"] if arch == "x86_64" else ["clang", f"--target={arch}-linux-gnu"]
    needed = [compiler[0], f"qemu-{arch}", f"{arch}-linux-gnu-ld"]
    if platform.machine() != "x86_64" or not all(map(shutil.which, needed)):
        pytest.skip(f"needs x86-64 and {', '.join(needed)}")
    program = tmp_path / "loops"
    flags = [
        f"-I{ROOT}/include",
        f"-I{ROOT}/tool",
        "-D_GNU_SOURCE",
        "-static",
        "-xc",
        "-",
        "-o",
        program,
    ]
    subprocess.run([*compiler, *flags], input=RUN_EVERY_LOOP, text=True, check=True)
    ran = subprocess.check_output([f"qemu-{arch}", "-cpu", cpu, program], text=True)
    assert set(ran.splitlines()) == names


def test_an_update_in_place_is_set_against_an_update_in_place(claim):
    updates = cells(ROOT / "examples/adamw.py", "adamw/shape=1000", *QUICK)
    assert {row["limit"] for row in updates} == {"copy"}
    assert all("update in place" in row["limit_method"] for row in updates)
    assert "update in place" not in cells(claim, *QUICK)[0]["limit_method"]
