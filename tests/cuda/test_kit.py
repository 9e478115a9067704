"""The GPU kit as another machine sees it, with the emulator in the place of a GPU."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import BUILD, ROOT, read_lines

EMULATED = BUILD / "emulated"
SMALL, LARGE, FFT = "transpose/shape=40x30", "transpose/shape=300x300", "rfftn/shape=4x6"

pytestmark = [
    pytest.mark.needs_package,
    pytest.mark.skipif(not EMULATED.exists(), reason="the emulator is for x86-64"),
]


def make_kit(folder, modules):
    """The project's path is spoilt in every file, which hides the build as renaming it would."""
    made = folder / "made"
    subprocess.run([ROOT / "scripts/gpu-kit.sh", BUILD, made, modules], check=True)
    kit = made.rename(folder / "the kit")
    here = os.fsencode(BUILD.resolve())
    for file in kit.rglob("*"):
        assert not file.is_symlink()
        if file.is_file():
            file.write_bytes(file.read_bytes().replace(here, b"/" + b"?" * (len(here) - 1)))
    return kit


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def emulated_kit(tmp_path_factory):
    kit = make_kit(tmp_path_factory.mktemp("kit"), EMULATED)
    for suite in ("every_operator", "every_family", "cumsum"):
        (kit / f"{suite}.yaml").write_text(f"[{SMALL}, {LARGE}]")
    (kit / "test_gpu").rename(kit / "all_tests")
    script(kit / "test_gpu", 'exec all_tests "${1:-work_goes*}"')
    return kit


@pytest.fixture
def check(emulated_kit, tmp_path):
    """Runs check.sh where cuFFT is only in pip's folder, and gives all that it prints."""
    kit = shutil.copytree(emulated_kit, tmp_path / "the kit")
    from_pip = tmp_path / "site-packages/nvidia/cufft/lib"
    from_pip.mkdir(parents=True)
    shutil.copy(EMULATED / "libcufft.so.0", from_pip)
    (tmp_path / "suite.yaml").write_text(f"[{SMALL}, {LARGE}, {FFT}]")
    (tmp_path / "site-packages/torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    machine = {
        "PATH": f"{tmp_path}:{os.defpath}",
        "PYTHON": sys.executable,
        "PYTHONPATH": str(tmp_path / "site-packages"),
        "SUITE": "suite.yaml",
    }

    def run(*arguments, status=0, **env):
        done = subprocess.run(
            [kit / "check.sh", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=tmp_path,
            env={**machine, **env},
            check=False,
        )
        assert done.returncode == status, done.stdout[-5000:]
        return done.stdout

    run.kit = kit
    return run


def test_every_step_runs_without_the_build(check, tmp_path):
    script(tmp_path / "compute-sanitizer", 'echo "$*" >>sanitized')
    printed = check()
    for step in [
        "kernels",
        "operators",
        "suites",
        "frameworks",
        "python",
        "cumsum",
        "memcheck",
        "racecheck",
    ]:
        assert f"\n{step}: passed" in printed
    assert "--tool racecheck" in (tmp_path / "sanitized").read_text()
    rows = [row for row in read_lines(tmp_path / "gpu-results.jsonl") if row.get("op") == "rfftn"]
    assert {row["backend"]: row["status"] for row in rows} == {"opmark": "ok", "cufft": "ok"}
    assert "peer cub is missing: " in printed
    assert "aten: not run: " in printed
    assert "racecheck: passed" in (tmp_path / "gpu-results.log").read_text()
    assert read_lines(tmp_path / "gpu-results-operators.jsonl")[-1]["status"] == "ok"
    assert "All passed" not in printed
    assert "rfftn" in check("--exec", "opmark", "report", "gpu-results.jsonl")
    assert "already exists" in check(status=2)


@pytest.mark.parametrize("step", ["operators", "suites"])
@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ({"EMULATED_GPU_SKIPS_ABOVE": "9"}, "wrong"),
        ({"EMULATED_GPU_FAILS_ABOVE": "9"}, "crashed"),
        ({"EMULATED_GPU_BYTES": "200000"}, "skipped"),
    ],
    ids=["wrong", "crashed", "skipped"],
)
def test_a_failed_row_of_opmark_fails_the_check(check, step, fault, status):
    printed = check("--only", step, status=1, **fault)
    assert f"opmark is {status} on transpose/dtype=float32/shape=300x300" in printed
    assert f"{step}: FAILED" in printed


def test_a_missing_row_of_opmark_fails_the_check(check):
    (check.kit / "opmark").rename(check.kit / "real")
    script(check.kit / "opmark", '[ $1 = list ] || set -- "$@" --operators rfftn; exec real "$@"')
    assert "opmark has no row for transpose/" in check("--only", "suites", status=1)


