"""The results file, and runs that end early."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from made_up import as_json, result, write_results
from support import ENVIRONMENT, OPMARK, ROOT, opmark, read_lines, refusal

RUN = ("run", "cumsum/shape=100", "transpose/shape=9x9", "-b", "opmark", "--runs", 8)
FORMAT_1 = Path(__file__).with_name("format-1.jsonl")


def reported(*paths):
    return json.loads(opmark("report", *paths, "--format", "json").stdout)["results"]


def test_the_file_has_the_promised_fields(tmp_path):
    done = opmark(*RUN, "--seed", 3, "-o", tmp_path / "r.jsonl")
    head, *rows = read_lines(tmp_path / "r.jsonl")
    assert (head["type"], head["format"], head["seed"]) == ("run", 1, 3)
    assert head["command"][:2] == ["opmark", "run"]
    assert head["machine"]["cpu"] in done.stdout
    assert [row["op"] for row in rows] == ["cumsum", "transpose"]
    for row in rows:
        assert row.items() >= {"type": "result", "device": "cpu", "threads": 1}.items()
        assert row["dtype"] == "float32"
        assert min(row["samples_ns"]) <= row["median_ns"] <= max(row["samples_ns"])
        assert all(row[f"{key}_ns"] > 0 for key in ("mean", "p90", "p99", "first_call", "limit"))
        assert row["peak_bytes"] >= row["bytes"] > 0
        assert 0 <= row["error"] < 1e-6
    assert opmark("report", tmp_path / "r.jsonl").stdout == done.stdout


def test_a_file_is_never_overwritten_unasked(tmp_path):
    path = tmp_path / "r.jsonl"
    path.write_text("precious")
    assert "--overwrite" in refusal(*RUN, "-o", path)
    assert "--overwrite" in refusal("report", FORMAT_1, "-o", path)
    assert path.read_text() == "precious"
    opmark(*RUN, "-o", path, "--overwrite")
    assert "made from" in refusal("report", path, "-o", path, "--overwrite")
    assert len(read_lines(path)) == 3


def test_a_full_disk_is_an_error():
    assert "No space left" in refusal(*RUN, "-o", "/dev/full")


def test_a_file_of_format_1_opens_whole():
    stored, rows = read_lines(FORMAT_1)[1:], reported(FORMAT_1)
    assert len(rows) == len(stored) == 6
    assert all(old.items() <= new.items() for old, new in zip(stored, rows, strict=True))


def test_a_report_passes_on_what_it_does_not_know(tmp_path):
    more = {"later": {"a": [1, 2.5]}, "cold": False, "note": "", "waited": None}
    (row,) = reported(write_results(tmp_path / "r.jsonl", [result(1, "a", 100, **more)]))
    assert row.items() >= more.items()


def test_every_field_is_documented():
    table = (ROOT / "tool/model/row.h").read_text()
    keys = [
        key or name for name, key in re.findall(r'X\([A-Z]+, (\w+)(?:, .key = "(\w+)")?', table)
    ]
    page = (ROOT / "docs/reference/results.md").read_text()
    assert {"case", "median_ns"} <= set(keys)
    assert [key for key in keys if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.rstrip(),
        lambda text: text + '{"type":"result","case":"cums',
        lambda text: text + '{"type":"from the future"}\n',
    ],
)
def test_other_forms_read_alike(tmp_path, change):
    (tmp_path / "r.jsonl").write_bytes(change(FORMAT_1.read_text()).encode())
    assert reported(tmp_path / "r.jsonl") == reported(FORMAT_1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda text: text.replace('"format":1', '"format":2').encode(),
            ":1: the file has format 2",
        ),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda _: b"case,time\n", "not an opmark results file"),
        (lambda _: b"", "empty"),
        (lambda text: text.encode() + b" " * (17 << 20), "the limit"),
        (lambda _: b"\0" * (17 << 20), ":1: the line is longer than 16 MiB"),
        (lambda text: text.encode() + b"[" * 3000, ":8: the line nests deeper than 2048"),
        (lambda _: b'{\n"traceEvents": []}', "a trace or a suite goes to `opmark run`"),
        (lambda _: b'{"type":"run","format":1,"shard":{"index":3,"count":2}}', ":1: 'shard'"),
    ],
)
def test_a_faulty_file_names_the_cause(tmp_path, change, cause):
    (tmp_path / "r.jsonl").write_bytes(change(FORMAT_1.read_text()))
    assert cause in refusal("report", tmp_path / "r.jsonl")


def test_whole_numbers_may_have_a_point(tmp_path):
    lines = [json.loads(line, parse_int=float) for line in FORMAT_1.read_text().splitlines()]
    path = write_results(tmp_path / "r.jsonl", lines[1:], **lines[0])
    changed, clean = (opmark("report", each, "--format=csv").stdout for each in (path, FORMAT_1))
    assert changed == clean


def test_no_line_is_left_out_in_silence(tmp_path):
    (tmp_path / "r.jsonl").write_text(FORMAT_1.read_text().replace('"result"', '"reslut"', 2))
    assert ":2: a line of unknown 'type' is left out (2 in all)" in (
        opmark("report", tmp_path / "r.jsonl").stderr
    )


def test_a_file_beyond_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "r.jsonl").open("wb") as file:
        file.truncate((512 << 20) + 1)
    assert "larger than 512 MiB" in refusal("report", tmp_path / "r.jsonl")


def shard(folder, index, count=3, day=1, cpu="One", **more):
    run = {
        "plan": "p",
        "shard": {"index": index, "count": count},
        "started": f"2026-01-{day:02}T00:00:{index:02}Z",
        "machine": {"cpu": cpu, "cores": 2},
    }
    rows = [result(index, "a", 100), result(index, "b", 200)]
    return write_results(folder / f"{day}-{index}.jsonl", rows, **run | more)


def test_shards_read_as_one_run(tmp_path):
    done = opmark("report", *(shard(tmp_path, index) for index in (2, 3, 1)))
    assert done.stderr == ""
    assert "run 2" not in done.stdout.lower()
    assert done.stdout.count("One, 2 cores") == 1
    assert "3/3" in done.stdout


@pytest.mark.parametrize("form", ["table", "md", "json", "html"])
def test_missing_shards_are_named(tmp_path, form):
    done = opmark("report", shard(tmp_path, 2, 7), shard(tmp_path, 6, 7), "--format", form)
    assert "lacks shards 1, 3-5, 7 of 7" in done.stderr
    assert "lacks shards 1, 3-5, 7 of 7" in done.stdout


def test_a_plan_that_ran_on_two_days_makes_two_runs(tmp_path):
    parts = [(1, 1), (1, 2), (2, 2)]
    report = as_json(*(shard(tmp_path, index, 2, day) for index, day in parts))
    assert report["warnings"] == ["Run 1 lacks shard 2 of 2."]
    assert len(as_json(shard(tmp_path, 1), shard(tmp_path, 2, plan="other"))["runs"]) == 2


def test_a_resumed_run_is_one_run_but_its_parts_do_not_pair_up(tmp_path):
    first = write_results(tmp_path / "a", [result(1, "a", 100)], plan="p").read_text()
    rest = write_results(tmp_path / "b", [result(1, "b", 200)], plan="p", resumed=True).read_text()
    (tmp_path / "r.jsonl").write_text(first + '{"type":"resu\n' + rest)
    report = as_json(tmp_path / "r.jsonl")
    assert (len(report["runs"]), len(report["warnings"])) == (1, 1)
    assert (report["results"][1]["ratio"], report["results"][1]["ratio_low"]) == (2, None)
    assert len(as_json(tmp_path / "r.jsonl", tmp_path / "r.jsonl")["runs"]) == 2


def test_different_machines_bring_a_warning(tmp_path):
    parts = shard(tmp_path, 1, 2), shard(tmp_path, 2, 2, cpu="Two")
    assert "parts from different machines (One with 2 cores; Two" in opmark("report", *parts).stderr
    gpus = [{}, {"gpu": {"name": "A"}}, {"gpu": {"name": "B"}}]
    runs = [shard(tmp_path, 1, 1, day, **gpu) for day, gpu in enumerate(gpus, 1)]
    assert as_json(*runs[:2])["warnings"] == []
    assert "The runs come from different machines" in opmark("report", *runs).stderr


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def state(pid):
    """A process's state and its parent; one that is gone counts as a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[:2]
    except OSError:
        return ["Z", ""]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_ended_run_leaves_a_valid_file_and_no_worker(plugin, tmp_path, ending):
    path = plugin(f"""
        def transpose(x, out, *, perm):
            open({str(tmp_path / "hanging")!r}, "w").close()
            time.sleep(100)
        """)
    command = [OPMARK, *map(str, RUN), "-b", path, "-o", tmp_path / "r.jsonl"]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as run:
        wait_until((tmp_path / "hanging").exists)
        workers = [
            at.name for at in Path("/proc").glob("[0-9]*") if state(at.name)[1] == str(run.pid)
        ]
        run.send_signal(ending)
        table = run.communicate(timeout=30)[0]
    assert len(workers) == 5  # two backends, the limit, and two fork servers
    wait_until(lambda: all(state(pid)[0] == "Z" for pid in workers))
    assert [row["op"] for row in reported(tmp_path / "r.jsonl")] == ["cumsum", "cumsum"]
    if ending != signal.SIGKILL:
        assert run.returncode == 128 + ending
        assert "cumsum/dtype=float32/shape=100" in table
