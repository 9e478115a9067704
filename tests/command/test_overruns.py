"""A write outside a tensor fails its cell, in either worker."""

import pytest
from support import cells

CASES = ("transpose/shape=100x100", "transpose/shape=32x32/out=fresh", "transpose/shape=1024x1024")
BRIEFLY = ("--runs", 2, "--warmup", 0, "--time", 0.001)

# Which tensor, the first stray element of n, how many, and what becomes of the cell.
OVERRUNS = [
    ("out", "n", 7, "wrong", "7 elements past the end of "),
    ("out", "-1", 1, "wrong", "1 element before the start of "),
    ("x", "n", 1, "wrong", "1 element past the end of "),
    ("out", "n + 100000", 1, "crashed", "signal 11"),
    ("out", "-100000", 1, "crashed", "signal 11"),
]

IN_PYTHON = """
import ctypes
def transpose(x, out, *, perm):
    right(x, out, perm)
    n = out.size
    ctypes.memset({}.ctypes.data + 4 * ({}), 0, 4 * {})
"""
IN_C = """
    right(call);
    const int64_t n = call->outputs[0].shape[0];
    float *x = call->inputs[0].data, *out = call->outputs[0].data;
    (void)x, (void)out, (void)n;
    memset({} + ({}), 0, 4 * {})"""


@pytest.mark.parametrize(("tensor", "first", "count", "status", "reason"), OVERRUNS)
def test_an_overrun_fails(plugin, c_plugin, tensor, first, count, status, reason):
    stray = tensor, first, count
    sums = ("cumsum/shape=1000", "cumsum/shape=1024/out=fresh", "cumsum/shape=1048576")
    results = cells(*CASES, "-b", plugin(IN_PYTHON.format(*stray)), *BRIEFLY)
    results += cells(*sums, "-b", c_plugin(IN_C.format(*stray)), *BRIEFLY)
    assert [(cell["status"], reason in cell["reason"]) for cell in results] == [(status, True)] * 6


def test_an_overrun_fails_in_a_cold_run(plugin, c_plugin):
    stray = "out", "n", 7
    backends = ("-b", plugin(IN_PYTHON.format(*stray)), "-b", c_plugin(IN_C.format(*stray), "c"))
    results = cells(CASES[0], "cumsum/shape=99/out=fresh", *backends, "--cold", *BRIEFLY)
    assert [cell["status"] for cell in results] == ["wrong", "unsupported", "unsupported", "wrong"]


def test_reading_a_vector_past_the_end_is_allowed(c_plugin):
    path = c_plugin("right(call); (void)((volatile float *)call->inputs[0].data)[1024 + 15]")
    assert cells("cumsum/shape=1024", "-b", path, *BRIEFLY)[0]["status"] == "ok"
