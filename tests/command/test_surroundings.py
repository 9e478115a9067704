"""The command works, or names the true cause, with closed streams and under ulimit."""

import json
import subprocess

import pytest
from support import ENVIRONMENT, OPMARK, cells, read_lines, refusal

CASE = "cumsum/shape=100"
RUN = ("run", CASE, "-b", "opmark", "-b", "numpy", "--runs", 2, "-q")


def in_shell(before, *arguments, after=""):
    command = ["bash", "-c", f'{before}\nexec "$@" {after}', "-", OPMARK, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=ENVIRONMENT)


def stored_statuses(path):
    return [line["status"] for line in read_lines(path) if "status" in line]


@pytest.mark.parametrize("closed", ["<&-", "2>&-", "<&- 2>&-"])
@pytest.mark.parametrize("flags", [(), ("-v",)])
def test_a_run_needs_neither_stdin_nor_stderr(closed, flags):
    """Without -q, so that progress is written."""
    done = in_shell("", *RUN[:-1], *flags, "--format", "json", after=closed)
    assert done.returncode == 0
    assert [cell["status"] for cell in json.loads(done.stdout)["results"]] == ["ok"] * 2


@pytest.mark.parametrize("closed", [">&-", "<&- >&-", "<&- >&- 2>&-"])
def test_a_closed_stdout_is_named_and_the_results_are_kept(tmp_path, closed):
    path = tmp_path / "r.jsonl"
    for arguments in ((*RUN, "-o", path), ("report", path), ("list", CASE)):
        done = in_shell("", *arguments, after=closed)
        assert done.returncode == 2
        assert done.stderr == (
            "" if "2>" in closed else "opmark: cannot write to stdout: it is closed\n"
        )
    assert stored_statuses(path) == ["ok"] * 2


def test_a_parent_may_ignore_sigchld(plugin):
    path = plugin("def cumsum(x, out, **_): os._exit(7)")
    done = in_shell("trap '' CHLD", *RUN, "-b", path, "--format", "json")
    *right, dead = json.loads(done.stdout)["results"]
    assert [cell["status"] for cell in right] == ["ok"] * 2
    assert "status 7" in dead["reason"]


@pytest.mark.parametrize("count", range(5, 15))
def test_few_files_suffice_or_are_named(tmp_path, count):
    done = in_shell(f"ulimit -n {count}", *RUN, "-o", tmp_path / "r.jsonl")
    if count >= 12 or done.returncode == 0:
        assert (done.returncode, done.stderr) == (0, "")
        assert stored_statuses(tmp_path / "r.jsonl") == ["ok"] * 2
    else:
        assert done.returncode == 2
        assert "Too many open files" in done.stderr
        assert "cannot write" in done.stderr or f"(ulimit -n is {count})" in done.stderr


@pytest.mark.needs_package  # and a build without sanitizers, which map terabytes
@pytest.mark.parametrize("flag", "vd")
def test_a_backend_that_cannot_start_names_the_memory_limit(flag):
    done = in_shell(f"ulimit -{flag} {32000 if flag == 'v' else 14000}", *RUN)
    assert done.returncode == 2
    assert f"(ulimit -{flag} is " in done.stderr


@pytest.mark.needs_package
def test_a_call_that_runs_out_of_memory_names_the_limit(plugin):
    path = plugin("def cumsum(x, out, **_): np.empty(1 << 31, np.uint8)")
    done = in_shell("ulimit -v 1000000", "run", CASE, "-b", path, "--format", "json")
    (cell,) = json.loads(done.stdout)["results"]
    assert "(ulimit -v is 1024 MB)" in cell["reason"].splitlines()[0]


@pytest.mark.parametrize("pad", range(3))
def test_a_cut_reason_keeps_its_characters(plugin, c_plugin, pad):
    text = "x" * pad + "€" * 3000
    raises = plugin(f"def cumsum(x, out, **_): raise ValueError('{text}')", "raises")
    exits = plugin(
        f"def cumsum(x, out, **_): os.write(2, '{text[::-1]}\\n'.encode()); os._exit(1)", "e"
    )
    native = c_plugin(
        'snprintf(call->message, sizeof call->message, "%s", why); return OM_PLUGIN_FAILED',
        "native",
        f'const char *why = "{text}";',
    )
    for cell in cells(CASE, "-b", raises, "-b", exits, "-b", native):
        assert "€" * 50 in cell["reason"]
        assert "?" not in cell["reason"]


@pytest.mark.parametrize("pad", range(3))
def test_a_cut_argument_keeps_its_characters(pad):
    message = refusal("run", CASE, "-b", "x" * pad + "€" * 100)
    assert "€" * 20 in message
    assert "\N{REPLACEMENT CHARACTER}" not in message


def test_one_stray_byte_costs_no_other_character(c_plugin):
    text = r"é \xff \xed\xa0\x80 \xc0\xaf 😀"
    body = f'snprintf(call->message, 99, "{text}"); return OM_PLUGIN_FAILED'
    (cell,) = cells(CASE, "-b", c_plugin(body))
    assert cell["reason"] == "é ? ??? ?? 😀"


@pytest.mark.needs_package
def test_a_worker_without_room_for_the_tensors_skips_the_case():
    run = ("run", "transpose/shape=2000x15000", "-b", "numpy", "--format", "json")
    (cell,) = json.loads(in_shell("ulimit -v 300000", *run).stdout)["results"]
    assert cell["status"] == "skipped"
    assert "(ulimit -v is 307 MB)" in cell["reason"]
