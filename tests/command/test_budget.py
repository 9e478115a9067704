"""Cases with counts are planned as a model, and --budget limits a run."""

import json
import os

import pytest
from support import opmark

# Case k has 60% of the time of the one before, so the first ten have 99.4% of it.
CASES = 130
NS = [round(1e9 * 0.6**k) + CASES - k for k in range(CASES)]
TWICE = ("--runs", 2, "--warmup", 0)


def length_of(row):
    return int(row["case"].split("shape=")[1].split("/")[0])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """In the file, the smallest share comes first."""
    path = tmp_path_factory.mktemp("budget") / "model.yaml"
    entries = [
        {"case": f"cumsum/shape={100 + k}", "count": 10**6, "ns": NS[k]} for k in range(CASES)
    ]
    path.write_text(json.dumps({"total_ns": sum(NS), "cases": entries[::-1]}))
    return path


def run(path, *arguments, status=0):
    opmark("run", *arguments, "-b", "opmark", "-o", path, status=status)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    return lines[0], [line for line in lines if line["type"] == "result"]


@pytest.fixture(scope="module")
def by_default(model):
    return run(model.with_suffix(".jsonl"), model)


def test_the_largest_cases_come_first_and_the_rest_are_accounted_for(by_default):
    header, rows = by_default
    measured = len(rows)
    assert 10 <= measured == header["cases"] < CASES
    assert [length_of(row) for row in rows] == list(range(100, 100 + measured))
    cases, ns = CASES - measured, sum(NS[measured:])
    assert header["left_out"] == {
        **{"cases": cases, "calls": cases * 10**6, "trace_ns": ns},
        "operators": [{"name": "cumsum", "cases": cases, "count": cases * 10**6, "ns": ns}],
    }


def test_a_case_is_timed_by_its_share_but_always_verified(by_default):
    _, rows = by_default
    assert len(rows[0]["samples_ns"]) >= 40
    assert rows[0]["calls"] > 10 * rows[-1]["calls"]
    assert all(len(row["samples_ns"]) >= 6 and row["checks"] >= 2 for row in rows)
    assert all(row["limit_ns"] > 0 for row in rows)


def test_shards_and_other_times_have_the_same_cases(model, by_default, tmp_path):
    shards = [run(tmp_path / f"{k}", model, "--shard", f"{k}/2", *TWICE) for k in (1, 2)]
    assert [header["left_out"] for header, _ in shards] == [by_default[0]["left_out"]] * 2
    rows = shards[0][1] + shards[1][1]
    assert sorted(map(length_of, rows)) == [length_of(row) for row in by_default[1]]
    assert {row["calls"] for row in rows} == {2}


def test_all_cases_can_be_asked_for(model, tmp_path):
    header, rows = run(tmp_path / "r", model, "--all-cases", *TWICE)
    assert (len(rows), "left_out" in header) == (CASES, False)


def test_a_given_time_is_for_every_case(model, tmp_path):
    wanted = ("--filter", "*shape=100*", "--filter", "*shape=120*")
    header, rows = run(tmp_path / "r", model, *wanted, "--time", 0.04)
    assert [len(row["samples_ns"]) >= 40 for row in rows] == [True, True]
    assert "by_share" not in header["settings"]


def test_a_budget_leaves_out_more(model, by_default, tmp_path):
    header, _ = run(tmp_path / "r", model, "--budget", 0.3)
    assert 1 < header["cases"] < 10
    assert header["left_out"]["cases"] == CASES - header["cases"]
    assert header["settings"]["budget_s"] == 0.3


def test_a_run_stops_when_its_budget_has_passed_and_can_be_resumed(tmp_path):
    arguments = ("cumsum/shape=5", "cumsum/shape=6", "--budget", 0.001, "--resume", "--strict")
    header, rows = run(tmp_path / "r", *arguments, status=4)
    assert (header["cases"], len(rows), "left_out" in header) == (2, 1, False)
    assert [length_of(row) for row in run(tmp_path / "r", *arguments)[1]] == [5, 6]


def test_counts_without_times_are_weighted_by_cost_at_their_threads(saved, tmp_path):
    entries = [{"case": f"cumsum/shape={n}", "count": k} for n, k in [(9, 1), (10**5, 3), (8, 900)]]
    suite = saved({"cases": entries}, "counts.yaml")
    _, rows = run(tmp_path / "r", suite, *TWICE, "--threads", "2,1")
    assert [(row["threads"], length_of(row)) for row in rows] == [
        (threads, length) for threads in (2, 1) for length in (8, 10**5, 9)
    ]


def test_a_models_calls_have_untimed_gaps_and_small_pages(saved, tmp_path):
    """The second case allocates 40 MB in each call, which takes a fault per small page."""
    small, large = "cumsum/shape=8", "cumsum/shape=10000000/out=fresh"
    entries = [{"case": case, "count": 1, "ns": 10**8} for case in (small, large)]
    suite = saved({"total_ns": 2 * 10**8, "cases": entries}, "model.yaml")
    header, rows = run(tmp_path / "r", suite, "cumsum/shape=9", "--time", 0.02)
    alone, allocating, in_model = rows
    assert (length_of(alone), length_of(in_model)) == (9, 8)
    assert (in_model["calls_per_lap"], alone["calls_per_lap"] > 1) == (1, True)
    assert in_model["calls"] * in_model["median_ns"] < 0.5 * 0.02e9
    if header["machine"]["huge_pages"] != "always":
        assert allocating["page_faults"] >= 4e7 // os.sysconf("SC_PAGESIZE")
