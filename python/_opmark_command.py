"""Starts the native command, which a wheel keeps in the package, beside its modules and libraries.

This is outside the package so that it need not wait for NumPy's import.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "opmark", "bin", "opmark")
    os.execve(program, sys.argv, {**os.environ, "OPMARK_OWN_PYTHON": sys.executable})
