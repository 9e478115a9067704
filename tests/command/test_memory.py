"""A run of many cases holds little more than the list of them."""

import contextlib
import json
import select
import subprocess
from pathlib import Path

import pytest
from support import ENVIRONMENT, OPMARK

pytestmark = pytest.mark.needs_package  # and a build without sanitizers, which keep freed memory

OPERATORS = ["transpose", "cumsum", "eq", "fftn"]


def status_bytes(pid, key):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0])


def peaks(folder, count):
    """The command's, with its report, and the largest that a worker is seen to reach."""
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
                    if results.exists():  # until then it may be a mere copy of the command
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
