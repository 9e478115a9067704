import textwrap

import pytest

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np

calls = 0

def right(x, out, perm):
    global calls
    calls += 1
    np.copyto(out, x.transpose(perm))
"""


@pytest.fixture
def plugin(tmp_path):
    """Writes a plug-in, in which right() transposes and counts its calls."""

    def write(source, name="mine"):
        path = tmp_path / f"{name}.py"
        path.write_text(PRELUDE + textwrap.dedent(source))
        return path

    return write
