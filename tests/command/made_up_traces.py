"""Small traces for tests, and a way to read them without waiting for PyTorch."""

import json

from support import opmark, read_lines

NO_PYTHON = "/nonexistent/python"


def replayed(folder, *arguments):
    """The rows of the shortest possible run, by case."""
    path = folder / "replayed.jsonl"
    path.unlink(missing_ok=True)
    opmark("run", *arguments, "-b", "opmark", "--runs", 1, "--warmup", 0, "--quiet", "-o", path)
    return {row["case"]: row for row in read_lines(path)[1:] if row["type"] == "result"}


def coverage_of(path):
    """The last line that `opmark list` says about the file, without the file's name."""
    return opmark("list", path).stderr.splitlines(keepends=True)[-1].split(f"{path}: ")[1]


def event(name, start, duration, tid=1, **args):
    head = {"ph": "X", "cat": "cpu_op", "name": name, "pid": 1, "tid": tid}
    return {**head, "ts": start, "dur": duration, "args": args}


def cumsum(start, duration, length=4, axis="0", tid=1):
    arguments = {
        "Concrete Inputs": ["", axis, ""],
        "Input type": ["float", "Scalar", ""],
        "Input Strides": [[1], [], []],
        "Input Dims": [[length], [], []],
    }
    return event("aten::cumsum", start, duration, tid, **arguments)


def sum_of(length):
    return f"cumsum/dtype=float32/shape={length}/out=fresh"


EVENTS = [
    {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main"}},
    {**event("step", 0, 1000), "cat": "user_annotation"},
    event("autograd::engine::evaluate_function: Outer", 10, 50),
    cumsum(10, 20),  # starts with the call around it
    {**cumsum(12, 5, length=5), "name": "aten::cumsum_"},  # within a case
    cumsum(12, 10.5, length=6, tid=2),  # at the same time, but on another thread
    cumsum(60, 9.5),  # starts as the first ends
    event("aten::cat", 70, 22, **{"Input Dims": [[[2], [3]], []], "Input type": ["TensorList"]}),
    cumsum(92, 8, axis="3"),  # no valid case
]
TRACE = json.dumps({"schemaVersion": 1, "traceEvents": EVENTS, "traceName": "t"}, indent=1)
IDS = [sum_of(4), sum_of(6)]
COVERAGE = (
    "the cases cover 40.0% of 100 µs of operator time; "
    "the most left out: Outer 30.0%, aten::cat 22.0%, aten::cumsum 8.0%\n"
)
