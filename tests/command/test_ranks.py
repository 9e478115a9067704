"""Times, ranks, summaries and advice agree, and users' text cannot control a terminal."""

import json
import random
import re

import pytest
from made_up import FORMATS, as_json, result, timed, write_results
from support import opmark

ESCAPES = "a\x1b[2J\x07\x7f\x9b31m\r\b\u202ez"
CONTROL = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def stored(tmp_path):
    return lambda rows, name="r.jsonl": write_results(tmp_path / name, rows)


def test_the_fastest_is_shown_with_the_least_time(stored):
    """Backend a wins six of seven rounds, although its median is the larger one."""
    a, b = [200, 210, 220, 338, 400, 410, 420], [220, 231, 242, 269, 440, 451, 462]
    path = stored([timed(1, "a", a), timed(1, "b", b)])
    table = opmark("report", path).stdout
    assert re.search(r"a +338 ns .* fastest", table)
    assert re.search(r"b +372 ns .* 1.10", table)
    assert [row["median_ns"] for row in as_json(path)["results"]] == [338, 269]


def test_figures_agree_under_any_noise(stored):
    noise = random.Random(0)
    rows = [
        timed(case, label, [1e5 * noise.lognormvariate(0, 0.4) for _ in range(9)])
        for case in range(200)
        for label in "abcd"
    ]
    results = as_json(stored(rows), "--baseline", "c")["results"]
    for group in (results[k : k + 4] for k in range(0, len(results), 4)):
        (fastest,) = (row for row in group if row["fastest"])
        for row in group:
            assert row["ratio"] == pytest.approx(row["time_ns"] / fastest["time_ns"], rel=1e-5)
            assert row["speedup"] == pytest.approx(group[2]["time_ns"] / row["time_ns"], rel=1e-5)
            assert row["ratio_high"] >= row["ratio"] >= max(1, row["ratio_low"])


@pytest.mark.parametrize(("stalled", "winner"), [((5, 15, 25, 35), "b"), ((20,), "a")])
def test_stalls_count_if_they_recur(stored, stalled, winner):
    a = [215e3 + 2.2e6 * (k in stalled) for k in range(40)]
    path = stored([timed(1, "a", a), timed(1, "b", [250e3] * 40)])
    assert [row["backend"] for row in as_json(path)["results"] if row["fastest"]] == [winner]
    assert bool(re.search("435 µs .* ok, stalls", opmark("report", path).stdout)) == (winner == "b")


@pytest.mark.parametrize("shared", [True, False])
def test_mild_stalls_count_unless_the_rival_shared_them(stored, shared):
    a = [1e5 * (1.8 if k % 3 == 0 else 1) for k in range(40)]
    b = [1.05 * (time if shared else 1e5) for time in a]
    first, second = as_json(stored([timed(1, "a", a), timed(1, "b", b)]))["results"]
    assert (first["fastest"], "stalls" in first, "stalls" in second) == (shared, not shared, False)


@pytest.mark.parametrize(
    ("samples", "advice"),
    [([70, 75, 73, 140, 72, 60, 150, 130], None), ([73] * 8, "new"), ([73] * 3, None)],
    ids=["noisy", "clear", "too few rounds"],
)
def test_advice_needs_an_interval_without_a_loss(stored, samples, advice):
    traced = {"count": 5, "trace_ns": 900}
    rows = [timed(1, "torch", [100] * len(samples), **traced), timed(1, "new", samples, **traced)]
    (model,) = as_json(stored(rows))["models"]
    assert model["operators"][0]["use"] == advice


