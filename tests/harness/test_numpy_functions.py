"""opmark.run, bench and compare, on NumPy's arrays."""

import collections
import functools
import json
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

opmark = pytest.importorskip("opmark")
pytestmark = pytest.mark.needs_package

QUICK = {"time": 0.005}
RNG = np.random.default_rng(0)


def verdicts(functions, *args, **keywords):
    """For each function, "ok" or the reason."""
    rows = opmark.bench(functions, *args, **QUICK, **keywords).rows
    return [row.get("reason", row["status"]) for row in rows]


def cached(function):
    answers = []
    return lambda *args: (answers or answers.append(function(*args)) or answers)[0]


@pytest.fixture(scope="module")
def ranked():
    def softmax(x, axis):
        e = np.exp(x - x.max(axis, keepdims=True))
        return e / e.sum(axis, keepdims=True)

    def slow(x, axis, seconds):
        time.sleep(seconds)
        return softmax(x, axis)

    def raises(x, axis):
        return x.no_such_thing

    functions = [softmax, functools.partial(slow, seconds=0.002), raises]
    functions += [lambda x, axis: softmax(x, axis) * 1.0001, lambda x, axis: softmax(x, axis).T]
    return opmark.bench(functions, RNG.standard_normal((32, 99), np.float32), axis=1, **QUICK)


def test_functions_are_ranked_and_a_subtly_wrong_one_is_rejected(ranked):
    found = {row["backend"]: row for row in ranked.rows}
    assert list(found) == ["softmax", "slow", "raises", "<lambda>", "<lambda>#2"]
    assert [row["status"] for row in found.values()] == ["ok", "ok", "crashed", "wrong", "wrong"]
    assert found["softmax"]["fastest"]
    assert found["slow"]["median_ns"] > 2e6
    assert "return x.no_such_thing" in found["raises"]["reason"]
    assert "(99, 32), but the first function's is float32 (32, 99)" in found["<lambda>#2"]["reason"]
    with pytest.raises(AssertionError, match="<lambda> on function/of=float32:32x99"):
        ranked.check()


def test_results_are_printed_shown_and_saved(ranked, tmp_path):
    assert "vs fastest" in str(ranked)
    assert "<td" in ranked._repr_html_()
    assert "&lt;lambda&gt;#2" in ranked._repr_html_()
    starts = {"HTML": "<!doctype", "md": "# opmark", "csv": "case,", "json": "{\n", "jsonl": '{"t'}
    for extension, start in starts.items():
        ranked.save(tmp_path / f"r.{extension}")
        assert (tmp_path / f"r.{extension}").read_text().startswith(start)
    assert "opmark-function" not in (tmp_path / "r.jsonl").read_text()
    with pytest.raises(FileExistsError):
        ranked.save(tmp_path / "r.csv")
    with pytest.raises(ValueError, match=r"\.html"):
        ranked.save(tmp_path / "r.xlsx")
    frame = pytest.importorskip("pandas").DataFrame(ranked.rows)
    assert frame.set_index("backend")["time_ns"].idxmin() == "softmax"


def test_the_callers_own_values_and_layouts_are_timed():
    base = RNG.standard_normal((12, 20))
    given = [base[::-2, 1::3], np.broadcast_to(base[0], (3, 20)), base.T, np.array(["a", "bc"])]
    forms = [(x.strides, x.tolist()) for x in given]

    def slow_on_own(arrays, again, *, scale):
        assert again is arrays[0]
        if [(x.strides, x.tolist()) for x in arrays] == forms:
            time.sleep(0.003)
        return {"view": arrays[0][1:], "sum": float(arrays[1].sum() * scale), "text": arrays[3][1]}

    (row,) = opmark.bench(slow_on_own, given, given[0], scale=2, rounds=6, **QUICK).rows
    assert row["status"] == "ok"
    assert min(row["samples_ns"]) > 3e6


def test_an_update_is_checked_and_never_reaches_the_caller():
    x = RNG.standard_normal(500, np.float32)
    out, items = 2 * x, [3, 1, 2]  # `out` holds the answer already, as after a first try
    before = out.copy()

    def twice(x, out, items):
        np.multiply(x, 2, out=out)
        items.sort()

    def added(x, out, items):
        items[:] = sorted(items) if items == [3, 1, 2] else []
        return np.add(x, x, out=out)

    def unsorted(x, out, items):
        np.add(x, x, out=out)

    found = verdicts([twice, added, unsorted, lambda x, out, items: items.sort()], x, out, items)
    assert found[:2] == ["ok", "ok"]
    assert "items[0]" in found[2]
    assert "cached" in found[3]
    assert (items, out.tolist()) == ([3, 1, 2], before.tolist())


def test_any_names_will_do():
    def named(out):
        return {"a" + "k" * 99: out + 1, "b" + "k" * 99: out}

    assert verdicts([named], np.arange(9.0)) == ["ok"]


def positive_definite():
    a = RNG.standard_normal((20, 20))
    return a @ a.T + np.eye(20)


