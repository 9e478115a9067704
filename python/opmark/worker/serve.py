"""The worker's entry point. Its arguments: the backend, the thread count, and a folder that may
hold a build of the opmark package."""

from __future__ import annotations

import errno
import faulthandler
import gc
import importlib
import os
import resource
import sys
from typing import TYPE_CHECKING, Callable, cast

from . import dynamo, fork_server, functions, user_files
from .protocol import (
    Channel,
    Greeting,
    Json,
    LoadRequest,
    Message,
    PrepareRequest,
    RequestFailure,
    StartFailure,
    TimeRequest,
)

if TYPE_CHECKING:
    from .gpu import Gpu
    from .hosted import Hosted


def _memory_note() -> str:
    """Names any ulimit on memory, since the errors that libraries raise seldom do."""
    kinds = {"v": resource.RLIMIT_AS, "d": resource.RLIMIT_DATA}
    limits = {flag: resource.getrlimit(kind)[0] for flag, kind in kinds.items()}
    named = [f"-{flag} is {size / 1e6:.0f} MB" for flag, size in limits.items() if size >= 0]
    return f" (ulimit {', and '.join(named)})" if named else ""


def _explain(error: BaseException) -> str:
    return user_files.explain(error, _memory_note())


class Host:
    """A backend, and the case that it has loaded."""

    def __init__(self, name: str, is_plugin: bool) -> None:
        from . import gpu, session  # before a plug-in can patch the clock

        self.sessions = session
        self.session: session.Session | None = None
        if name.endswith(functions.SUFFIX):
            from .functions.backend import FunctionBackend

            self.hosted: Hosted = FunctionBackend(name)
        elif is_plugin and user_files.is_answer(name):
            from .benchmark_files.answer import Answer

            self.hosted = Answer(name)
        elif is_plugin:
            from .plugin import Plugin

            self.hosted = Plugin(name)
        else:
            adapter = importlib.import_module(".adapters." + name.replace("-", "_"), __package__)
            self.hosted = cast("Hosted", adapter)
        index = gpu.wanted_index()
        self.suits_device = index is None or getattr(self.hosted, "ON_GPU", False)
        self.gpu: Gpu | None = gpu.Gpu(index) if index is not None and self.suits_device else None

    def greeting(self, threads: int) -> Message:
        if not self.suits_device:
            return StartFailure(elsewhere=f"it runs on the CPU only, in {sys.executable}")
        hosted = self.hosted
        in_force = hosted.set_threads(threads)
        return Greeting(hosted.VERSION, list(hosted.OPERATORS), in_force, sys.executable)

    def _load(self, request: LoadRequest) -> Message:
        from .hosted import implementation

        if not implementation(self.hosted, request):
            return RequestFailure(unsupported="no such operator")
        dynamo.forget()
        try:
            self.session = self.sessions.Session(self.hosted, self.gpu, request)
        except (MemoryError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENOMEM:
                raise
            return RequestFailure(skipped=(str(error) or "out of memory") + _memory_note())
        return self.session.loaded()

    def answer(self, action: str, fields: Json) -> Message:
        if action == "load":
            return self._load(LoadRequest(**fields))
        if action == "prepare" and self.session:
            return self.session.prepare(PrepareRequest(**fields))
        if action == "time" and self.session and self.session.kernels:
            return self.session.time(TimeRequest(**fields))
        if action != "unload":
            return RequestFailure(crashed="the worker did not expect this request")
        self.session = None
        self.sessions.release_memory()
        return Message()


def _answer_requests(
    answer: Callable[[str, Json], Message], gpu: Gpu | None, channel: Channel
) -> None:
    from .hosted import UnsupportedError, WrongResultError

    while request := channel.receive():
        try:
            reply = answer(request.pop("do"), request)
        except (UnsupportedError, NotImplementedError) as error:
            reply = RequestFailure(unsupported=str(error).split("\n")[0][:300] or "not implemented")
        except WrongResultError as error:
            reply = RequestFailure(wrong=str(error))
        except Exception as error:
            reply = RequestFailure(crashed=_explain(error))
        broken = RequestFailure(broken=gpu is not None and gpu.is_broken())
        channel.send({**reply.encoded(), **broken.encoded()})


def main(role: str) -> None:
    """`role` is "adapter", "plugin" or "reference"."""
    name, threads, build_folder = sys.argv[1:]
    del sys.argv[1:]
    if build_folder and os.path.isdir(os.path.join(build_folder, "opmark")):
        sys.path.insert(0, build_folder)
    if role != "adapter":
        faulthandler.enable(all_threads=False)
    dynamo.lift_limits_on_import()
    channel = Channel()
    greeting: Message
    try:
        if role == "reference":
            from .operators import kinds

            library = kinds.load(name)
            from .operators.bridge import Bridge

            reference = Bridge(library)
            greeting, answer, gpu = reference.greeting(), reference.answer, None
        else:
            host = Host(name, role == "plugin")
            greeting, answer, gpu = host.greeting(int(threads)), host.answer, host.gpu
    except ModuleNotFoundError as error:
        advice = f"not installed; `pip install {error.name}`, `make peers`, or -b {name}@PYTHON"
        channel.send(
            StartFailure(missing=advice if role == "adapter" else _explain(error)).encoded()
        )
        return
    except Exception as error:
        channel.send(StartFailure(failed=_explain(error)).encoded())
        return
    fork_server.stop_watching_imports()
    gc.freeze()  # or each collection between cases would walk the whole framework
    channel.send(greeting.encoded())
    _answer_requests(answer, gpu, channel)
