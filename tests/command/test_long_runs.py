"""Resuming, shards, and Slurm."""

import getpass
import json
import os
import resource
import signal
import socket
import subprocess
import time

import pytest
from support import ENVIRONMENT, OPMARK, ROOT, listed, opmark, read_lines, refusal

CASES = [f"cumsum/shape={length}" for length in range(10, 16)]
RUN = ("run", *CASES, "-b", "a=opmark", "-b", "b=opmark", "--runs", 6, "--quiet")


def cells_in(*paths):
    rows = [line for path in paths for line in read_lines(path) if line["type"] == "result"]
    return sorted((row["case"], row["backend"]) for row in rows)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "r.jsonl"
    opmark(*RUN, "-o", path)
    return path


@pytest.mark.parametrize(
    ("lines", "torn"), [(0, 0), (0, 30), (1, 0), (3, 0), (3, 50), (4, 0), (4, 50), (13, 0)]
)
def test_a_cut_file_is_completed(whole, tmp_path, lines, torn):
    text, path = whole.read_text().splitlines(keepends=True), tmp_path / "r.jsonl"
    path.write_text("".join(text[:lines]) + "".join(text[lines:])[:torn])
    table = opmark(*RUN, "-o", path, "--resume").stdout
    assert cells_in(path) == cells_in(whole)
    assert path.read_text().startswith("".join(text[: lines - (lines == 4)]))
    assert table.count("cumsum/") == len(CASES)
    assert "Run 2" not in table


def test_after_kill_9(tmp_path):
    path = tmp_path / "r.jsonl"
    run = [*map(str, RUN[:-3]), "--time", "0.05", "-q", "-o", path, "--resume"]
    with subprocess.Popen([OPMARK, *run], env=ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
        while not path.exists() or path.read_text().count("\n") < 3:
            time.sleep(0.005)
        process.send_signal(signal.SIGSTOP)
        assert "still writing" in refusal(*run)
        process.kill()
    begun = path.read_text().splitlines()[:3]
    opmark(*run)
    assert path.read_text().splitlines()[:3] == begun
    assert len(cells_in(path)) == len(set(cells_in(path))) == 2 * len(CASES)


def test_after_a_full_disk(whole, tmp_path):
    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (whole.stat().st_size // 2,) * 2)

    path = tmp_path / "r.jsonl"
    assert "cannot write" in refusal(*RUN, "-o", path, preexec_fn=fill_up)
    opmark(*RUN, "-o", path, "--resume")
    assert cells_in(path) == cells_in(whole)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("--seed 1", "seed 0, but this run has 1"),
        ("--runs 7", "runs 6"),
        ("--cold", "cold false"),
        ("--threads 2", "threads [1]"),
        ("-b c=opmark", "2 backends"),
        ("cumsum/shape=99", "other cases"),
        ("--shard 1/2", "shard"),
        ("--overwrite", "choose one"),
    ],
)
def test_other_settings_are_refused(whole, change, words):
    before = whole.read_bytes()
    assert words in refusal(*RUN, *change.split(), "-o", whole, "--resume")
    assert whole.read_bytes() == before


def test_another_file_is_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes")
    assert "not an opmark results file" in refusal(*RUN, "-o", path, "--resume")
    assert path.read_text() == "my notes"


def test_shards_share_out_the_cases_and_the_large_ones():
    parts = [listed("transpose", "--shard", f"{k}/4") for k in (1, 2, 3, 4)]
    assert sorted(case for part in parts for case in part) == sorted(listed("transpose"))
    large = [sum(case in part for case in listed("transpose", "--tag", "large")) for part in parts]
    assert max(large) - min(large) <= 2
    for bad in ("0/4", "5/4", "2", "a/b"):
        assert "K from 1 to N" in refusal("list", "quick", "--shard", bad)


