"""Runs the library's C tests, cross-compiled for 64-bit Arm, under qemu."""

import os
import subprocess

import pytest
from support import ROOT

pytestmark = pytest.mark.arm
ARM = ROOT / "build/arm"
LIBRARIES = ROOT / "build/arm-libraries/usr/lib/aarch64-linux-gnu"
# qemu 7.2 itself aborts when the child of a threaded process starts a thread.
PROGRAMS = {path.stem for path in ROOT.glob("tests/lib/test_*.c")} - {"test_fork"}


def emulate(*command, **settings):
    qemu = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"]
    return subprocess.run(
        [*qemu, "-E", f"LD_LIBRARY_PATH={LIBRARIES}", *command],
        capture_output=True,
        text=True,
        check=False,
        timeout=1800,
        env={**settings, **os.environ},
    )


def test_the_command_reads_suites():
    done = emulate(ARM / "opmark", "list", "cumsum", "--dtype", "float16")
    assert done.stdout.startswith("cumsum/dtype=float16/"), done.stderr


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_program(name):
    done = emulate(ARM / "tests" / name, OPMARK_CHECK_ISA="neon", OPMARK_CHECK_SCALE="0.1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED" in done.stderr
