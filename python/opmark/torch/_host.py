"""Checks that our kernels can work with this PyTorch, and tells them about it and the CPU."""

import concurrent.futures
import contextlib
import ctypes
import functools
import os
import platform
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from .. import _torch, get_isa

try:
    import torch
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(f"opmark.torch needs PyTorch: {missing}", name=missing.name) from None

T = TypeVar("T")

# With any other version or kind of CPU, the kernels are boxed only, and are first tried in a
# process of their own.
TESTED = {(version, "x86_64") for version in ("2.10", "2.14", "2.16")}

# The names in /proc/cpuinfo of instructions that multiply faster than our float32 arithmetic.
MATRIX_INSTRUCTIONS = {
    "bfloat16": {"amx_bf16", "avx512_bf16", "bf16", "sme"},
    "float16": {"amx_fp16", "avx512_fp16", "sme"},
}


def version() -> str:
    return str(getattr(torch, "__version__", "of an unknown version"))


def release() -> tuple[str, str]:
    return ".".join(version().split(".")[:2]), platform.machine()


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Turns what goes wrong with an unfit PyTorch into one clear error."""
    try:
        yield
    except (AttributeError, TypeError, OSError) as lack:
        raise RuntimeError(
            f"opmark.torch cannot work with PyTorch {version()}: {lack}. "
            "It needs version 2.10 or later, and is tested with 2.10, 2.14 and 2.16."
        ) from lack


def undisturbed(function: Callable[[], T]) -> T:
    """Calls it on a new thread, where none of the caller's modes and transforms is in force."""
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@contextlib.contextmanager
def warning_once() -> Iterator[None]:
    always = torch.is_warn_always_enabled()
    torch.set_warn_always(False)
    try:
        yield
    finally:
        torch.set_warn_always(always)


def cpu_flags() -> set[str]:
    try:
        with Path("/proc/cpuinfo").open() as lines:
            found = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    except OSError:
        return set()
    return set(found.split())


def faster_products() -> set[str]:
    """The dtypes in which PyTorch's matrix products should beat ours on this CPU."""
    flags = cpu_flags()
    faster = {dtype for dtype, some in MATRIX_INSTRUCTIONS.items() if some & flags}
    # The baseline kernels have no fused multiply-add, and lose to any BLAS.
    return faster | ({"float32"} if get_isa() == "baseline" else set())


def _probe() -> None:
    """Shows known values to the kernel `probe` in python/ext/torch/boxed.c."""
    library = torch.library.Library("opmark", "FRAGMENT")
    try:
        library.define(
            "probe(int seven, float half, bool yes, Tensor? none, int[] list, str text, Tensor x, "
            "int x_keys, int x_object, Tensor negated, int negated_keys) -> ()"
        )
        # PyTorch warns about the first kernel that replaces another. Let that be this one, as only
        # a warning about a kernel from Python can be caught.
        with warnings.catch_warnings(action="ignore"):
            for _ in range(2):
                library.impl("probe", torch.library.fallthrough_kernel, "CPU", allow_override=True)
        registration = _torch.start_probe(torch.library.get_kernel("opmark::probe", "CPU"))
        x = torch.empty(1, device="cpu")
        negated = torch._neg_view(x)
        x_keys, negated_keys = (torch._C._dispatch_keys(each).raw_repr() for each in (x, negated))
        values = 7, 0.5, True, None, [3, 5], "text", x, x_keys, id(x), negated, negated_keys
        cpu = torch.DispatchKeySet(torch.DispatchKey.CPU)
        torch.library.get_kernel("opmark::probe", "CPU").call_boxed(cpu, *values)
        del registration
    finally:
        library._destroy()
    _torch.end_probe()


def _try_elsewhere() -> None:
    """A change in PyTorch that the probe cannot see must not crash the user's process."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command = [sys.executable, "-m", f"{__package__}._trial"]
    done = subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        last_words = done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(last_words or f"a trial ended with status {done.returncode}")


def _end_threads_before_forks() -> None:
    """A forked child hangs in GNU's OpenMP if its parent had threads there. We use those for calls
    that PyTorch does on one thread, so a program that has always worked would hang."""
    soft_pause = 1  # The next parallel call starts new threads.
    runtime = ctypes.CDLL(torch._C.__file__)
    survives_forks = hasattr(runtime, "kmp_get_blocktime")  # LLVM's and Intel's do
    if not survives_forks and hasattr(runtime, "omp_pause_resource_all"):
        os.register_at_fork(before=lambda: runtime.omp_pause_resource_all(soft_pause))


def attach() -> None:
    _torch.load(os.fsencode(torch._C.__file__))
    with warning_once():
        undisturbed(_probe)
    has_mkl = torch.backends.mkl.is_available()
    _torch.configure(torch.Tensor, torch.nn.Parameter, faster_products(), has_mkl)


@functools.cache
def connect() -> None:
    """Raises RuntimeError if this PyTorch lacks something that we need."""
    with refusing():
        _torch.load(os.fsencode(torch._C.__file__))
        if release() not in TESTED:
            _try_elsewhere()
        attach()
    _end_threads_before_forks()
