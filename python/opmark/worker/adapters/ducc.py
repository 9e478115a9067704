"""ducc's Fourier transforms, and its copy between layouts."""

from __future__ import annotations

import importlib.metadata
from functools import partial
from typing import Any

import ducc0
import numpy as np

from ..hosted import Case, Kernel, UnsupportedError
from ._declare import declared_in, implements
from ._fft import FFTS

_COPIED_AS = {4: np.float32, 8: np.float64, 16: np.complex128}
_settings = {"threads": 1}


def _build() -> str:
    """pip tags a wheel that it has compiled itself as linux, and a published one as manylinux."""
    package = importlib.metadata.distribution("ducc0")
    tags, installer = (package.read_text(name) or "" for name in ("WHEEL", "INSTALLER"))
    return "native" if "-linux_" in tags and "conda" not in installer else "portable"


VERSION = f"{ducc0.__version__} ({_build()})"


def set_threads(count: int) -> int:
    _settings["threads"] = count
    ducc0.misc.resize_thread_pool(count)
    return count


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result)


@implements(*FFTS)
def fft(case: Case) -> Kernel:
    x, axes, is_forward = case.inputs[0], case.params["axes"], not case.op.startswith("i")
    if x.size == 0:
        raise UnsupportedError("ducc cannot transform an empty batch")
    # ducc divides by n to the power of inorm / 2.
    inorm = {"backward": 0, "ortho": 1, "forward": 2}[case.params["norm"]]
    rest = (is_forward, inorm if is_forward else 2 - inorm, case.given(), _settings["threads"])
    if case.op == "irfftn":
        return Kernel(partial(ducc0.fft.c2r, x, axes, case.outputs[0].shape[axes[-1]], *rest))
    return Kernel(partial(ducc0.fft.r2c if case.op == "rfftn" else ducc0.fft.c2c, x, axes, *rest))


@implements("transpose")
def transpose(case: Case) -> Kernel:
    x, copy, threads = case.inputs[0], ducc0.misc.transpose, _settings["threads"]
    if x.itemsize not in _COPIED_AS:
        raise UnsupportedError("ducc copies only elements of 4, 8 or 16 bytes")
    dtype = _COPIED_AS[x.itemsize]
    source = x.transpose(case.params["perm"]).view(dtype)
    if case.fresh:
        return Kernel(lambda: copy(source, case.output().view(dtype), threads).view(x.dtype))
    return Kernel(partial(copy, source, case.outputs[0].view(dtype), threads))


OPERATORS = declared_in(__name__)
