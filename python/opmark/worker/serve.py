"""The worker's entry point. Its arguments: the backend, the thread count, and a folder in which a
build of the opmark package may lie."""

from __future__ import annotations

import gc
import importlib
import json
import os
import socket
import sys
import traceback
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from .hosted import Hosted

CHANNEL_FD = 3


def _explain(error: BaseException) -> str:
    """The exception, then its traceback without the worker's own frames."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "opmark_worker" not in frame.filename and not frame.filename.startswith("<frozen")
    ]
    lines = traceback.format_exception_only(type(error), error) + traceback.format_list(frames[-6:])
    return "".join(lines).strip()[:3000]


def _open_backend(name: str) -> Hosted:
    if name.lower().endswith(".py"):
        from .plugin import Plugin

        return Plugin(name)
    adapter = importlib.import_module(".adapters." + name.replace("-", "_"), __package__)
    return cast("Hosted", adapter)


def _answer_requests(hosted: Hosted, channel: Channel) -> None:
    from .hosted import UnsupportedError, WrongResultError
    from .session import Session, release_memory

    session: Session | None = None
    while request := channel.receive():
        reply: dict[str, object] = {}
        try:
            if request["do"] == "load":
                session = Session(hosted, request)
                reply = session.addresses()
            elif session and request["do"] == "prepare":
                reply = session.prepare()
            elif session and request["do"] == "time":
                session.case.poisons = request["poison"]
                reply = session.time(
                    *(request[key] for key in ("warm", "calls", "per_lap", "show"))
                )
            else:
                session = None
                release_memory()
        except (UnsupportedError, NotImplementedError) as error:
            reply = {"unsupported": str(error).split("\n")[0][:300] or "not implemented"}
        except WrongResultError as error:
            reply = {"wrong": str(error)}
        except Exception as error:
            reply = {"crashed": _explain(error)}
        channel.send(reply)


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


def main() -> None:
    name, threads, build_folder = sys.argv[1:]
    del sys.argv[1:]
    if build_folder and os.path.isdir(os.path.join(build_folder, "opmark")):
        sys.path.insert(0, build_folder)
    channel = Channel()
    try:
        hosted = _open_backend(name)
        in_force = hosted.set_threads(int(threads))
    except ModuleNotFoundError as error:
        advice = f"not installed; `pip install {error.name}`, `make peers`, or -b {name}@PYTHON"
        channel.send({"missing": _explain(error) if name.lower().endswith(".py") else advice})
        return
    except Exception as error:
        channel.send({"failed": _explain(error)})
        return
    gc.freeze()  # or each collection between cases would walk the whole framework
    channel.send(
        {
            "version": hosted.VERSION,
            "operators": list(hosted.OPERATORS),
            "threads": in_force,
            "python": sys.executable,
        }
    )
    _answer_requests(hosted, channel)
