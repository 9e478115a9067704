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
from functools import partial
from typing import TYPE_CHECKING, Callable, cast

from . import dynamo, fork_server, functions, gpu_frameworks, user_files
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
    UnloadReply,
)

if TYPE_CHECKING:
    from .gpu import Gpu
    from .hosted import Hosted

_MOST_KEPT_SHARE = 1 / 16  # of a GPU's memory, by one worker between cases


def _memory_note() -> str:
    """Names any ulimit on memory, since the errors that libraries raise seldom do."""
    kinds = {"v": resource.RLIMIT_AS, "d": resource.RLIMIT_DATA}
    limits = {flag: resource.getrlimit(kind)[0] for flag, kind in kinds.items()}
    named = [f"-{flag} is {size / 1e6:.0f} MB" for flag, size in limits.items() if size >= 0]
    return f" (ulimit {', and '.join(named)})" if named else ""


def _explain(error: BaseException) -> str:
    return user_files.explain(error, _memory_note())


def _first_line(error: BaseException) -> str:
    return str(error).split("\n")[0][:300]


class Host:
    """A backend, and the case that it has loaded."""

    def __init__(self, name: str, is_plugin: bool) -> None:
        from . import gpu, session  # before a plug-in can patch the clock

        self.sessions = session
        self.session: session.Session | None = None
        self.gpu_bytes = 0  # taken since its start
        index = gpu.wanted_index()
        if index is not None:
            gpu_frameworks.configure()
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
        self.suits_device = getattr(
            self.hosted, "ON_CPU" if index is None else "ON_GPU", index is None
        )
        self.gpu: Gpu | None = gpu.Gpu(index) if index is not None and self.suits_device else None

    def greeting(self, threads: int) -> Message:
        if not self.suits_device and getattr(self.hosted, "ON_GPU", False):
            return StartFailure(elsewhere="it needs --device cuda")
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
        if self.gpu:
            gpu_frameworks.allow_tf32(request.tf32)
        try:
            self.session = self.sessions.Session(self.hosted, self.gpu, request)
        except (MemoryError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENOMEM:
                raise
            return RequestFailure(skipped=(str(error) or "out of memory") + _memory_note())
        return self.session.loaded()

    def answer(self, action: str, fields: Json) -> Message:
        """The other workers are paused, so a change in the GPU's memory is this one's."""
        if not self.gpu:
            return self._answer(action, fields)
        before = self.gpu.memory_in_use()
        try:
            reply = self._answer(action, fields)
            if action == "unload" and not self.gpu.is_broken():
                gpu_frameworks.empty_pools()
        except Exception as error:
            if not gpu_frameworks.is_out_of_memory(error):
                raise
            reply = RequestFailure(skipped=f"the GPU is out of memory: {_first_line(error)}")
        finally:
            self.gpu_bytes += self.gpu.memory_in_use() - before
        hoards = self.gpu_bytes > _MOST_KEPT_SHARE * self.gpu.memory_bytes
        return UnloadReply(hoards) if action == "unload" else reply

    def _answer(self, action: str, fields: Json) -> Message:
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


def _sparing(answer: Callable[[str, Json], Message], action: str, fields: Json) -> Message:
    """A reference that runs on a GPU gives that memory back before the backends need it."""
    try:
        return answer(action, fields)
    finally:
        gpu_frameworks.empty_torch_pool()


def _answer_requests(
    answer: Callable[[str, Json], Message], gpu: Gpu | None, channel: Channel
) -> None:
    from .hosted import UnsupportedError, WrongResultError

    while request := channel.receive():
        try:
            reply = answer(request.pop("do"), request)
        except (UnsupportedError, NotImplementedError) as error:
            reply = RequestFailure(unsupported=_first_line(error) or "not implemented")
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
    dynamo.adjust_on_import()
    channel = Channel()
    greeting: Message
    answer: Callable[[str, Json], Message]
    try:
        if role == "reference":
            from .operators import kinds

            library = kinds.load(name)
            from .operators.bridge import Bridge

            reference = Bridge(library)
            greeting, answer, gpu = reference.greeting(), partial(_sparing, reference.answer), None
        else:
            host = Host(name, role == "plugin")
            greeting, answer, gpu = host.greeting(int(threads)), host.answer, host.gpu
    except ModuleNotFoundError as error:
        package = "opencv-python-headless" if error.name == "cv2" else error.name
        advice = f"not installed; `pip install {package}`, `make peers`, or -b {name}@PYTHON"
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
