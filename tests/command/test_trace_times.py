"""How a trace's time is divided, on the CPU and on a GPU. None of this starts PyTorch."""

import pytest
from made_up_traces import NO_PYTHON, coverage_of, cumsum, event, replayed, sum_of
from support import ENVIRONMENT, ROOT, listed, opmark, read_lines


@pytest.fixture(autouse=True)
def without_pytorch(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "OPMARK_PYTHON", NO_PYTHON)


def with_args(call, category="cpu_op", **args):
    named = {key.replace("_", " "): value for key, value in args.items()}
    return {**call, "cat": category, "args": {**call["args"], **named}}


CALLS = [event("aten::mm", 0, 50), cumsum(10, 20), event("aten::inner", 12, 1)]
CALLS += [cumsum(35, 10, length=6), event("aten::view", 60, 30)]  # these launch nothing
NUMBERED = [with_args(call, External_id=number) for number, call in enumerate(CALLS, 1)]
# The id of the call, a time within it, and the GPU's work.
WORK = [
    (1, 5, 640, "kernel"),
    (2, 11, 100, "kernel"),
    (2, 25, 200, "kernel"),
    (3, 12, 60, "gpu_memset"),
]


def work(time, kind="kernel", name="k", **args):
    return with_args(event(name, 900, time, tid=7), kind, **args)


def launch(start, tid=1, **args):
    return with_args(event("cudaLaunchKernel", start, 0.5, tid), "cuda_runtime", **args)


BY_ID = [work(time, kind, External_id=number) for number, _, time, kind in WORK]
# With wrong ids on the kernels, as some versions of PyTorch write them.
BY_TIME = [
    each
    for k, (_, start, time, kind) in enumerate(WORK, 100)
    for each in (launch(start, correlation=k), work(time, kind, correlation=k, External_id=4))
]
BY_ID_OF_LAUNCH = [
    each
    for k, (number, _, time, kind) in enumerate(WORK, 100)
    for each in (launch(0, 99, correlation=k, External_id=number), work(time, kind, correlation=k))
]


@pytest.mark.parametrize("links", [BY_ID, BY_TIME, BY_ID_OF_LAUNCH], ids=range(3))
def test_a_call_on_a_gpu_has_the_time_of_its_kernels(saved, tmp_path, links):
    path = saved(NUMBERED + links)
    rows = replayed(tmp_path, path)
    assert {case: row["trace_ns"] for case, row in rows.items()} == {sum_of(4): 360_000}
    (trace,) = read_lines(tmp_path / "replayed.jsonl")[0]["traces"]
    assert (trace["gpu"], trace["total_ns"], trace["covered_ns"]) == (True, 1_000_000, 360_000)
    assert trace["uncovered"] == [{"name": "aten::mm", "count": 1, "ns": 640_000}]
    assert "those of the kernels" in trace["notes"][0]


def test_graphs_and_transfers_count_but_are_not_covered(saved):
    graph = [launch(95, correlation=1), work(700, name="graphed", correlation=1, External_id=2)]
    transfer = work(300, "gpu_memcpy", "Memcpy HtoD", External_id=4)
    earlier = work(500, correlation=2)
    said = opmark("list", saved([*NUMBERED, *BY_TIME, *graph, transfer, earlier])).stderr
    assert "500 µs of kernels that were launched before the trace began" in said
    assert "50.0% of the time is in copies between devices, or in kernels that no" in said
    assert "18.0% of 2.00 ms" in said
    assert "graphed 35.0%, aten::mm 32.0%, Memcpy HtoD 15.0%" in said


def test_autograds_bookkeeping_is_no_operator_time(saved):
    node = [
        event("autograd::engine::evaluate_function: CumsumBackward0", 0, 90),
        event("CumsumBackward0", 1, 80),
    ]
    assert "100.0% of 20.0 µs" in coverage_of(saved([*node, cumsum(2, 20)]))


def test_compiling_is_no_operator_time(saved):
    compiling = with_args(event("backend_compile (dynamo_timed)", 0, 900), "user_annotation")
    path = saved([compiling, cumsum(5, 7, length=6), cumsum(900, 20)])
    assert "100.0% of 20.0 µs" in coverage_of(path)


def test_a_call_that_no_cpu_could_do_so_fast_is_no_case(saved):
    path = saved([cumsum(0, 20), cumsum(30, 20, length=1 << 33)])
    assert listed(path) == [sum_of(4)]
    assert "50.0% of the time is in calls that did no work" in opmark("list", path).stderr


def test_deep_nesting_is_read(saved):
    calls = [event(f"level{k % 7}", k, 200_000 - 2 * k) for k in range(50_000)]
    assert listed(saved([*calls, cumsum(300_000, 1)])) == [sum_of(4)]


def test_without_pytorch_it_says_what_to_install(saved):
    python = ROOT / "build/venv/bin/python"
    path = saved([cumsum(0, 1), event("aten::mm", 2, 1, **{"Input Dims": []})])
    done = opmark("list", path, env={"OPMARK_PYTHON": str(python)})
    assert done.stdout.splitlines() == [sum_of(4)]
    assert "pip install torch" in done.stderr
