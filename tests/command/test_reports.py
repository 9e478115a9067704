"""Reports, from results whose figures are known."""

import contextlib
import csv
import io
import os
import pty
import re
import resource
import signal
import subprocess

import pytest
from made_up import as_json, result, write_results
from support import ENVIRONMENT, OPMARK, opmark, refusal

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
    return lambda rows=ROWS: write_results(tmp_path / "r.jsonl", rows)


@pytest.mark.parametrize("room", [0, 700])
def test_a_report_needs_no_room_on_disk(stored, room):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    path = stored()
    assert opmark("report", path, preexec_fn=fill_the_disk).stdout == opmark("report", path).stdout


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


def test_the_dtype_comes_from_the_row_or_else_from_an_old_id(stored):
    mixed = result(1, "a", 1, dtype="int8") | {"case": "embed/weight=int8:4"}
    path = stored([mixed, result(2, "a", 1)])
    for dtype, elements in (("int8", 1), ("float32", 2)):
        assert [row["elements"] for row in as_json(path, "--dtype", dtype)["results"]] == [elements]


def test_a_row_shows_its_method(stored):
    long = "tiles of 8x8 with streaming stores, 2 threads"
    path = stored([result(1, "a", 100, method="rows"), result(1, "b", 200, method=long)])
    table = opmark("report", path).stdout
    assert re.search(f"a .* ok; method: rows\n +b .* ok\n +method: {long}\n", table)
    for form in ("md", "csv", "json", "html"):
        assert long in opmark("report", path, "--format", form).stdout


def test_a_compute_limit_is_shown_as_the_peak(stored):
    limit = {"limit": "compute", "limit_ns": 50, "memory_ns": 10, "compute_ns": 50, "flops": 5000}
    for time, beyond_peak in ((100, False), (40, True)):
        table = opmark("report", stored([result(1, "a", time, **limit)])).stdout
        assert re.search(r"\(compute\) +50.0 ns +100 GF\n", table)
        assert "machine's peak" in " ".join(table.split())
        assert ("Above 100%" in table) == beyond_peak
    names, values = opmark(
        "report", stored([result(1, "a", 9, **limit)]), "--format=csv"
    ).stdout.split()
    assert ",stalls,unranked,limit,memory_ns,compute_ns,flops," in names
    assert ",compute,10.0,50.0,5000.0," in values


@pytest.mark.parametrize("form", ["table", "csv", "json", "md", "html"])
def test_a_long_id_is_never_cut(stored, form):
    case = "aten.cat/tensors=" + "+".join(2000 * ["8x16"])
    path = stored([result(1, "a", 100) | {"case": case}])
    assert case in opmark("report", path, "--format", form).stdout
    assert case in opmark("compare", path, path, "--format", form.replace("html", "md")).stdout


def test_a_long_message_keeps_its_cause(tmp_path):
    message = refusal("report", tmp_path / (3000 * "ü/"))
    assert " [...] " in message
    assert message.endswith("File name too long\n")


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
    with subprocess.Popen(command, stdout=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        # A terminal delivers its text in pieces, and Linux reports the end as EIO.
        with contextlib.suppress(OSError):
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    assert process.returncode == 0
    assert b"geometric" in shown
    assert (b"\x1b[" in shown) == coloured


def test_csv_has_a_line_per_cell(stored):
    lines = list(csv.DictReader(io.StringIO(opmark("report", stored(), "--format=csv").stdout)))
    assert [line["backend"] for line in lines] == list("abcabab")
    assert (float(lines[1]["ratio"]), lines[2]["ratio"]) == (2, "")


def test_users_text_stays_text(stored):
    label = '=SUM(1,"2")|<b>\x1b[31m\n*x*'
    path = stored([result(100, label, 100)])
    (line,) = csv.DictReader(io.StringIO(opmark("report", path, "--format=csv").stdout))
    assert line["backend"] == "'" + label.replace("\x1b", " ")
    markdown = opmark("report", path, "--format=md").stdout
    assert r'| =SUM(1,"2")\|&lt;b&gt; \[31m \*x\* |' in markdown
    assert "\x1b" not in opmark("report", path).stdout
    assert as_json(path)["results"][0]["backend"] == label


def test_the_extension_chooses_the_format(stored, tmp_path):
    opmark("report", stored(), "-o", tmp_path / "report.md")
    assert (tmp_path / "report.md").read_text().startswith("# opmark results")
    assert "did you mean 'a'" in refusal("report", stored(), "--baseline", "aa")


def test_devices_and_cold_caches_are_never_compared(tmp_path):
    rows = [result(100, "a", 100), result(100, "a", 10, device="cuda", ungated=True)]
    rows += [result(100, "a", 300, cold=True, replays=True, below_limit=True)]
    gpu = {"name": "H1", "driver": "5.1", "runtime": "12", "memory_bytes": 8e10, "l2_bytes": 5e7}
    path = write_results(tmp_path / "r.jsonl", rows, gpu=gpu)
    assert [(each["device"], each["cold"], each["ratio"]) for each in as_json(path)["summary"]] == [
        ("cpu", False, 1),
        ("cuda", False, 1),
        ("cpu", True, 1),
    ]
    for form in ("table", "md", "html"):
        text = " ".join(opmark("report", path, "--format", form).stdout.split())
        assert "H1, 80.0 GB, L2 50.0 MB, driver 5.1, runtime 12" in text
        assert "800 B, cuda, 1 thread" in text
        assert "800 B, 1 thread, cold" in text
        assert "ok, ungated" in text
        assert "ok, below the limit, replays" in text
        assert "includes launch latency" in text
    lines = opmark("report", path, "--format=csv").stdout.splitlines()
    assert ",note,count,trace_ns,cold,below_limit,replays,ungated," in lines[0]
    assert ",,,true,true,true,," in lines[3]


@pytest.mark.parametrize("amount", [1e7, 1e18, 1e300])
@pytest.mark.parametrize("field", ["flops", "bytes"])
def test_huge_figures_keep_the_columns(stored, field, amount):
    def ends(amount):
        figures = {field: amount, "limit_ns": amount / 50}
        table = opmark("report", stored([result(9, b, t, **figures) for b, t in times])).stdout
        lines = [line for line in table.splitlines() if line.startswith(("  a ", "  b "))]
        return [[found.end() for found in re.finditer("%", line)] for line in lines]

    times = [("a", 100), ("b", 200)]
    usual = ends(1000)
    assert [len(line) for line in usual] == [2] * 4
    assert ends(amount) == usual


def test_an_operator_file_below_the_limit_is_told_of_bytes_moved(stored):
    for own in ({}, {"operator_file": "mine.py"}):
        table = opmark("report", stored([result(9, "a", 1, below_limit=True, **own)])).stdout
        assert ("bytes_moved" in table) == bool(own)
