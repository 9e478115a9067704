"""Python workers are forks of a server. A package of our own stands in for a framework."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import ENVIRONMENT, OPMARK, cells, opmark

CASE = "transpose/shape=8x8"
FRAMEWORK = """
import os, random
SETTING = os.environ.get("SETTING", "default")
IS_SLOW = random.SystemRandom().random() < 0.5
with open(os.environ["IMPORTS"], "a") as log:
    print(os.getpid(), file=log)
"""
RIGHT = "\ndef transpose(x, out, perm): right(x, out, perm)\n"


@pytest.fixture
def framework(tmp_path):
    """Installs the stand-in as `jax`, and returns the environment in which it is found."""

    def install(more="", folder="site"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "jax.py").write_text(FRAMEWORK + more)
        return {"PYTHONPATH": str(tmp_path / folder), "IMPORTS": str(tmp_path / "imports")}

    return install


def importers(env):
    return Path(env["IMPORTS"]).read_text().split()


def test_one_import_serves_all_workers_and_restarts(framework, plugin):
    env = framework()
    crashes = "import jax\ndef transpose(x, y, perm): len(x) == 3 and os.abort(); right(x, y, perm)"
    sides = ("-b", plugin("import jax" + RIGHT, "a"), "-b", plugin(crashes, "b"))
    found = cells("transpose/shape=3x3", CASE, *sides, "--runs", 1, env=env)
    assert [cell["status"] for cell in found] == ["ok", "crashed", "ok", "ok"]
    assert "Fatal Python error" in found[1]["reason"]
    assert "b.py" in found[1]["reason"]
    assert len(importers(env)) == 1


def test_a_plug_in_can_still_configure_or_replace_its_framework(framework, plugin):
    other = framework("SETTING = 'replaced'", "other")["PYTHONPATH"]
    sources = {
        "default": "",
        "changed": "os.environ['SETTING'] = 'changed'\n",
        "replaced": f"sys.path.insert(0, {other!r})\n",
    }
    arguments = []
    for name, before in sources.items():
        arguments += ["-b", plugin(before + "import jax\n__version__ = jax.SETTING" + RIGHT, name)]
    done = opmark("run", CASE, *arguments, "--runs", 1, "--format", "json", env=framework())
    assert [each["version"] for each in json.loads(done.stdout)["runs"][0]["backends"]] == [
        *sources
    ]


def test_a_framework_that_starts_a_thread_is_not_forked(framework, plugin):
    env = framework(
        "import concurrent.futures\npool = concurrent.futures.ThreadPoolExecutor(1)\n"
        "pool.submit(int).result()"
    )
    path = plugin("import jax\ndef transpose(*a, perm): jax.pool.submit(right, *a, perm).result()")
    (cell,) = cells(CASE, "-b", path, "--runs", 1, "--timeout", 5, env=env)
    assert cell["status"] == "ok"


def test_a_framework_that_opens_the_gpus_driver_is_not_forked(framework, plugin, tmp_path):
    env = framework(f"driver, pid = open({str(tmp_path / 'nvidiactl')!r}, 'w'), os.getpid()")
    path = plugin("import jax\nassert jax.pid == os.getpid()" + RIGHT)
    (cell,) = cells(CASE, "-b", path, "--runs", 1, env=env)
    assert cell["status"] == "ok"


def test_no_process_outlives_a_killed_command(framework, plugin):
    env = framework()
    path = plugin(
        "import jax\ndef transpose(x, out, perm):\n"
        " print(os.getpid(), file=open(os.environ['IMPORTS'], 'a'), flush=True); time.sleep(60)"
    )
    Path(env["IMPORTS"]).touch()
    command = subprocess.Popen([OPMARK, "run", CASE, "-b", path, "-q"], env=ENVIRONMENT | env)
    while len(importers(env)) < 2 and command.poll() is None:
        time.sleep(0.01)
    children = [
        stat.parent for stat in Path("/proc").glob("[0-9]*/stat") if fields(stat)[1] == command.pid
    ]
    assert set(importers(env)) < {child.name for child in children}
    os.kill(command.pid, signal.SIGKILL)
    command.wait()
    deadline = time.monotonic() + 10
    while any(fields(child / "stat")[0] != "Z" for child in children):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def fields(stat):
    """A process's state and parent. One that is gone counts as a zombie."""
    try:
        state, parent = stat.read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "Z", 0
    return state, int(parent)


def test_each_pass_has_another_layout_and_each_generation_another_import(
    framework, plugin, tmp_path
):
    """Speed here depends on the import, which both sides share."""
    env, log = framework(), tmp_path / "layouts"
    path = plugin(
        f"""
        import jax, mmap
        stack = int(open("/proc/self/syscall").read().split()[-2], 16)
        arrays = np.empty(1 << 17), np.frombuffer(mmap.mmap(-1, 1 << 26))
        print(stack, *(a.ctypes.data for a in arrays), file=open("{log}", "a"), flush=True)

        def transpose(x, out, perm):
            for _ in range(1 + 3 * jax.IS_SLOW): right(x, out, perm)
        """
    )
    flags = ("--time", 0.02, "--threshold", "100%", "--format", "json", "-q")
    done = opmark("compare", CASE, "-b", path, "-b", path, *flags, env=env)
    (case,) = json.loads(done.stdout)["cases"]
    assert case["verdict"] in ("same", "inconclusive")
    assert len(importers(env)) >= case["generations"] >= 3
    for addresses in zip(*map(str.split, log.read_text().splitlines()), strict=True):
        assert len(set(addresses)) > 0.7 * case["workers"]
