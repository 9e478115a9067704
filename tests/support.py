"""Runs the built command as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("OPMARK_BUILD", "build")
OPMARK = BUILD / "opmark"
# Inductor's vector code takes several times as long to compile, so only one test asks for it.
ENVIRONMENT = {**os.environ, "OPMARK_PYTHON": sys.executable, "TORCHINDUCTOR_VEC_ISA_OK": "0"}


def opmark(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [OPMARK, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**ENVIRONMENT, **(env or {})},
        timeout=600,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, **options):
    """The message of a command that must end as bad input, with nothing on stdout."""
    done = opmark(*arguments, status=2, **options)
    assert done.stdout == ""
    return done.stderr


def listed(*arguments):
    return opmark("list", *arguments).stdout.splitlines()


def cells(*arguments, **options):
    """The results of a run, with the figures that reports add."""
    done = opmark("run", *arguments, "--format", "json", "--quiet", **options)
    return json.loads(done.stdout)["results"]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
