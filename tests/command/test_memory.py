"""Runs, reports and comparisons need little memory per case."""

import contextlib
import json
import select
import subprocess
from pathlib import Path

import pytest
from made_up import FORMATS, timed, write_results
from support import ENVIRONMENT, OPMARK

pytestmark = pytest.mark.needs_package  # and a build without sanitizers, which keep freed memory

OPERATORS = ["transpose", "cumsum", "eq", "fftn"]


def status_bytes(pid, key):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0])


def peaks(folder, count):
    """The peak memory of the command, report included, and the most seen in any worker."""
    suite, results = folder / f"{count}.yaml", folder / f"{count}.jsonl"
    shapes = [f"{1 + k % 12}x{1 + k // 12}" for k in range(count // len(OPERATORS))]
    suite.write_text(json.dumps([f"{op}/shape={shape}" for shape in shapes for op in OPERATORS]))
    flags = ["-b", "a=opmark", "-b", "b=opmark", "--runs", "1", "--warmup", "0", "-q", "--strict"]
    command, worker = [OPMARK, "run", suite, *flags, "-o", results], 0
    # The report fills the pipe, so the command is still there when it has been built.
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, pipesize=4096) as run:
        while not select.select([run.stdout], [], [], 0.01)[0]:
            for pid in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
                with contextlib.suppress(OSError, IndexError):  # it has just ended
                    if results.exists():  # before that, it may still be a fork of the command
                        worker = max(worker, status_bytes(pid, "RssAnon"))
        peak = status_bytes(run.pid, "VmHWM") - status_bytes(run.pid, "RssFile")
        assert run.stdout.read().count(b"/shape=") == count
    assert run.returncode == 0
    assert worker > 0
    return peak, worker


def test_ten_times_the_cases(tmp_path):
    (command, worker), (long_command, long_worker) = peaks(tmp_path, 60), peaks(tmp_path, 600)
    assert long_command - command < 540 * 3000
    assert long_worker - worker < 540 * 1000


ROWS = 6000


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its rows appear in every format, and in the tables of a traced model."""
    samples = [1000.5 + k for k in range(10)]
    more = {"op": "fftn", "count": 3, "trace_ns": 5000, "tags": ["model"]}
    rows = [
        timed(1, "ab"[k % 2], samples, **more) | {"case": f"fftn/dtype=float32/shape={2 + k // 2}"}
        for k in range(ROWS)
    ]
    return write_results(tmp_path_factory.mktemp("large") / "r.jsonl", rows, cases=ROWS // 2)


def peak_per_row(*arguments):
    """A small pipe keeps the command alive until nearly all of its output has been read."""
    peak = 0
    with subprocess.Popen([OPMARK, *arguments], stdout=subprocess.PIPE, pipesize=4096) as run:
        while run.stdout.read(1 << 16):
            with contextlib.suppress(IndexError):  # it has ended
                peak = max(peak, status_bytes(run.pid, "VmHWM") - status_bytes(run.pid, "RssFile"))
    assert run.returncode == 0
    assert peak > 0
    return peak / ROWS


@pytest.mark.parametrize("form", FORMATS)
def test_a_report_needs_little_memory_per_row(large, form):
    assert peak_per_row("report", large, "--format", form, "-o", "/dev/stdout") < 1000


def test_a_stored_comparison_needs_little_memory_per_row(large):
    assert peak_per_row("compare", large, large, "--format=json") < 3000
