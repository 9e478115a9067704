"""Faulty backends are found out, and cost one cell each."""

import re

import pytest
from support import cells, opmark

CASE = "transpose/shape=40x30"
OTHER = "transpose/shape=8x9"
BRIEFLY = ("--runs", 30, "--warmup", 0)


def cell_of(path, case=CASE):
    (cell,) = (c for c in cells(case, "-b", path, *BRIEFLY) if "_backward" not in c["op"])
    return cell


def transposing(body):
    return f"def transpose(x, out, *, perm):\n    {body}\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("pass", "elements differ"),
        ("x[...] = 0; out[...] = 0", "changed its input"),
        ("right(x, out, perm); x.view(np.uint32)[0, 0] += 1", "changed its input"),
        ("right(x, out, perm) if calls < 10 else None", "right at first"),
        ("right(x, out, perm); out[-1, -1] = out[0, 0]", "1 of 1200 elements"),
        ("out[...] = vars(os).setdefault('kept', x.T.copy())", "right at first"),
        ("return x", "returned float32 (40, 30)"),
        ("return x.T.astype(np.float64)", "returned float64"),
    ],
)
def test_a_wrong_result_gets_no_figure(plugin, body, reason):
    cell = cell_of(plugin(transposing(body)))
    assert cell["status"] == "wrong"
    assert reason in cell["reason"]
    assert not {"median_ns", "ratio", "fastest"} & set(cell)


@pytest.mark.parametrize(
    ("case", "body"),
    [
        ("shape=64", "out[...] = np.cumsum(x) * (1 + 1e-5)"),
        ("shape=64/dtype=float64", "out[...] = np.cumsum(x, dtype=np.float32)"),
        ("shape=8192/dtype=float16", "np.cumsum(x, out=out)"),
        ("shape=64/reverse=true", "np.cumsum(x, out=out)"),
        ("shape=64/exclusive=true", "np.cumsum(x, out=out)"),
        ("shape=64/dtype=int64", "out[...] = np.cumsum(x // 256, dtype=np.float64)"),
        ("shape=64", "np.cumsum(x, out=out); out[9] = np.nan"),
        ("shape=2097152", "out[...] = np.cumsum(x, dtype=float); out[-50:] = out[-51]"),
        # Right on the timed data, where the sums overflow, but not on data of mean zero.
        ("shape=200000/dtype=float16", "out[...] = np.cumsum(abs(x), dtype=np.float32)"),
    ],
)
def test_inexact_sums_are_wrong(plugin, case, body):
    path = plugin(f"def cumsum(x, out, **_):\n    {body}\n")
    cell = cell_of(path, f"cumsum/{case}")
    assert cell["status"] == "wrong"
    assert "exclusive=" not in cell["reason"]  # the variant that all of these would fail


def test_a_running_sum_of_equal_terms_is_right():
    (cell,) = cells("cumsum/shape=100000/strides=0", "-b", "numpy", *BRIEFLY)
    assert cell["status"] == "ok", cell["reason"]


@pytest.mark.parametrize(
    "condition",
    ["next(turns) % 2", "next(turns) % 2 == 0", "np.all(out.view(np.int32) == -1)"],
)
def test_skipped_calls_cannot_hide_in_a_sample(plugin, condition):
    path = plugin(f"""
        turns = iter(range(10**9))
        def transpose(x, out, *, perm):
            if not calls or {condition}:
                right(x, out, perm)
        """)
    assert cells(CASE, "-b", path, "--runs", 40, "--rounds", 4)[0]["status"] == "wrong"


def test_a_fresh_output_of_zero_pages_is_no_answer(plugin):
    path = plugin("def cumsum(x, out, **_):\n    np.cumsum(x[:-1], out=out[1:])\n")
    case = "cumsum/dtype=float64/shape=5000000/exclusive=true/out=fresh"
    assert "out[0] is" in cells(case, "-b", path, "--runs", 1, "--warmup", 0)[0]["reason"]


def test_zeros_do_not_pass_for_small_values(plugin):
    path = plugin("def dequantize(x, out, **_):\n    out[...] = 0\n")
    cell = cell_of(path, "dequantize/shape=64/scale=1e-8")
    assert (cell["status"], cell["error"]) == ("wrong", 1)


