"""Runs the installed SciPy's own FFT tests with opmark.fft as SciPy's backend.

Usage: python tests/python/run_scipy_fft_tests.py [PYTEST OPTIONS]. Needs SciPy and Hypothesis.
"""

import sys
from collections import Counter

import pytest
import scipy.fft

import opmark

MODULES = [
    "scipy.fft.tests.test_basic",
    "scipy.fft.tests.test_multithreading",
    "scipy.fft.tests.test_helper",
    "scipy.fft.tests.test_fftlog",
    "scipy.fft._pocketfft.tests.test_basic",
]


class Backend:
    """opmark.fft, counting what it serves; and the pytest plug-in that installs it."""

    __ua_domain__ = opmark.fft.__ua_domain__

    def __init__(self):
        self.calls = Counter()
        self.tests = Counter()

    def __ua_function__(self, method, args, kwargs):
        self.calls["served"] += 1
        result = opmark.fft.__ua_function__(method, args, kwargs)
        if result is NotImplemented:
            self.calls.update(served=-1, declined=1)
        return result

    def pytest_collection_modifyitems(self, items):
        # The tests of SciPy's engine import its functions directly, which bypasses any backend.
        for module in {item.module for item in items if "_pocketfft" in item.module.__name__}:
            for name in opmark.fft.__all__:
                if hasattr(module, name):
                    setattr(module, name, getattr(scipy.fft, name))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        before = self.calls["served"]
        try:
            return (yield)
        finally:
            self.tests[self.calls["served"] > before] += 1


# Global, unlike set_backend, so that it holds on the tests' own threads; and set on import, so that
# it holds in their child processes, whose bits they compare with the parent's.
backend = Backend()
scipy.fft.set_global_backend(backend)
scipy.fft.register_backend("scipy")

if __name__ == "__main__":
    options = ["-q", "-p", "no:cacheprovider", "-c", "/dev/null", *sys.argv[1:]]
    status = pytest.main([*options, "--pyargs", *MODULES], plugins=[backend])
    print(
        f"{backend.tests[True]} tests reached opmark, which served {backend.calls['served']} calls"
    )
    print(f"and left {backend.calls['declined']} to SciPy")
    sys.exit(status)
