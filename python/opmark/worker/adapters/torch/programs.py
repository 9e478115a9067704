"""The module of a module file, and the tests of an operator_benchmark file."""

from __future__ import annotations

from ...hosted import Case, Kernel
from .._declare import implements


@implements("module", "op_bench")
def program(case: Case) -> Kernel:
    from ...benchmark_files import backends

    return backends.eager(case)
