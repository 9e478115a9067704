"""opmark loses neither its inputs nor its outputs, and a damaged line affects no other line."""

import fcntl
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from made_up import as_json
from support import ENVIRONMENT, OPMARK, opmark, read_lines, refusal

FORMAT_1 = Path(__file__).with_name("format-1.jsonl")
RUN = ("run", "cumsum/shape=100", "transpose/shape=9x9", "-b", "opmark", "--runs", 8, "-q")
COMPARE = ("compare", "cumsum/shape=9", "-b", "opmark", "-b", "opmark", "--time", 0.01, "-q",
           "--threshold", "900%")  # fmt: skip
WRITERS = {
    "run": (*RUN, "-o"),
    "compare": (*COMPARE, "-o"),
    "report": ("report", FORMAT_1, "-o"),
    "an original's flag": (*RUN, "--output-json"),
}


def room_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.fixture(params=["itself", "a symbolic link", "a hard link"])
def named(request, tmp_path):
    """A file that is not empty, and a path that leads to it."""
    file, path = tmp_path / "file", tmp_path / "link"
    file.write_text("precious")
    if request.param == "itself":
        return file, file
    (path.symlink_to if request.param == "a symbolic link" else path.hardlink_to)(file)
    return file, path


@pytest.mark.parametrize("writer", WRITERS)
def test_a_locked_file_is_refused_untouched(named, writer):
    file, path = named
    with file.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "still writing" in refusal(*WRITERS[writer], path, "--overwrite")
    assert file.read_text() == "precious"
    opmark(*WRITERS[writer], path, "--overwrite")
    assert "cumsum" in file.read_text()
    assert "precious" not in file.read_text()
    assert path.samefile(file)


def test_a_run_holds_its_file(tmp_path):
    path = tmp_path / "r.jsonl"
    command = [OPMARK, *RUN[:5], "-q", "-o", path]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as first:
        while not path.exists() or not path.read_text():
            time.sleep(0.002)
        first.send_signal(signal.SIGSTOP)
        try:
            assert "still writing" in refusal(*RUN, "-o", path, "--overwrite")
        finally:
            first.send_signal(signal.SIGCONT)
    assert (first.returncode, len(read_lines(path))) == (0, 3)


def test_a_report_without_room_leaves_the_old_file_or_none(named, tmp_path):
    file, path = named
    before = sorted(tmp_path.iterdir())
    for target in (path, tmp_path / "new"):
        report = ("report", FORMAT_1, "--format=html", "-o", target, "--overwrite")
        assert "cannot write" in refusal(*report, preexec_fn=room_of(20000))
    assert file.read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == before


def test_a_replaced_file_keeps_its_mode(named):
    file, path = named
    file.chmod(0o640)
    opmark("report", FORMAT_1, "-o", path, "--overwrite")
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_refused_run_leaves_an_originals_report(named, tmp_path):
    file, path = named
    for target in (path, tmp_path / "new"):
        refusal(*RUN, "-b", "./nowhere.so", "--output-csv", target, "--overwrite")
    assert (file.read_text(), (tmp_path / "new").exists()) == ("precious", False)


def test_a_run_without_room_ends_on_a_whole_line(tmp_path):
    opmark(*RUN, "-o", tmp_path / "a")
    room = room_of((tmp_path / "a").stat().st_size - 200)
    assert "cannot write" in refusal(*RUN, "-o", tmp_path / "b", preexec_fn=room)
    assert len(read_lines(tmp_path / "b")) == 2


@pytest.mark.parametrize("writer", ["run", "compare"])
def test_results_on_stdout_are_not_mixed_with_the_table(writer, tmp_path):
    done = opmark(*WRITERS[writer], "/dev/stdout")
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 3
    assert "cumsum" in done.stderr
    command = [OPMARK, *map(str, WRITERS[writer]), "/dev/stdout", "--overwrite"]
    for mode, lines in (("w", 3), ("a", 6)):
        with (tmp_path / "r").open(mode) as file:
            subprocess.run(command, env=ENVIRONMENT, stdout=file, check=True)
        assert len(read_lines(tmp_path / "r")) == lines