def checked_probabilities():
    def entropy(p):
        if abs(p.sum() - 1) > 1e-9:
            raise ValueError("not probabilities")
        return -(p * np.log(p)).sum()

    return lambda p: -(p / p.sum()) @ np.log(p), entropy, RNG.dirichlet(np.ones(50))


ASSUMING = {
    "orthogonal": lambda: (np.linalg.inv, lambda q: q.T, np.linalg.qr(positive_definite())[0]),
    "positive definite": lambda: (
        lambda a: 2 * np.log(np.diag(np.linalg.cholesky(a))).sum(),
        lambda a: np.linalg.slogdet(a)[1],
        positive_definite(),
    ),
    "sorted integers": lambda: (np.unique, lambda x: x[np.r_[True, x[1:] > x[:-1]]], np.arange(99)),
    "permutation": lambda: (
        np.argsort,
        lambda p: np.argsort(p, kind="stable"),
        RNG.permutation(99),
    ),
    "probabilities": checked_probabilities,
}


@pytest.mark.parametrize("kind", ASSUMING)
def test_a_function_may_rely_on_the_data_but_not_cache_its_answer(kind):
    first, honest, x = ASSUMING[kind]()
    found = verdicts([first, honest, cached(first)], x)
    assert found[:2] == ["ok", "ok"]
    assert "cached" in found[2]


def test_a_general_function_must_be_right_on_other_scales_and_signs():
    def shifted(x):
        return np.exp(x - x.max(1, keepdims=True))

    def first(x, gain, exp=shifted, eps=3e-8, size=np.abs):
        return exp(x) / exp(x).sum(1, keepdims=True), gain / (size(gain).mean() + eps)

    def by_logarithm(gain):
        return np.exp(np.log(gain))

    changes = [{"size": by_logarithm}, {"exp": np.exp}, {"eps": 0}, {"size": np.positive}]
    functions = [first, *(functools.partial(first, **each) for each in changes)]
    arguments = RNG.standard_normal((16, 99), np.float32), RNG.random(99, np.float32) + 0.1
    found = verdicts(functions, *arguments)
    assert found[:2] == ["ok", "ok"]
    assert "x was multiplied by 40" in found[2]
    assert "gain was multiplied by 1e-06" in found[3]
    assert "gain got random signs" in found[4]
    assert verdicts(functions[::2], *arguments, variants=False) == ["ok"] * 3


def test_ties_and_the_signs_of_vectors_are_free():
    def first(x, a):
        return x.argmax(1), np.argsort(x), (x > 0).sum(1), *np.linalg.svd(a, False)

    def other(x, a, wrong=None):
        u, s, vh = np.linalg.svd(a, False)
        right = [98 - x[:, ::-1].argmax(1), 98 - np.argsort(x[:, ::-1]), (x > 0).sum(1), -u, s, -vh]
        repeated = (np.sort(x)[..., None] == x[:, None]).argmax(2)
        faults = {0: x[:, :50].argmax(1), 1: repeated, 2: (x >= 0).sum(1), 5: vh}
        return [faults[k] if k == wrong else y for k, y in enumerate(right)]

    x, a = RNG.integers(-3, 3, (16, 99)).astype(np.float32), RNG.standard_normal((9, 5))
    x[0, 70] = 9
    faulty = [functools.partial(other, wrong=k) for k in (0, 1, 2, 5)]
    found = verdicts([first, other, *faulty], x, a, variants=False)
    assert [each[:6] for each in found] == ["ok", "ok", "out[0]", "out[1]", "out[2]", "out[5]"]
    unstable = [lambda x: x.argsort(kind="stable"), lambda x: 98 - np.argsort(x[:, ::-1])]
    assert [each == "ok" for each in verdicts(unstable, x)] == [True, False]


def test_none_need_be_more_precise_than_the_first_and_a_gather_reads_only_its_rows():
    def first(table, ids):
        return table[ids].astype(np.float32).cumsum(1).astype(float)

    functions = [first, lambda t, ids: t[ids].cumsum(1), lambda t, ids: t[ids].cumsum(1) * 1.0001]
    rows = opmark.bench(functions, RNG.random((500, 32)), np.arange(0, 80, 10), **QUICK).rows
    assert [row["status"] for row in rows] == ["ok", "ok", "wrong"]
    assert "as float32" in rows[1]["checked"]
    assert rows[0]["bytes"] == 2 * 8 * 32 * 8 + 8 * 8


def test_a_tolerance_admits_an_approximation_and_a_row_says_what_was_not_checked():
    functions = [lambda factor=factor: np.arange(99.0) * factor for factor in (1, 1 + 1e-9, 1.001)]
    rows = opmark.bench(functions, tolerance=1e8, bytes_moved=5000, **QUICK).rows
    assert [row["status"] for row in rows] == ["ok", "ok", "wrong"]
    assert "not whether they are cached" in rows[0]["checked"]
    assert rows[0]["bytes"] == 5000
    with pytest.raises(opmark.Error, match="tolerance must be a number above 0"):
        opmark.bench(functions, tolerance="1%")


