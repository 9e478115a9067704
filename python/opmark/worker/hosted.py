"""What passes between the worker and the backend that it hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Callable, Protocol

import numpy as np

from .gpu import Gpu, GpuArray
from .protocol import LoadRequest, WireTensor


class UnsupportedError(Exception):
    """The backend has the operator, but not for this case."""


class WrongResultError(Exception):
    """The result has the wrong type, dtype, shape or layout."""


def grouped(specs: Sequence[WireTensor], tensors: Sequence[Any]) -> dict[str, Any]:
    """For each name: a tensor, None if it is absent, or a list of those."""
    arguments: dict[str, Any] = {}
    for spec, tensor in zip(specs, tensors):
        if spec.empty_list:
            arguments[spec.name] = []
        elif spec.in_list:
            arguments.setdefault(spec.name, []).append(None if spec.absent else tensor)
        else:
            arguments[spec.name] = None if spec.absent else tensor
    return arguments


@dataclass
class Case:
    """A loaded case. The inputs' values change between samples; their memory does not.

    `inputs` and `outputs` are flat: lists are spelled out, and an absent tensor is an empty array.
    A tensor that is updated in place is among the inputs.
    """

    op: str
    params: dict[str, Any]
    keywords: dict[str, Any]  # the parameters that plug-ins receive
    inputs: list[np.ndarray[Any, Any]]
    outputs: list[np.ndarray[Any, Any]]  # with `fresh`, they only show dtype and shape
    dtypes: list[str]  # the name of each tensor's dtype: the inputs, then the outputs
    fresh: bool
    seed: int
    specs: list[WireTensor] = field(default_factory=list)  # names and roles, in the same order
    poisons: bool = False  # this call is not timed, and its new outputs should start as poison
    uses_given: bool = False  # this call must write to `outputs`, even in a fresh case
    # Under --cold a case is prepared once for each copy of its tensors. They all share this, which
    # is the place for a compiled function.
    shared: dict[str, Any] = field(default_factory=dict)
    gpu: Gpu | None = None  # with --device cuda
    # Then these are the tensors to work on, the inputs first, unless the backend keeps its own.
    on_gpu: list[GpuArray] = field(default_factory=list)
    call: Any = None  # what the operator's description has for backends; see aten_call.py
    copies: int = 1  # of the tensors; the case is prepared once for each

    def arguments(self, tensors: Sequence[Any]) -> dict[str, Any]:
        """Groups a flat list, of the inputs and then the outputs, by name and into lists."""
        return grouped(self.specs, tensors)

    def given(self, index: int = 0) -> np.ndarray[Any, Any] | None:
        """The array to pass as `out=`."""
        return None if self.fresh else self.outputs[index]

    def output(self, index: int = 0) -> np.ndarray[Any, Any]:
        """The array to fill, for code that cannot allocate its own; in a fresh case, a new one."""
        return np.empty_like(self.outputs[index]) if self.fresh else self.outputs[index]

    def require_numpy_dtype(self) -> None:
        """Without ml_dtypes, bfloat16 arrays arrive as uint16."""
        named = zip(self.dtypes, self.inputs + self.outputs)
        if any(name == "bfloat16" and array.dtype == np.uint16 for name, array in named):
            raise UnsupportedError("NumPy has no bfloat16 unless ml_dtypes is installed")


@dataclass
class Kernel:
    """`call` does the operator's whole work, and has finished or, on a GPU, queued it on return.

    If the case is fresh or the kernel `allocates`, it returns its output, or a tuple of them. With
    `own_layout` those may have any strides: the framework would pass them on as they are, so the
    copy to the case's layout, which the checks need, is not timed.

    A framework that works on copies of its own renews them in `refresh`, which is called, untimed,
    after the inputs' values have changed. `method` is called, untimed, after each sample, and names
    the method that the last call chose.

    One that updates private copies in place gives them their initial values in `restore`, and
    writes them to the case's tensors in `collect`. `unpack` turns what `call` returned into the
    tuple of outputs, in which an optional one may be None. None of the three is timed.
    """

    call: Callable[[], object]
    allocates: bool = False
    own_layout: bool = False
    refresh: Callable[[], None] | None = None
    method: Callable[[], str | None] | None = None
    restore: Callable[[], None] | None = None
    collect: Callable[[], None] | None = None
    unpack: Callable[[Any], tuple[Any, ...]] | None = None
    threads: int | None = None  # the count in force for this case, if it is not the backend's
    gpu_bytes: int | None = None  # that a call needs beyond its inputs, if the framework can say


class Hosted(Protocol):
    """A backend. One that can also work on a GPU says so with `ON_GPU = True`, and one that
    needs a GPU adds `ON_CPU = False`. With
    `HAS_OWN_GPU_MEMORY = True` it gets only the host's arrays, and copies them there itself."""

    VERSION: str

    @property
    def OPERATORS(self) -> Mapping[str, Callable[[Case], Kernel]]: ...

    def set_threads(self, count: int) -> int | None:
        """Returns the count in force, if it is known."""

    def as_numpy(self, result: Any) -> np.ndarray[Any, Any]:
        """One returned output, in its own layout, for the checks; not timed."""


def implementation(hosted: Hosted, request: LoadRequest) -> Callable[[Case], Kernel] | None:
    """The backend's function under the first of the operator's names that it has."""
    found = map(hosted.OPERATORS.get, request.names or [request.op])
    return next(filter(None, found), None)
