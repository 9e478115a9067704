"""`opmark record`: runs a script as Python would, and records it. tool/cli/record.c starts this."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import os
import runpy
import signal
import sys
import threading
import traceback
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from ..import_hook import after_import
from . import blocks
from .output import Output, say

if TYPE_CHECKING:
    from .tally import Recording

_BAD_INPUT = 2
_SIGNAL_BASE = 128


class _StandIn:
    """Lets a script import opmark for `record` alone, in a Python that lacks the package."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        return importlib.util.spec_from_loader(name, loader) if name == "opmark" else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["record"] = blocks.record


class _Command:
    def __init__(self, script: str, output: Output) -> None:
        self.name, self.output = os.path.basename(script), output
        self.pid = os.getpid()
        self.recording: Recording | None = None
        self.whole_script = contextlib.ExitStack()

    def start(self, _: ModuleType) -> None:
        from .observer import observing
        from .tally import Recording

        self.recording = Recording(self.name, skips_set_up=True)
        self.whole_script.enter_context(observing(self.recording))

    def join(self) -> Recording:
        assert self.recording
        if self.recording.skips_set_up:
            from .observer import drop
            from .tally import Recording

            drop(self.recording)
            self.recording = Recording(f"The blocks of {self.name}")
        return self.recording

    def finish(self, status: int, unfinished: str | None) -> int:
        if os.getpid() != self.pid:  # the script has forked
            return status
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not lose the file
        self.whole_script.close()
        contents = self.recording.contents() if self.recording else None
        if contents and contents.total_ns:
            try:
                said = self.output.write(contents, unfinished)
            except OSError as error:
                say(f"cannot write {self.output.name}: {error.strerror or error}")
                return _BAD_INPUT
            for line in [*contents.notes, said]:
                say(line)
            return status
        say(
            f"{self.output.name} was not written: "
            + (
                unfinished
                or f"{self.name} called no PyTorch operator on real tensors, apart from setting "
                "up a model; other processes are not recorded"
            )
        )
        return status or _BAD_INPUT


def _ending_of(code: object) -> tuple[int, str | None]:
    if code is not None and not isinstance(code, int):
        print(code, file=sys.stderr)
    status = code if isinstance(code, int) else int(code is not None)
    return status, f"the script exited with status {status}" if status else None


def _show(error: BaseException) -> None:
    """Prints the traceback as Python would, without the frames of the recorder."""
    shown = traceback.TracebackException.from_exception(error)
    shown.stack[:] = [
        frame
        for frame in shown.stack
        if "opmark_worker" not in frame.filename and "runpy" not in frame.filename
    ]
    print("".join(shown.format()), end="", file=sys.stderr)


def _run(script: str, as_module: bool) -> tuple[int, str | None]:
    """Returns the exit status, and why the script did not finish."""
    try:
        try:
            if as_module:
                runpy.run_module(script, run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(os.path.abspath(script), run_name="__main__")
            ending = _ending_of(None)
        except SystemExit as stop:
            ending = _ending_of(stop.code)
        wait_for_threads = vars(threading)["_shutdown"]  # as Python does before it exits
        wait_for_threads()
    except KeyboardInterrupt:
        return _SIGNAL_BASE + signal.SIGINT, "the script was interrupted"
    except BaseException as error:
        _show(error)
        return _BAD_INPUT, f"the script failed with {type(error).__name__}"
    return ending


def _terminate(number: int, _: FrameType | None) -> NoReturn:
    sys.exit(_SIGNAL_BASE + number)


def _replace_handlers(old: Any, new: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == old:
            signal.signal(number, new)


def main() -> None:
    """The arguments are the output, the flags as letters, the script and its own arguments."""
    path, flags, script = sys.argv[1:4]
    del sys.argv[:3]
    try:
        output = Output(path)
        if "o" not in flags and not output.is_free():
            raise FileExistsError(f"{path} exists; pass --overwrite to replace it")
    except OSError as error:
        say(str(error))
        sys.exit(_BAD_INPUT)
    if sys.path[0] == "":  # not under PYTHONSAFEPATH
        sys.path[0] = os.getcwd() if "m" in flags else os.path.dirname(os.path.realpath(script))
    sys.meta_path.append(_StandIn())
    command = _Command(script, output)
    blocks.join_command = command.join
    after_import("torch", command.start)
    _replace_handlers(signal.SIG_DFL, _terminate)
    os.register_at_fork(after_in_child=lambda: _replace_handlers(_terminate, signal.SIG_DFL))
    exit_at_once = os._exit
    vars(os)["_exit"] = lambda status: exit_at_once(command.finish(*_ending_of(status)))
    status = command.finish(*_run(script, "m" in flags))
    vars(os)["_exit"] = exit_at_once
    sys.exit(status)
