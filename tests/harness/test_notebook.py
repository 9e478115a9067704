"""The harness in a real Jupyter kernel."""

import contextlib
import os
import sys
import time
from pathlib import Path

import pytest

manager = pytest.importorskip("jupyter_client.manager")
pytestmark = pytest.mark.needs_package

PATIENCE_S = 120


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "tmp").mkdir()
    return folder


@pytest.fixture(scope="module")
def kernel(folder):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "IPYTHONDIR": str(folder)}
    env["TMPDIR"] = str(folder / "tmp")
    own = manager.KernelManager(transport="ipc", ip=str(folder / "k"))
    own.connection_file = str(folder / "connection.json")
    own.start_kernel(env=env, cwd=folder)
    client = own.client()
    client.start_channels()
    client.wait_for_ready(PATIENCE_S)
    yield own, client
    client.stop_channels()
    own.shutdown_kernel(now=True)


def outputs(client, request):
    """The contents of a cell's result and error, by their types."""
    found = {}
    while True:
        message = client.get_iopub_msg(timeout=PATIENCE_S)
        if message["parent_header"].get("msg_id") == request:
            found[message["msg_type"]] = message["content"]
            if message["content"].get("execution_state") == "idle":
                return found


def test_a_cell_shows_the_table_with_its_own_traceback(kernel):
    _, client = kernel
    outputs(client, client.execute("def fails(x):\n    raise ValueError('<img' + ' src=x>')"))
    cell = (
        "import numpy as np, opmark\n"
        "opmark.bench({'<b>$a$': lambda x: x + 1, 'fails': fails}, np.ones(9), time=0.005)"
    )
    shown = outputs(client, client.execute(cell))["execute_result"]["data"]
    assert "fastest" in shown["text/plain"]
    assert "<table>" in shown["text/html"]
    assert "&lt;b&gt;$a$" in shown["text/html"]
    assert "raise ValueError('&lt;img' + ' src=x&gt;')" in shown["text/html"]
    assert "<img" not in shown["text/html"]


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def test_an_interrupt_leaves_no_worker_and_no_file(kernel, folder):
    own, client = kernel
    request = client.execute(
        "import numpy as np, opmark, os, subprocess, time\n"
        "def hangs(x):\n"
        "    child = subprocess.Popen(['sleep', '200'])\n"
        "    open('new', 'w').write(f'{os.getpid()} {os.getppid()} {child.pid}')\n"
        "    os.rename('new', 'pids')\n"
        "    time.sleep(200)\n"
        "opmark.bench([np.sum, hangs], np.ones(9))"
    )
    end = time.monotonic() + PATIENCE_S
    while not (folder / "pids").exists() and time.monotonic() < end:
        time.sleep(0.02)
    pids = (folder / "pids").read_text().split()
    assert all(map(is_running, pids))
    own.interrupt_kernel()
    assert outputs(client, request)["error"]["ename"] == "KeyboardInterrupt"
    while any(map(is_running, pids)) and time.monotonic() < end:
        time.sleep(0.02)
    assert not any(map(is_running, pids))
    assert list((folder / "tmp").glob("opmark*")) == []
