"""The results file, and runs that end early."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import ENVIRONMENT, OPMARK, opmark, read_lines, refusal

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
        (lambda text: text.replace('"result"', '"result', 1).encode(), ":2: column"),
        (lambda text: text.replace('"median_ns"', '"x"', 1).encode(), ":2: a result that is ok"),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda _: b"case,time\n", "not an opmark results file"),
        (lambda _: b"", "empty"),
        (lambda text: text.encode() + b" " * (17 << 20), "the limit"),
    ],
)
def test_a_faulty_file_names_the_cause(tmp_path, change, cause):
    (tmp_path / "r.jsonl").write_bytes(change(FORMAT_1.read_text()))
    assert cause in refusal("report", tmp_path / "r.jsonl")


def test_no_line_is_left_out_in_silence(tmp_path):
    (tmp_path / "r.jsonl").write_text(FORMAT_1.read_text().replace('"result"', '"reslut"', 2))
    assert ":2: a line of unknown 'type' is left out (2 in all)" in (
        opmark("report", tmp_path / "r.jsonl").stderr
    )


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
    assert len(workers) == 3
    wait_until(lambda: all(state(pid)[0] == "Z" for pid in workers))
    assert [row["op"] for row in reported(tmp_path / "r.jsonl")] == ["cumsum", "cumsum"]
    if ending != signal.SIGKILL:
        assert run.returncode == 128 + ending
        assert "cumsum/dtype=float32/shape=100" in table
