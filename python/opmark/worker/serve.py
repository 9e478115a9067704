"""The worker's entry point. Its arguments: the backend, the thread count, and a folder in which a
build of the opmark package may lie."""

from __future__ import annotations

import errno
import faulthandler
import gc
import importlib
import json
import os
import resource
import socket
import sys
import traceback
from typing import TYPE_CHECKING, Any, Callable, cast

from . import dynamo

if TYPE_CHECKING:
    from .gpu import Gpu
    from .hosted import Hosted

CHANNEL_FD = 3

Message = dict[str, Any]


def _memory_note() -> str:
    """Libraries report such a limit in many ways, of which few name it."""
    kinds = {"v": resource.RLIMIT_AS, "d": resource.RLIMIT_DATA}
    limits = {flag: resource.getrlimit(kind)[0] for flag, kind in kinds.items()}
    named = [f"-{flag} is {size / 1e6:.0f} MB" for flag, size in limits.items() if size >= 0]
    return f" (ulimit {', and '.join(named)})" if named else ""


def _explain(error: BaseException) -> str:
    """The exception, then its traceback without the worker's own frames."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "opmark_worker" not in frame.filename and not frame.filename.startswith("<frozen")
    ]
    head, *rest = "".join(traceback.format_exception_only(type(error), error)).strip().split("\n")
    lines = [head + _memory_note(), *rest, "".join(traceback.format_list(frames[-6:]))]
    return "\n".join(lines).strip()[:3000]


class Host:
    """A backend, and the case that it has loaded."""

    def __init__(self, name: str, is_plugin: bool) -> None:
        from . import gpu, session  # before a plug-in can patch the clock

        self.sessions = session
        self.session: session.Session | None = None
        if is_plugin:
            from .plugin import Plugin

            self.hosted: Hosted = Plugin(name)
        else:
            adapter = importlib.import_module(".adapters." + name.replace("-", "_"), __package__)
            self.hosted = cast("Hosted", adapter)
        index = gpu.wanted_index()
        self.suits_device = index is None or getattr(self.hosted, "ON_GPU", False)
        self.gpu: Gpu | None = gpu.Gpu(index) if index is not None and self.suits_device else None

    def greeting(self, threads: int) -> Message:
        if not self.suits_device:
            return {"elsewhere": f"it runs on the CPU only, in {sys.executable}"}
        return {
            "version": self.hosted.VERSION,
            "operators": list(self.hosted.OPERATORS),
            "threads": self.hosted.set_threads(threads),
            "python": sys.executable,
        }

    def answer(self, request: Message) -> Message:
        if request["do"] == "load":
            dynamo.forget()
            try:
                self.session = self.sessions.Session(self.hosted, self.gpu, request)
            except (MemoryError, OSError) as error:
                if isinstance(error, OSError) and error.errno != errno.ENOMEM:
                    raise
                return {"skipped": (str(error) or "out of memory") + _memory_note()}
            return self.session.addresses()
        if self.session and request["do"] == "prepare":
            return self.session.prepare(request)
        if self.session and request["do"] == "time":
            return self.session.time(request)
        self.session = None
        self.sessions.release_memory()
        return {}


def _answer_requests(
    answer: Callable[[Message], Message], gpu: Gpu | None, channel: Channel
) -> None:
    from .hosted import UnsupportedError, WrongResultError

    while request := channel.receive():
        try:
            reply = answer(request)
        except (UnsupportedError, NotImplementedError) as error:
            reply = {"unsupported": str(error).split("\n")[0][:300] or "not implemented"}
        except WrongResultError as error:
            reply = {"wrong": str(error)}
        except Exception as error:
            reply = {"crashed": _explain(error)}
        channel.send({**reply, "broken": True} if gpu and gpu.is_broken() else reply)


class Channel:
    def __init__(self) -> None:
        os.set_inheritable(CHANNEL_FD, False)
        self.socket = socket.socket(fileno=CHANNEL_FD)
        self.lines = self.socket.makefile("rb")
        self.owner = os.getpid()

    def send(self, message: dict[str, object]) -> None:
        if os.getpid() != self.owner:  # a backend's fork has returned into the worker's loop
            os._exit(0)
        sys.stdout.flush()
        text = json.dumps(message, ensure_ascii=False).replace("\\u0000", " ")
        self.socket.sendall(text.encode(errors="replace") + b"\n")

    def receive(self) -> dict[str, Any] | None:
        line = self.lines.readline()
        return json.loads(line) if line else None


def main(role: str) -> None:
    """`role` is "adapter", "plugin" or "referee"."""
    name, threads, build_folder = sys.argv[1:]
    del sys.argv[1:]
    if build_folder and os.path.isdir(os.path.join(build_folder, "opmark")):
        sys.path.insert(0, build_folder)
    if role != "adapter":
        faulthandler.enable(all_threads=False)
    dynamo.lift_limits_on_import()
    channel = Channel()
    try:
        if role == "referee":
            from .referee import Referee

            referee = Referee(name)
            greeting, answer, gpu = referee.greeting(), referee.answer, None
        else:
            host = Host(name, role == "plugin")
            greeting, answer, gpu = host.greeting(int(threads)), host.answer, host.gpu
    except ModuleNotFoundError as error:
        advice = f"not installed; `pip install {error.name}`, `make peers`, or -b {name}@PYTHON"
        channel.send({"missing": advice if role == "adapter" else _explain(error)})
        return
    except Exception as error:
        channel.send({"failed": _explain(error)})
        return
    gc.freeze()  # or each collection between cases would walk the whole framework
    channel.send(greeting)
    _answer_requests(answer, gpu, channel)
