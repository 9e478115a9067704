"""Imports a framework once, and forks the workers that need it.

docs/internals/processes.md describes the scheme, and tool/process/fork_server.c is the other side.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib.machinery
import json
import os
import signal
import socket
import sys
from collections.abc import Sequence
from types import ModuleType

from . import dynamo, layout
from .protocol import WORKER_CHANNEL_FD

# These are slow to import, and start no thread and open no device until they are first used.
# Servers import them in this order, so that more workers can share the slowest.
_FRAMEWORKS = ("torch", "torch._dynamo", "jax", "tensorflow", "scipy.fft", "ml_dtypes")
_PR_SET_PDEATHSIG = 1


def _say(**message: object) -> None:
    os.write(WORKER_CHANNEL_FD, json.dumps(message).encode() + b"\n")


def _foreign_libraries() -> set[str]:
    """The loaded libraries that belong neither to this Python nor to the system."""
    with open("/proc/self/maps", errors="replace") as maps:
        paths = {line.split(None, 5)[-1] for line in maps if " r-xp " in line}
    homes = tuple(os.path.realpath(home) for home in (sys.prefix, sys.base_prefix, "/usr/lib"))
    return {path for path in paths if not path.startswith(homes)}


class _ImportWatch:
    """Ends a starting worker at its first slow import, and asks for a server that has made it.

    That must not change what the import does. So a worker imports by itself if it has changed the
    environment, loaded a library of its own, or would find the package in another place. A worker
    on a GPU always changes the environment.
    """

    def __init__(self) -> None:
        self.pid, self.path, self.environment = os.getpid(), list(sys.path), dict(os.environ)
        self.libraries = _foreign_libraries()
        self.inherited = set(sys.modules)

    def _is_worth_sharing(self, name: str) -> bool:
        """An adapter is compiled anew at each import, as its source is in a zip file. It may follow
        its framework into a server."""
        package, _, framework = name.rpartition(".")
        is_adapter = package == f"{__package__}.adapters" and framework in self.inherited
        return name in _FRAMEWORKS or is_adapter

    def _can_share(self, name: str) -> bool:
        package = name.partition(".")[0]
        found = [importlib.machinery.PathFinder.find_spec(package, p) for p in (self.path, None)]
        before, now = (spec.origin if spec else None for spec in found)
        return (
            before is not None
            and before == now
            and os.getpid() == self.pid
            and dict(os.environ) == self.environment
            and _foreign_libraries() == self.libraries
        )

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        is_import = sys._getframe(2).f_code.co_name != "find_spec"  # which only looks
        if is_import and self._is_worth_sharing(name) and self._can_share(name):
            wanted = self.inherited | {name}
            adapters = sorted(filter(self._is_worth_sharing, wanted - set(_FRAMEWORKS)))
            _say(needs=[each for each in _FRAMEWORKS if each in wanted] + adapters)
            os._exit(0)


def stop_watching_imports() -> None:
    """A worker that has greeted the command cannot start again."""
    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, _ImportWatch)]


def _draw_new_seeds() -> None:
    """A new process would have its own. Python does this itself for the module `random`."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


def _become_worker(channel: int, output: int, command_pid: int) -> None:
    """Waits until the command has adopted this process, and then runs the code that it sends."""
    for source, target in ((channel, WORKER_CHANNEL_FD), (output, 1), (output, 2)):
        os.dup2(source, target)
    os.close(channel)
    os.close(output)
    with open(WORKER_CHANNEL_FD, "rb", closefd=False) as stream:
        words = stream.read(int(stream.readline() or 0))
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != command_pid or not words:
        os._exit(1)
    seed, code, *sys.argv[1:] = map(os.fsdecode, words.split(b"\0")[:-1])
    _draw_new_seeds()
    sys.meta_path.insert(0, _ImportWatch())
    layout.run_shifted(lambda: exec(code, {"__name__": "__main__"}), int(seed))


def _fork_orphan() -> bool:
    """Returns True in a new process, whose parent exits at once so that the command adopts it."""
    reader, writer = os.pipe()
    if (middle := os.fork()) == 0:
        pid = -1
        with contextlib.suppress(OSError):
            pid = os.fork()
        if pid != 0:
            os.write(writer, str(pid).encode())
            os._exit(0)
        os.close(reader)
        os.close(writer)
        os.setpgid(0, 0)
        return True
    os.close(writer)
    os.waitpid(middle, 0)
    # OpenBLAS ends its threads before a fork. Any thread that is left is missing in the fork.
    _say(pid=int(os.read(reader, 32)), threads=len(os.listdir("/proc/self/task")))
    os.close(reader)
    return False


def _has_started_cuda() -> bool:
    """It would then fail in every fork."""
    files = (os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd"))
    return any(os.path.basename(path) == "nvidiactl" for path in files)


def main() -> None:
    """The arguments name the modules to import. A request is a worker's socket and output."""
    stop_watching_imports()
    dynamo.adjust_on_import()
    for name in sys.argv[1:]:
        importlib.import_module(name)
    if _has_started_cuda():
        return
    gc.freeze()  # a collection writes to every object, which would copy all their pages
    layout.fill_holes()
    sys.stdout.flush()
    command_pid = os.getppid()
    _say(ready=True)
    while True:
        requests = socket.socket(fileno=WORKER_CHANNEL_FD)
        files = socket.recv_fds(requests, 1, 2)[1]
        requests.detach()
        if len(files) != 2:
            return
        if _fork_orphan():
            _become_worker(files[0], files[1], command_pid)
            return
        for file in files:
            os.close(file)
