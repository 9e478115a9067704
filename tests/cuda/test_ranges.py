"""Runs ranges_on_gpu.py on the emulator."""

import os
import subprocess
import sys

import pytest
from support import BUILD, ROOT

EMULATED = BUILD / "emulated"


@pytest.mark.needs_package
@pytest.mark.skipif(not EMULATED.exists(), reason="the emulator is for x86-64")
def test_the_ends_of_each_range():
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", ROOT / "tests/cuda/ranges_on_gpu.py"],
        capture_output=True,
        text=True,
        env={**os.environ, "LD_LIBRARY_PATH": str(EMULATED)},
        check=False,
    )
    assert done.returncode == 0, done.stdout[-5000:]
