"""The dispatch mode through which the recorder sees a model's calls, in all of its threads."""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, Callable

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..import_hook import after_import
from ..operators.aten.model_calls import wrapper_key
from .dispatch import models_keys, traits_of
from .forms import tensors_in
from .memory import odd_kind
from .stages import current_stage
from .tally import Recording
from .watcher import Watched, Watcher

_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__
_COMPILED = (
    "its code under torch.compile ran eagerly, so the cases are the operators before any fusion"
)
_OTHER_THREADS = (
    "threads that were already running when the block began are not recorded, unless they are a "
    "ThreadPoolExecutor's; `opmark record` sees them all"
)


class _Thread(threading.local):
    is_observed = False
    started_in_set_up = False


def _obstacle(call: Watched) -> str | None:
    """Why no id can hold the call, as far as its tensors show."""
    for _, tensor in call.tensors:
        if kind := odd_kind(tensor):
            return f"on {kind} tensors"
    copies = call.op.name() in ("aten::_to_copy", "aten::copy_")
    return "between devices" if copies and len({d.type for d in call.devices}) > 1 else None


class _Observer(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.recordings: list[Recording] = []  # replaced, not changed, since threads share it
        self.watcher = Watcher()
        self.thread = _Thread()
        self.lock = threading.Lock()
        self.depth = 0  # the calls of `observing` that are open, in all threads
        self.undo = contextlib.ExitStack()  # of what the first of them has changed

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports its compiler, which takes seconds."""
        return False

    @contextlib.contextmanager
    def pushed(self) -> Iterator[None]:
        """Unlike `with self`, this sets none of the flags that all threads share."""
        pusher = threading.current_thread()
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            yield
        finally:
            if threading.current_thread() is pusher:  # a script may import torch in any thread
                torch._C._pop_torch_dispatch_stack(None)

    def _takers(self, call: Watched | None) -> list[Recording]:
        stage = current_stage(self.thread.started_in_set_up)
        takers = [each for each in self.recordings if not (stage.set_up and each.skips_set_up)]
        if takers and stage.module is not None:
            self.watcher.weights.add_module(stage.module)
        for recording in takers:
            recording.has_begun |= stage.module is not None or not (call and call.traits.is_simple)
            recording.has_backward |= torch._C._current_graph_task_id() != -1
            recording.threads = torch.get_num_threads()
            if stage.compiled:
                recording.notes[_COMPILED] = None
            if call and call.device.type not in ("cpu", "cuda"):
                recording.notes[f"its calls on {call.device.type} have the CPU's times"] = None
        return takers

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        run = functools.partial(func, *args, **kwargs)
        if not isinstance(func, torch._ops.OpOverload):  # such as cond and flex_attention
            device = next((x.device for _, x in tensors_in({"": args})), torch.device("cpu"))
            return self.watcher.miss(func.name(), run, device, self._takers(None))
        is_subclass = any(each.__torch_dispatch__ is not _PLAIN_DISPATCH for each in types)
        if is_subclass and not torch._C._len_torch_dispatch_stack():
            return NotImplemented  # the subclass then calls operators on the tensors that it wraps
        traits = traits_of(func)
        is_traced = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None
        if is_subclass or is_traced or traits.is_ignored:
            return run()
        call = Watched(func, {**dict(zip(traits.names, args)), **kwargs}, run)
        obstacle, on_gpu = _obstacle(call), call.device.type == "cuda"
        key = None if obstacle else wrapper_key(func, "CUDA" if on_gpu else "CPU")
        is_idle = not self.recordings or call.device.type == "meta"
        if key and not is_idle:  # under inference_mode, PyTorch has not yet looked into these
            with models_keys(func, may_autocast=True), self.pushed():
                return func._op_dk(getattr(torch._C.DispatchKey, key), *args, **kwargs)
        with models_keys(func, may_autocast=bool(key) or not traits.is_aten):
            is_captured = on_gpu and torch.cuda.is_current_stream_capturing()
            takers = [] if is_idle or is_captured else self._takers(call)
            if not takers:
                return run()
            if obstacle:
                name = f"{func.name().partition('.')[0]} {obstacle}"
                return self.watcher.miss(name, run, call.device, takers)
            if type(func) is torch._ops.OpOverload:  # without a frame of Python in its time
                call.run = functools.partial(func._op, *args, **kwargs)
            return self.watcher.watch(call, takers)


_observer = _Observer()


@contextlib.contextmanager
def _in_this_thread() -> Iterator[None]:
    if _observer.thread.is_observed:
        yield
        return
    _observer.thread.is_observed = True
    try:
        with _observer.pushed():
            yield
    finally:
        _observer.thread.is_observed = False


def _observed(work: Callable[..., Any]) -> Callable[..., Any]:
    """`work`, for another thread to do. A mode belongs to the thread that has pushed it."""
    set_up = current_stage(_observer.thread.started_in_set_up).set_up

    def observed(*args: Any, **kwargs: Any) -> Any:
        _observer.thread.started_in_set_up = set_up
        with _in_this_thread():
            return work(*args, **kwargs)

    return observed


def _replace(owner: type, name: str, method: Callable[..., Any]) -> None:
    _observer.undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, method)


def _follow_threads() -> None:
    pools = concurrent.futures.ThreadPoolExecutor
    start, submit = threading.Thread.start, pools.submit

    def start_observed(thread: threading.Thread) -> None:
        vars(thread)["run"] = _observed(thread.run)
        start(thread)

    def submit_observed(pool: Any, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, _observed(work), *args, **kwargs)

    _replace(threading.Thread, "start", start_observed)
    _replace(pools, "submit", submit_observed)


def _run_eagerly(_: object = None) -> None:
    """A mode sees nothing of a fused kernel."""
    if _observer.depth and "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
        _observer.undo.enter_context(torch.compiler.set_stance("force_eager"))


def _has_unseen_threads() -> bool:
    others = set(threading.enumerate()) - {threading.current_thread(), threading.main_thread()}
    return any(not t.daemon and not t.name.startswith("ThreadPoolExecutor") for t in others)


def drop(recording: Recording) -> None:
    """Adds no more calls to it."""
    _observer.recordings = [each for each in _observer.recordings if each is not recording]


@contextlib.contextmanager
def observing(*recordings: Recording) -> Iterator[None]:
    """Adds every call to these recordings, and to any that are open already."""
    added = [each for each in recordings if each not in _observer.recordings]
    with _observer.lock:
        if not _observer.recordings:
            _observer.watcher = Watcher()
        _observer.recordings = _observer.recordings + added
        _observer.depth += 1
        if _observer.depth == 1:
            _follow_threads()
            _run_eagerly()
            for recording in added if _has_unseen_threads() else ():
                recording.notes[_OTHER_THREADS] = None
    try:
        with _in_this_thread():
            yield
    finally:
        with _observer.lock:
            for recording in added:
                drop(recording)
            _observer.watcher.settle()
            _observer.depth -= 1
            if _observer.depth == 0:
                _observer.undo.close()


def _stop_in_child() -> None:
    _observer.recordings = []
    _observer.lock, _observer.watcher.lock = threading.Lock(), threading.RLock()  # maybe held


after_import("torch._dynamo", _run_eagerly)
os.register_at_fork(after_in_child=_stop_in_child)
