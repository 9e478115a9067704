"""Suites whose entries carry counts, as recordings do. None of this starts PyTorch."""

import pytest
from made_up_traces import NO_PYTHON, replayed, sum_of
from support import read_lines, refusal

RECORDING = f"""
total_ns: 1000
threads: [1]
notes: [a note]
uncovered: [{{name: "mine::f", count: 2, ns: 100}}]
cases:
- {{count: 3, ns: 600, case: {sum_of(4)}, tags: hot}}
- {{count: 2, ns: 200, case: {sum_of(4)}}}
"""


@pytest.mark.parametrize(
    "text",
    [RECORDING, "\ufeff" + RECORDING.replace("\n", "\r\n").replace("count", "Count")],
    ids=range(2),
)
def test_counts_and_totals_reach_the_results(saved, tmp_path, text):
    path = saved(text)
    (row,) = replayed(tmp_path, path).values()
    assert (row["count"], row["trace_ns"], row["tags"]) == (5, 800, ["hot"])
    assert read_lines(tmp_path / "replayed.jsonl")[0]["traces"] == [
        {
            "file": str(path),
            "kind": "recording",
            "threads": 1,
            "notes": ["a note"],
            "total_ns": 1000,
            "covered_ns": 800,
            "uncovered": [{"name": "mine::f", "count": 2, "ns": 100}],
        }
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("count: 3", "count: 0", ":7: count must be a whole number from 1"),
        ("ns: 600", "ns: -1", ":7: ns must be"),
        ("count: 3", "cuont: 3", "'count'"),
        ("total_ns: 1000", "total_ns: [1]", ":2: total_ns must be"),
        ('name: "mine::f"', "name: []", ":5: this entry must have one text"),
        ("notes: [a note]", "device: tpu", ":4: device must be"),
        ("shape=4", "shape=four", ":7: "),
        ("cumsum/", "aten.cumsum/", "need PyTorch"),
    ],
)
def test_faults_are_refused_with_their_line(saved, old, new, cause):
    path = saved(RECORDING.replace(old, new))
    assert cause in refusal("list", path, env={"OPMARK_PYTHON": NO_PYTHON})