def test_a_failed_peer_is_listed_but_fails_nothing(check, tmp_path):
    (tmp_path / "idle.py").write_text('TENSORS = "cuda"\ndef transpose(x, out, **_): pass')
    (check.kit / "opmark").rename(check.kit / "real")
    script(check.kit / "opmark", '[ $1 = list ] || set -- "$@" -b idle.py; real "$@"')
    printed = check("--only", "suites")
    assert "peer idle is wrong on transpose/dtype=float32/shape=40x30" in printed
    assert "All passed" not in printed


def test_the_steps_share_one_deadline(check):
    script(check.kit / "test_gpu", "[ $# = 1 ] || exec sleep 600")
    printed = check("--seconds", "1", status=1)
    for step in ("kernels", "operators", "suites"):
        assert f"{step}: out of time; run it alone with --only {step}" in printed
    assert "kernels" not in check("--only", "operators", "other.jsonl")


def test_an_interrupted_check_keeps_its_results(check, tmp_path):
    (check.kit / "opmark").rename(check.kit / "real")
    script(check.kit / "opmark", 'real "$@"; [ $1 = list ] || kill -TERM "$(cat pid)"')
    (check.kit / "check.sh").rename(check.kit / "real.sh")
    script(check.kit / "check.sh", 'echo $$ >pid; exec "$(dirname "$0")/real.sh" "$@"')
    assert "operators: interrupted" in check(status=130)
    assert "kernels: passed" in (tmp_path / "gpu-results.log").read_text()
    assert len(read_lines(tmp_path / "gpu-results-operators.jsonl")) == 3


def test_the_targets_come_from_the_rows():
    line, table = "cumsum/dtype=float32/shape=9000000", "cumsum/dtype=float32/shape=90x90"
    times = {
        ("transpose/a", 2e7): {"opmark": 105},
        ("transpose/small", 1e6): {"opmark": 900},
        ("lt/a", 2e7): {"opmark": 125},
        (line, 7e7): {"opmark": 100, "cub": 110, "torch": 100},
        (table, 7e7): {"opmark": 100, "cub": 10, "torch": 900},
        ("random_uniform/a", 1e6): {"opmark": 100, "curand": 50},
    }
    rows = [
        {"type": "result", "case": case, "op": case.split("/")[0], "backend": backend}
        | {"status": "ok", "bytes": size, "limit_ns": 100, "median_ns": ns}
        for (case, size), by_backend in times.items()
        for backend, ns in by_backend.items()
    ]
    printed = subprocess.check_output(
        ["awk", "-f", ROOT / "scripts/gpu-json.awk", "-f", ROOT / "scripts/gpu-targets.awk"],
        input="".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows),
        text=True,
    )
    assert [each.split(": ")[1].split(",")[0] for each in printed.splitlines()] == [
        "met; geometric mean 0.95 over 1",
        "MISSED; geometric mean 0.80 over 1",
        "met; geometric mean 1.10 over 1",
        "met; geometric mean 3.00 over 2",
        "MISSED; geometric mean 0.50 over 1",
        "not measured",
    ]


def test_a_step_that_cannot_run_is_not_passed(check, tmp_path):
    printed = check("--only", "python", status=1, PYTHON="false")
    assert "python: not run: false lacks NumPy or pytest" in printed
    script(tmp_path / "compute-sanitizer", "echo 'Error: Device not supported'; exit 1")
    assert "memcheck: not run: " in check("--only", "memcheck", status=1)
    assert "The steps are" in check("--only", "kernel", status=2)


def test_a_folder_that_is_no_kit_is_left_alone(tmp_path):
    (tmp_path / "lib").mkdir()
    command = [ROOT / "scripts/gpu-kit.sh", BUILD, tmp_path, EMULATED]
    assert subprocess.run(command, check=False).returncode == 1
    assert list(tmp_path.rglob("*")) == [tmp_path / "lib"]


@pytest.mark.skipif(not (BUILD / "libopmark_cuda.so").exists(), reason="needs nvcc")
def test_the_real_kit_is_small_and_needs_only_the_runtimes(tmp_path):
    kit = make_kit(tmp_path, BUILD)
    assert sum(file.stat().st_size for file in kit.rglob("*")) < 50 << 20
    programs = [kit / "opmark", kit / "test_gpu", *kit.rglob("*.so")]
    linked = subprocess.check_output([kit / "check.sh", "--exec", "ldd", *programs], text=True)
    others = {
        line.split()[0].split(".")[0]
        for line in linked.splitlines()
        if "=>" in line and str(kit) not in line
    }
    runtimes = {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}
    assert others <= runtimes | {"libcufft", "libcurand", "libnvJitLink"}