@pytest.mark.parametrize("status", ["wrong", "crashed", "timeout"])
def test_a_faulty_backend_wins_nothing_for_its_operator(stored, status):
    times = (("cheat", 10), ("honest", 100))
    rows = [result(size, label, time) for size in (1, 2) for label, time in times]
    rows += [result(3, "cheat", 1, status=status, threads=2)]
    rows += [result(4, label, time, op="transpose") for label, time in times]
    path = stored(rows)
    report = as_json(path)
    winners = [row["backend"] for row in report["results"] if row.get("fastest")]
    assert winners == ["honest", "honest", "cheat"]
    assert [each["fastest"] for each in report["summary"] if each["op"] == "cumsum"] == [0, 2, 0]
    for form in ("table", "md"):
        text = opmark("report", path, "--format", form, "--filter", "*=1").stdout
        assert re.search(r"cheat .* not\s+ranked", text)
        assert not re.search("cheat .* fastest", text)
    page = opmark("report", path, "--format=html").stdout
    data = json.loads(re.search(r'id="data".*?>(.*?)</script>', page)[1])
    assert (data["summary"][0]["backend"], data["summary"][0]["fastest"]) == ("cheat", 0)


@pytest.mark.parametrize("form", ["table", "md", "html"])
def test_flops_are_explained_only_where_they_are_shown(stored, form):
    for more in ({}, {"flops": 9}):
        text = opmark("report", stored([result(1, "a", 100, **more)]), "--format", form).stdout
        assert ("GF is GFLOP/s" in text) == bool(more)


def test_page_faults_are_listed(stored):
    path = stored([result(1, "a", 100, page_faults=2.5)])
    names, values = (
        line.split(",") for line in opmark("report", path, "--format=csv").stdout.split()
    )
    assert values[names.index("page_faults")] == "2.5"
    assert as_json(path)["results"][0]["page_faults"] == 2.5


@pytest.mark.parametrize("form", FORMATS)
def test_no_control_character_is_in_a_report(tmp_path, form):
    texts = dict.fromkeys(["name", "note", "reason", "method", "limit", "device"], ESCAPES)
    rows = [result(1, ESCAPES, 100, tags=[ESCAPES], **texts), result(1, "b", 100)]
    rows += [
        result(1, "c", 1, status="unsupported", reason=ESCAPES),
        result(2, "b", 1) | {"case": ESCAPES},
    ]
    rows += [result(1, ESCAPES, 9) | {"case": "fftn/shape=8", "op": ESCAPES}]
    backends = [{"label": ESCAPES, "version": ESCAPES}]
    path = write_results(tmp_path / "r", rows, machine={"cpu": ESCAPES, "cores": 1},
                         backends=backends, missing={ESCAPES: ESCAPES})  # fmt: skip
    opmark("report", path, "--format", form, "-o", tmp_path / "out")
    assert not CONTROL.search((tmp_path / "out").read_bytes().decode())
    if form in ("table", "csv", "json", "md"):
        done = opmark("compare", path, path, "--format", form)
        assert not CONTROL.search(done.stdout)
    if form == "json":
        assert as_json(path)["results"][0]["backend"] == ESCAPES


def test_a_label_prints_no_control_character():
    label = f"--backend={ESCAPES}=opmark"
    run = ("run", "cumsum/shape=9", label, "--runs", 1)
    for command in ((*run, "--format=csv"), (*run, "-o", "/dev/stdout"), ("backends", label)):
        done = opmark(*command)
        assert "31m" in done.stdout
        assert not CONTROL.search(done.stdout + done.stderr)


def test_no_control_character_is_in_a_message(tmp_path):
    twice = 2 * [f"--backend={ESCAPES}=opmark"]
    for command in (("run", *twice), ("report", tmp_path / ESCAPES), ("run", f"--{ESCAPES}")):
        message = opmark(*command, status=2).stderr
        assert "31m" in message
        assert not CONTROL.search(message)


def test_a_run_that_nothing_supports_says_so(c_plugin):
    path = c_plugin('return om_plugin_unsupported(call, "too long")')
    for case in ("transpose/shape=4", "cumsum/shape=4"):
        done = opmark("run", case, "-b", path, status=2)
        assert "no backend supports any of the cases" in done.stderr
    assert "too long" in done.stdout
    assert "this shard" in opmark("run", case, "-b", path, "--shard", "1/2").stderr
    done = opmark("cliffs", "cumsum", "-b", path, "--budget", 0.5, status=2)
    assert "no backend could run" in done.stderr
