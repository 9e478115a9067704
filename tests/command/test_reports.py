"""Reports, from results whose figures are known."""

import csv
import io
import json
import os
import pty
import re
import subprocess

import pytest
from support import ENVIRONMENT, OPMARK, opmark, refusal

NOISE = [1, 3, 1, 2, 5, 1, 1, 4]  # what all the backends of a round share


def result(case, backend, time, **more):
    return {
        "type": "result",
        "case": f"cumsum/dtype=float32/shape={case}",
        "op": "cumsum",
        "backend": backend,
        "device": "cpu",
        "threads": 1,
        "status": "ok",
        "median_ns": time,
        "iqr_ns": time / 10,
        "samples_ns": [time * noise for noise in NOISE],
        "elements": case,
        "bytes": 8 * case,
        "limit_ns": 50,
        **more,
    }


ROWS = [
    result(100, "a", 100),
    result(100, "b", 200),
    result(100, "c", 1, status="wrong", reason="out[3] is 0"),
    result(900, "a", 400),
    result(900, "b", 3200),
    result(5, "a", 900, degenerate=True),
    result(5, "b", 1, degenerate=True),
]


@pytest.fixture
def stored(tmp_path):
    def write(rows=ROWS):
        path = tmp_path / "r.jsonl"
        path.write_text(
            "".join(f"{json.dumps(x)}\n" for x in [{"type": "run", "format": 1}, *rows])
        )
        return path

    return write


def as_json(*arguments):
    return json.loads(opmark("report", *arguments, "--format", "json").stdout)


def test_ratios_are_paired_so_shared_noise_cancels(stored):
    a, b, wrong = as_json(stored())["results"][:3]
    assert (a["fastest"], a["gb_per_s"], a["limit_share"]) == (True, 8, 0.5)
    assert [b["ratio_low"], b["ratio"], b["ratio_high"]] == pytest.approx([2, 2, 2])
    assert "ratio" not in wrong


def test_the_summary_has_geometric_means_without_degenerate_cases(stored):
    a, b, c = as_json(stored(), "--baseline", "b")["summary"]
    assert [a["speedup"], a["worst_speedup"], a["limit_share"]] == pytest.approx([4, 2, 0.25])
    assert [b["ratio"], b["worst_ratio"]] == pytest.approx([4, 8])
    assert (c["ok"], c["not_ok"], c["ratio"]) == (0, {"wrong": 1}, None)


def test_a_backend_is_left_out_under_an_operator_that_it_lacks(stored):
    lacking = result(100, "c", 1, status="unsupported", lacks_operator=True)
    other = {**result(7, "c", 1), "op": "transpose"}
    summary = as_json(stored([ROWS[0], lacking, other]))["summary"]
    assert [(entry["op"], entry["backend"], entry["cases"]) for entry in summary] == [
        ("cumsum", "a", 1),
        ("transpose", "c", 1),
        ("all", "a", 1),
        ("all", "c", 2),
    ]


@pytest.mark.parametrize("flag", ["--min-elements=101", "--min-bytes=1kB", "--filter=*900"])
def test_filters_apply(stored, flag):
    assert [row["elements"] for row in as_json(stored(), flag)["results"]] == [900, 900]


def test_runs_are_never_compared_with_each_other(stored):
    results = as_json(stored(), stored())["results"]
    assert sum(row.get("fastest", False) for row in results) == 6


def test_the_table_shows_each_figure_within_100_columns(stored):
    rows = [*ROWS, result(100, "d", 1, status="crashed", reason="a long story " * 30)]
    table = opmark("report", stored(rows)).stdout
    assert max(map(len, table.splitlines())) <= 100
    assert re.search(r"b +200 ns +±5.0% +2.00. \[2.00, 2.00\] +4.00 +25% +ok", table)
    assert re.search(r"c +wrong: out\[3\] is 0", table)
    assert "\x1b" not in table


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_without_no_color(stored, no_color, coloured):
    screen, terminal = pty.openpty()
    command, env = [OPMARK, "report", stored(), "--summary"], {**ENVIRONMENT, "NO_COLOR": no_color}
    subprocess.run(command, stdout=terminal, env=env, check=True)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


def test_csv_has_a_line_a_cell(stored):
    lines = list(csv.DictReader(io.StringIO(opmark("report", stored(), "--format=csv").stdout)))
    assert [line["backend"] for line in lines] == list("abcabab")
    assert (float(lines[1]["ratio"]), lines[2]["ratio"]) == (2, "")


def test_users_text_stays_text(stored):
    label = '=SUM(1,"2")|<b>\x1b[31m\n*x*'
    path = stored([result(100, label, 100)])
    (line,) = csv.DictReader(io.StringIO(opmark("report", path, "--format=csv").stdout))
    assert line["backend"] == "'" + label
    markdown = opmark("report", path, "--format=md").stdout
    assert r'| =SUM(1,"2")\|&lt;b&gt; \[31m \*x\* |' in markdown
    assert "\x1b" not in opmark("report", path).stdout
    assert as_json(path)["results"][0]["backend"] == label


def test_the_extension_chooses_the_format(stored, tmp_path):
    opmark("report", stored(), "-o", tmp_path / "report.md")
    assert (tmp_path / "report.md").read_text().startswith("# opmark results")
    assert "did you mean 'a'" in refusal("report", stored(), "--baseline", "aa")
