"""Runs the cmocka programs, so that one command runs every test."""

import subprocess

import pytest
from support import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/*/test_*.c")))
def test_program(name):
    done = subprocess.run([BUILD / "tests" / name], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED" in done.stderr
