"""Runs, reports and comparisons need little memory per case."""

import contextlib
import json
import select
import subprocess
import time
from pathlib import Path

import pytest
from made_up import FORMATS, timed, write_results
from support import ENVIRONMENT, OPMARK

pytestmark = pytest.mark.needs_package  # and a build without sanitizers, which keep freed memory

OPERATORS = ["transpose", "cumsum", "eq", "fftn"]


def status_bytes(pid, key):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0])


def peak_bytes(pid):
    return status_bytes(pid, "VmHWM") - status_bytes(pid, "RssFile")


@contextlib.contextmanager
def run_into_pipes(folder, count):
    """Small pipes make the command wait until its results, and then its table, are read."""
    suite = folder / f"{count}.yaml"
    shapes = [f"{1 + k % 12}x{1 + k // 12}" for k in range(count // len(OPERATORS))]
    suite.write_text(json.dumps([f"{op}/shape={shape}" for shape in shapes for op in OPERATORS]))
    flags = ["-b", "a=opmark", "-b", "b=opmark", "--runs", "1", "--warmup", "0", "-q", "--strict"]
    command = [OPMARK, "run", suite, *flags, "-o", "/dev/stdout"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as run:
        assert b'"type":"run"' in run.stdout.readline()
        yield run
        assert run.stderr.read().count(b"/shape=") == count
    assert run.returncode == 0


def read_cases(run, count):
    for _ in range(2 * count):
        assert b'"status":"ok"' in run.stdout.readline()


def peak_with_report(run):
    select.select([run.stderr], [], [])
    return peak_bytes(run.pid)


def workers_bytes(run):
    """This may include a megabyte or two for a case, until the command waits for its pipe."""
    time.sleep(0.01)
    workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    assert len(workers) >= 2
    return sum(status_bytes(pid, "RssAnon") for pid in workers)


def test_ten_times_the_cases(tmp_path):
    with run_into_pipes(tmp_path, 60) as run:
        read_cases(run, 60)
        short_peak = peak_with_report(run)
    with run_into_pipes(tmp_path, 600) as run:
        read_cases(run, 200)  # by now, the plan caches are full
        early = min(workers_bytes(run) for _ in range(50))
        read_cases(run, 380)
        # Each of the two backends' workers may grow by 250 bytes per case.
        assert any(workers_bytes(run) - early < 2 * 380 * 250 for _ in range(3000))
        read_cases(run, 20)
        assert peak_with_report(run) - short_peak < 540 * 3000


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
                peak = max(peak, peak_bytes(run.pid))
    assert run.returncode == 0
    assert peak > 0
    return peak / ROWS


@pytest.mark.parametrize("form", FORMATS)
def test_a_report_needs_little_memory_per_row(large, form):
    flags = ("--format", form, "--all-cases", "-o", "/dev/stdout")
    assert peak_per_row("report", large, *flags) < 1000


def test_a_stored_comparison_needs_little_memory_per_row(large):
    assert peak_per_row("compare", large, large, "--format=json") < 3000