def test_shards_merge_and_missing_ones_are_named(whole, tmp_path):
    paths = [tmp_path / f"{k}.jsonl" for k in (1, 2, 3)]
    for k, path in enumerate(paths, 1):
        opmark(*RUN, "--shard", f"{k}/3", "-o", path)
    assert cells_in(*paths) == cells_in(whole)
    done = opmark("report", *paths, "--format", "json")
    assert (len(json.loads(done.stdout)["runs"]), done.stderr) == (1, "")
    assert "2" in opmark("report", paths[0], paths[2]).stderr.split("hard", 1)[1]
    opmark(*RUN, "--shard", "9/9", "-o", tmp_path / "empty.jsonl")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(tmp_path):
    """Starts a Slurm cluster of this one machine, and yields the environment for its commands."""
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("the daemons ask for no password, and would listen beyond this machine")
    settings = f"""
        ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmUser={user} SlurmdUser={user}
        SlurmctldPort={free_port()} SlurmdPort={free_port()} AuthType=auth/none CredType=cred/none
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny SlurmdParameters=config_overrides
        StateSaveLocation={tmp_path} SlurmdSpoolDir={tmp_path} SlurmctldPidFile={tmp_path}/c.pid
        SlurmdPidFile={tmp_path}/d.pid ProctrackType=proctrack/pgid TaskPlugin=task/none
        MpiDefault=none ReturnToService=2"""
    nodes = [f"NodeName={host} NodeAddr=127.0.0.1", "PartitionName=all Nodes=ALL Default=YES"]
    (tmp_path / "slurm.conf").write_text("\n".join([*settings.split(), *nodes, ""]))
    env = {**os.environ, "SLURM_CONF": str(tmp_path / "slurm.conf"), "OPMARK": str(OPMARK)}
    daemons = [subprocess.Popen([name, "-D"], env=env) for name in ("slurmctld", "slurmd")]
    yield env
    for daemon in daemons:
        daemon.terminate()
        daemon.wait()


@pytest.mark.slurm
def test_a_job_array_and_its_report(slurm, whole, tmp_path):
    def sbatch(*arguments):
        command = ["sbatch", "--parsable", *map(str, arguments)]
        return subprocess.check_output(command, env=slurm, cwd=tmp_path, text=True, timeout=120)

    script = (ROOT / "examples/shards.sbatch", 3, "my results", *RUN[1:])
    job = sbatch("--array=1,3", *script).strip()
    merge = f"{OPMARK} report 'my results'/*.jsonl -o report.html"
    sbatch("--wait", f"--dependency=afterany:{job}", "--output=merge.out", "--wrap", merge)
    assert "hard" in (tmp_path / "merge.out").read_text()
    sbatch("--wait", "--array=2,3", *script)
    assert cells_in(*(tmp_path / "my results").iterdir()) == cells_in(whole)


def test_a_changed_plugin_or_a_gap_is_refused(whole, c_plugin, tmp_path):
    path = tmp_path / "r.jsonl"
    run = ("run", CASES[0], "-b", c_plugin("right(call)"), "--runs", 1, "-o", path, "--resume")
    opmark(*run)
    c_plugin("right(call); right(call)")
    assert "checksum" in refusal(*run)
    lines = whole.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:2] + lines[3:]))
    assert "lacks a backend" in refusal(*RUN, "-o", path, "--resume")
    assert path.read_text() == "".join(lines[:2] + lines[3:])


def test_a_listed_backward_pass_is_in_one_shard(tmp_path):
    cases = [f"BilinearSampler{kind}/shape=1x1x4x4" for kind in ("", "_backward")]
    paths = [tmp_path / f"{k}.jsonl" for k in (1, 2)]
    for k, path in enumerate(paths, 1):
        opmark("run", *cases, "-b", "opmark", "--runs", 1, "--shard", f"{k}/2", "-o", path)
    assert len(cells_in(*paths)) == 2


@pytest.fixture
def twice(tmp_path):
    """The arguments of a run whose operator file and plug-in are two files in `tmp_path`."""
    (tmp_path / "twice.py").write_text(
        "import numpy as np\nPARAMETERS = {'x': np.ndarray}\nCASES = ['x=16', 'x=32']\n"
        "def reference(x): return 2 * x\n"
    )
    (tmp_path / "mine.py").write_text("def twice(x, out): out[...] = x + x\n")
    return ("run", tmp_path / "twice.py", "-b", tmp_path / "mine.py", "--runs", 1, "-q")


def edit(path):
    path.write_text(path.read_text() + "def flops(x): return x.size\n")


def test_an_edited_operator_file_is_refused(twice, tmp_path):
    path = tmp_path / "r.jsonl"
    resume = (*twice, "-o", path, "--resume")
    opmark(*resume)
    header, first, _ = read_lines(path)
    del header["operator_files"]  # as in a file of an earlier release
    path.write_text(f"{json.dumps(header)}\n{json.dumps(first)}\n")
    assert "different versions" not in opmark(*resume).stdout
    assert len(cells_in(path)) == 2
    before = path.read_bytes()
    edit(tmp_path / "twice.py")
    assert "twice.py has changed" in refusal(*resume)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("file", "words"), [("twice", "operator twice"), ("mine", "backend mine")])
def test_shards_with_an_edited_file_are_named(twice, tmp_path, file, words):
    paths = [tmp_path / f"{k}.jsonl" for k in (1, 2)]
    for k, path in enumerate(paths, 1):
        opmark(*twice, "--shard", f"{k}/2", "-o", path)
        edit(tmp_path / f"{file}.py")
    assert f"different versions of the {words}," in opmark("report", *paths).stderr