def test_a_first_function_that_caches_is_caught_too():
    found = verdicts([cached(np.cumsum), np.cumsum], np.ones(99, np.float32))
    assert "cached" in found[0]
    assert found[1] == "ok"


def test_a_first_function_that_refuses_float64_still_rejects_a_wrong_one():
    def only_single(a, b):
        assert a.dtype == np.float32
        return np.cumsum(a[:, :, None] * b, 1)[:, -1]

    def exact(a, b):
        return (a.astype(float) @ b).astype(np.float32)

    a, b = RNG.random((8, 2000), np.float32), RNG.random((2000, 8), np.float32)
    found = verdicts([only_single, exact, lambda a, b: a[:, 1:] @ b[1:]], a, b)
    assert [each == "ok" for each in found] == [True, True, False]


def test_an_epsilon_that_depends_on_the_dtype_is_the_callers():
    def norm(x, eps=None):
        return x / np.sqrt((x * x).mean() + (eps or np.finfo(x.dtype).eps))

    functions = [norm, functools.partial(norm, eps=2.0**-23), functools.partial(norm, eps=2.0**-52)]
    found = verdicts(functions, 1e-3 * RNG.standard_normal(300, np.float32))
    assert [each == "ok" for each in found] == [True, True, False]


@pytest.mark.parametrize(
    "first",
    [
        lambda x: x + 1e-4 * np.random.default_rng().random(x.shape),
        lambda x: x * (np.random.random() < 0.999),
        lambda x: x[np.random.default_rng().random(x.shape) < 0.5],
    ],
    ids=["slightly", "seldom", "shapes"],
)
def test_a_random_first_function_makes_none_wrong(first):
    rows = opmark.bench([first, lambda x: x + 0], RNG.random(2000), **QUICK).rows
    assert [(row["status"], "random" in row["checked"]) for row in rows] == [("ok", True)] * 2


def test_an_object_starts_each_call_afresh_and_a_generator_is_random():
    def pushes(x, queue):
        queue.append(0)
        return x * len(queue)

    assert (
        verdicts([pushes, lambda x, queue: x * 2], np.ones(9), collections.deque([0])) == ["ok"] * 2
    )
    draws = [lambda rng: rng.normal(size=99), lambda rng: -rng.normal(size=99)]
    assert verdicts(draws, RNG) == ["ok"] * 2


def test_what_cannot_be_sent_or_run_is_named():
    lock = threading.Lock()

    def locked(x):
        with lock:
            return x

    def fails(x):
        raise KeyError("my own words")

    with pytest.raises(opmark.Error, match=r"(?s)locked cannot be sent.*line \d+: it uses `lock`"):
        opmark.bench([np.sum, locked], np.ones(3))
    with pytest.raises(
        opmark.Error,
        match=r"(?s)^fails fails on these arguments: KeyError.*my own words.*raise KeyError",
    ):
        opmark.bench([fails], np.ones(3))
    with pytest.raises(TypeError, match="pass the function, not its result"):
        opmark.bench([np.ones(3)])


def test_a_module_need_only_be_on_the_callers_path(tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert verdicts([__import__("only_here").double], np.arange(9)) == ["ok"]


def test_compare_is_a_gate():
    def waits(x, seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass
        return x + 1

    old, new = (functools.partial(waits, seconds=each) for each in (1e-4, 1e-3))
    slower = opmark.compare(old, new, np.ones(9), threshold=0.5, time=0.05)
    assert slower.verdict == "slower"
    assert slower.interval[0] <= slower.ratio <= slower.interval[1]
    assert slower.ratio > 1.5
    assert [row["backend"] for row in slower.rows] == ["waits", "waits#2"]
    assert "slower" in slower._repr_html_()
    with pytest.raises(AssertionError, match="slower"):
        slower.check()
    opmark.compare(new, old, np.ones(9), time=0.05).check()
    wrong = opmark.compare(old, lambda x: x, np.ones(9))
    assert (wrong.verdict, wrong.ratio) == ("wrong", None)
    with pytest.raises(AssertionError, match="should be 2"):
        wrong.check()


def test_run_takes_the_commands_flags(tmp_path):
    flags = {"backends": ["numpy", "mine=opmark"], "baseline": "numpy", "runs": 3, "cold": False}
    found = opmark.run("cumsum/shape=99", output=tmp_path / "r.jsonl", summary=True, **flags)
    assert [(row["backend"], row["calls"]) for row in found.rows] == [("numpy", 3), ("mine", 3)]
    assert found.rows[0]["speedup"] == 1
    assert json.loads((tmp_path / "r.jsonl").read_text().splitlines()[1])["status"] == "ok"
    with pytest.raises(opmark.Error, match="--time"):
        opmark.run("quick", tiem=1)


def test_importing_the_package_does_not_load_the_harness():
    script = (
        "import opmark, sys; print({'cloudpickle', 'torch', 'opmark._harness'} & {*sys.modules})"
    )
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"set()\n"