@pytest.mark.parametrize(
    ("case", "source"),
    [
        # Both are right on the suite's own data.
        ("eq/shape=8x8", "def eq(a, b, out, **_): out[...] = True"),
        ("lt/shape=8x8", "def lt(a, b, out, **_): np.less(a, b, out=out)"),
        ("ge/shape=8x8/scalar=42", "def ge(a, out, *, scalar, **_): out[...] = a >= scalar"),
        ("quantize/shape=64/dtype=qint8", "def quantize(x, out, **_): out[...] = x"),
        (
            "GridGenerator/transform_type=warp/shape=1x2x4x4",
            "def GridGenerator(x, out, **_): out[...] = (x + np.indices((4, 4))) / 1.5 - 1",
        ),
        (
            "GridGenerator_backward/transform_type=warp/shape=1x2x4x4",
            "def GridGenerator_backward(grad, out, **_): out[...] = 1 / 1.5",
        ),
        (
            "GridGenerator_backward/transform_type=affine/shape=2x6/target_shape=512x512",
            "def GridGenerator_backward(grad, out, **_):\n"
            "    y, x = (np.indices((512, 512)) + 0.5) / 256 - 1\n"
            "    out[...] = np.tensordot(grad, [x, y, x * 0 + 1], [(2, 3), (1, 2)]).reshape(2, 6)",
        ),
        (
            "random_uniform/shape=100000",
            "def random_uniform(out, **_): out[...] = np.random.default_rng(1).random(out.shape)",
        ),
        (
            "random_normal/shape=1000000",
            "def random_normal(out, **_): out[...] = np.random.normal(0, 1.02**0.5, out.shape)",
        ),
    ],
    ids=lambda value: value.split("/")[0][:24],
)
def test_shortcuts_in_other_families_are_wrong(plugin, case, source):
    cell = cells(case, "-b", plugin(source), *BRIEFLY)[0]
    assert cell["status"] == "wrong"
    assert not re.search("align_corners=|loc=|low=", cell["reason"])  # those are not the flaw


SAMPLING_WITH_OPMARK = """
import opmark

def BilinearSampler(x, grid, out, **modes):
    opmark.bilinear_sample(x, grid.transpose(0, 2, 3, 1), out=out, **{{**modes, **{modes}}})
    {forward}

def BilinearSampler_backward(grad, x, grid, grad_x, grad_grid, **modes):
    out = (grad_x, grad_grid.transpose(0, 2, 3, 1))
    opmark.bilinear_sample_backward(grad, x, grid.transpose(0, 2, 3, 1), out=out, **modes)
    {backward}
"""


@pytest.mark.needs_package
@pytest.mark.parametrize(
    ("faults", "statuses"),
    [
        ({}, ["ok", "ok"]),
        ({"modes": {"padding": "border"}}, ["wrong", "ok"]),
        ({"modes": {"align_corners": False}}, ["wrong", "ok"]),
        ({"forward": "out[...] = out.astype(np.float16)"}, ["wrong", "ok"]),
        ({"backward": "grad_x[0, 1, 20, 20] += 0.01"}, ["ok", "wrong"]),
        ({"backward": "grad_grid *= 1.001"}, ["ok", "wrong"]),
    ],
)
def test_sampling_is_checked_closely_in_both_passes(plugin, faults, statuses):
    source = SAMPLING_WITH_OPMARK.format(**{"modes": {}, "forward": "", "backward": "", **faults})
    results = cells("BilinearSampler/shape=1x2x40x40", "-b", plugin(source), *BRIEFLY)
    assert [cell["status"] for cell in results] == statuses


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed", "signal 11"),
        ("print('my last words', flush=True); os._exit(7)", "crashed", "my last words"),
        ("sys.exit(0)", "crashed", "exited"),
        ("1 / 0", "crashed", "ZeroDivisionError"),
        ("""os.write(3, b'{"batches_ns": [1e308]}\\n')""", "crashed", "lacks the times|garbled"),
        ("os.write(3, b'{}\\n')", "crashed", "lacks the times|garbled"),
        ("time.sleep(100)", "timeout", "--timeout"),
        ("raise NotImplementedError('too tall')", "unsupported", "too tall"),
    ],
)
def test_a_failure_costs_one_cell(plugin, fault, status, reason):
    path = plugin(transposing(f"if len(x) == 40: {fault}\n    right(x, out, perm)"))
    results = cells(CASE, OTHER, "-b", path, "-b", "opmark", "--timeout", 2, *BRIEFLY)
    assert [cell["status"] for cell in results] == [status, "ok", "ok", "ok"]
    # A forged reply is "garbled" if the real one arrives in the same read.
    assert any(words in results[0]["reason"] for words in reason.split("|"))


def test_a_failure_at_another_thread_count_costs_its_cells(plugin):
    path = plugin(transposing("right(x, out, perm)") + "def set_threads(n): assert n == 1\n")
    results = cells(CASE, "-b", path, "-b", "opmark", "--threads", "1,2", "--runs", 1)
    assert [cell["status"] for cell in results] == ["ok", "ok", "crashed", "ok"]


def test_only_strict_turns_a_failure_into_a_status(plugin):
    run = ("run", CASE, "-b", plugin(transposing("pass")), *BRIEFLY)
    assert "wrong" in opmark(*run).stdout
    opmark(*run, "--strict", status=3)
    # Unsupported is no failure.
    opmark("run", "cumsum/shape=4", *run[2:], "-b", "opmark", "--strict", status=0)


def test_a_case_too_large_is_skipped_with_its_bytes():
    large, small = cells("cumsum/shape=1000000000000", CASE, "-b", "opmark", *BRIEFLY)
    assert (large["status"], small["status"]) == ("skipped", "ok")
    assert int(large["reason"].split()[1]) >= 8e12


def test_what_a_backend_prints_stays_out_of_the_results(plugin):
    assert cell_of(plugin(transposing("print('{'); right(x, out, perm)")))["status"] == "ok"