def test_a_report_goes_into_a_pipe_or_an_open_file(tmp_path):
    expected = opmark("report", FORMAT_1).stdout
    assert opmark("report", FORMAT_1, "-o", "/dev/stdout").stdout == expected
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen([OPMARK, "report", FORMAT_1, "-o", tmp_path / "pipe"]):
        assert (tmp_path / "pipe").read_text() == expected
    with (tmp_path / "open").open("w+") as file:
        opmark("report", FORMAT_1, "-o", f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
        assert file.read() == expected


SUITE = '["cumsum/shape=9"]'
OPERATOR = "CASES = []\ndef reference(x): ..."
SIDES = ("-b", "opmark", "-b", "opmark")
# The input's name and contents, and a command in which "IN" stands for its path.
READERS = {
    "suite": ("z.json", SUITE, ("run", "IN", "-b", "opmark", "-o")),
    "suite, by an original's flag": ("z.json", SUITE, ("run", "IN", "--output-json")),
    "compared suite": ("z.yaml", SUITE, ("compare", "IN", *SIDES, "-o")),
    "trace": ("t.json", '{"traceEvents": []}', ("run", "IN", "-o")),
    "operator file": ("op.py", OPERATOR, ("run", "IN", "-o")),
    "plug-in": ("mine.py", "", ("run", "-b", "IN", "-o")),
    "function": ("mine.py", "", ("run", "-b", "label=IN:function", "-o")),
    "compared plug-in": ("mine.so", "", ("compare", "-b", "opmark", "-b", "IN", "-o")),
    "library": ("libopmark.so", "", ("run", "-b", "opmark@IN", "-o")),
    "results": ("r.jsonl", "", ("report", FORMAT_1, "IN", "-o")),
}


@pytest.mark.parametrize("reader", READERS)
def test_an_input_is_never_replaced(tmp_path, reader):
    name, text, command = READERS[reader]
    file, symbolic, hard = tmp_path / name, tmp_path / "symbolic", tmp_path / "hard"
    file.write_text(text + "\n")
    symbolic.symlink_to(file)
    hard.hardlink_to(file)
    words = [word.replace("IN", str(file)) if isinstance(word, str) else word for word in command]
    for output in (file, symbolic, hard):
        assert f"would replace {file}," in refusal(*words, output, "--overwrite")
    assert file.read_text() == text + "\n"


def test_an_input_in_a_folder_or_on_stdin_is_never_replaced(saved, tmp_path):
    trace = saved({"traceEvents": []}, "t.json")
    assert "would replace" in refusal("run", tmp_path, "-o", trace, "--overwrite")
    results = saved(FORMAT_1.read_text())
    with results.open() as file:
        assert "would replace" in refusal("report", "-", "-o", results, "--overwrite", stdin=file)


MISHAPS = {
    "removed": "unlink(PATH)",
    "renamed": 'rename(PATH, PATH ".old")',
    "replaced": 'unlink(PATH); FILE *f = fopen(PATH, "w"); fputs("theirs", f); fclose(f)',
    "overwritten": 'FILE *f = fopen(PATH, "w"); fputs("theirs", f); fclose(f)',
}


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("writer", ["run", "compare", "report"])
def test_an_output_that_is_lost_during_a_run_is_written_again(c_plugin, tmp_path, mishap, writer):
    """The plug-in meddles with the file once, in the second case."""
    path = tmp_path / "out"
    meddler = c_plugin(
        f"""right(call);
        if (call->inputs[0].shape[0] == 12 && mkdir(PATH ".done", 0700) == 0) {{
            {MISHAPS[mishap]};
        }}""",
        before=f'#include <stdio.h>\n#include <sys/stat.h>\n#define PATH "{path}"',
    )
    cases = ("cumsum/shape=11", "cumsum/shape=12")
    command = {
        "run": ("run", *cases, "-b", meddler, "--runs", 1, "-o"),
        "compare": ("compare", *cases, "-b", meddler, *COMPARE[4:], "--threshold=9000%", "-o"),
        "report": ("run", *cases, "-b", meddler, "--runs", 1, "--output-json"),
    }[writer]
    taken = mishap in ("replaced", "overwritten")
    done = opmark(*command, path, status=2 if taken else 0)
    assert f"warning: {path} was removed" in done.stderr
    if taken:
        assert path.read_text() == "theirs"
        (path,) = tmp_path.glob("out.recovered-*")
        assert f"its output is in {path}" in done.stderr
    if writer == "report":
        assert len(json.loads(path.read_text())) == 2
    else:
        assert as_json(path)["runs"][0]["finished"] is True


DAMAGE = {
    "cut": lambda line: line[:70],
    "zeros": lambda line: bytes(len(line)),
    "a byte": lambda line: line[:30] + b"\xff" + line[31:],
    "a key": lambda line: line.replace(b'"median_ns"', b'"mEdian_ns"'),
    "a status": lambda line: line.replace(b'"ok"', b'"wrang"'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_line_costs_only_itself(saved, damage):
    lines = FORMAT_1.read_bytes().splitlines()
    lines[3] = DAMAGE[damage](lines[3])
    path = saved(b"\n".join(lines))
    done = opmark("report", path, "--format=json")
    assert len(json.loads(done.stdout)["results"]) == 5
    assert "saved:4: the line is damaged" in done.stderr
    assert "1 damaged line" in done.stdout
    opmark("compare", FORMAT_1, path, status=4)


@pytest.mark.parametrize("before", [0, 1])
def test_the_results_of_a_damaged_run_line_stay_apart(saved, before):
    text = FORMAT_1.read_text()
    report = as_json(saved(before * text + text.replace('"seed"', '"seed', 1)))
    assert sorted(row["run"] for row in report["results"]) == 6 * before * [0] + 6 * [before]


def test_a_damaged_case_is_measured_again(tmp_path):
    path = tmp_path / "r.jsonl"
    opmark(*RUN, "-o", path)
    path.write_text(path.read_text().replace('"median_ns"', '"x"', 1))
    opmark(*RUN, "-o", path, "--resume")
    report = as_json(path)
    assert (len(report["results"]), report["runs"][0]["finished"]) == (2, True)
