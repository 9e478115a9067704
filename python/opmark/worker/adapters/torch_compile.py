"""PyTorch under torch.compile, with Inductor. It needs a C++ compiler, and on a GPU Triton.

The eager adapter's calls are compiled as they are, except where Dynamo cannot trace them. Tensors
that a call closes over become the graph's arguments, so their values are never folded.
"""

from __future__ import annotations

import dataclasses
from functools import partial
from typing import Callable

import torch
import torch._inductor.config

from ..hosted import Case, Kernel
from . import _compiled_aten
from . import torch as eager
from ._declare import declared_in, implements
from ._quantized import QUANTIZED, Primitives, formula
from ._samplers import ROW_SAMPLERS, distribution_name, scalars
from ._types import Function
from .torch import samplers
from .torch.tensors import tensors

VERSION, set_threads, as_numpy = eager.VERSION, eager.set_threads, eager.as_numpy
ON_GPU = eager.ON_GPU

# A pool of compiler processes would start up while calls are being timed.
torch._inductor.config.compile_threads = 1


def _returning(case: Case, function: Function) -> Kernel:
    """A kernel from a function that returns its result. Inductor fuses the copy to `out`."""
    *inputs, out = tensors(case)
    if case.fresh:
        return Kernel(lambda: function(*inputs), own_layout=True)
    return Kernel(lambda: out.copy_(function(*inputs)))


@implements("cumsum")
def cumsum(case: Case) -> Kernel:
    """Dynamo refuses out= on a slice."""
    kernel: Kernel = eager.OPERATORS["cumsum"](case)  # which refuses what PyTorch lacks
    axis, reverse = case.params["axis"], case.params["reverse"]
    if not case.params["exclusive"] or case.inputs[0].size == 0:
        return kernel

    def scan(x: torch.Tensor) -> torch.Tensor:
        x = x.flip(axis) if reverse else x
        first, rest = torch.zeros_like(x.narrow(axis, 0, 1)), x.narrow(axis, 0, x.shape[axis] - 1)
        sums = torch.cat([first, rest], axis).cumsum(axis)
        return sums.flip(axis) if reverse else sums

    return _returning(case, scan)


@implements("random_randint")
def randint(case: Case) -> Kernel:
    """Dynamo refuses random_."""
    torch.manual_seed(case.seed)
    (out,), (low, high) = tensors(case), scalars(case)
    return _returning(
        case, lambda: torch.randint(low, high, out.shape, dtype=out.dtype, device=out.device)
    )


@implements(*ROW_SAMPLERS)
def sample(case: Case) -> Kernel:
    """Draws all rows in one call: a call per row would make constants of the parameters."""
    torch.manual_seed(case.seed)
    *parameters, given = tensors(case)
    columns = [values.view(-1, *[1] * (given.ndim - 1)) for values in parameters]
    draw, fresh = getattr(samplers, distribution_name(case)), case.fresh

    def call() -> object:
        out = torch.empty_like(given) if fresh else given
        draw(out, *columns)
        return out

    return Kernel(call)


def _cast(x: torch.Tensor, dtype: str) -> torch.Tensor:
    return x.to(getattr(torch, dtype))


@implements(*QUANTIZED)
def quantized(case: Case) -> Kernel:
    """Dynamo refuses quantized tensors."""
    return _returning(case, formula(Primitives(_cast, torch.round, torch.clamp), case))


def _traced(call: Callable[[], object]) -> object:
    _compiled_aten.require_compiling()
    return call()


def _compiled(prepare: Callable[[Case], Kernel], case: Case) -> Kernel:
    """Compiles in the first call. A graph break is an error, never a quiet return to eager mode."""
    kernel = prepare(case)
    if "compiled" not in case.shared:
        # Inductor's own generator draws in float32, whatever the dtype.
        options = {"fallback_random": case.outputs[0].dtype == "float64"}
        case.shared["compiled"] = torch.compile(
            _traced, fullgraph=True, dynamic=False, options=options
        )
    return dataclasses.replace(kernel, call=partial(case.shared["compiled"], kernel.call))


def _compiled_program(case: Case) -> Kernel:
    from ..benchmark_files import backends

    return backends.compiled(case)


# The functions of this module replace the eager ones.
_TRACEABLE = {**eager.OPERATORS, **declared_in(__name__)}
OPERATORS: dict[str, Callable[[Case], Kernel]] = {
    name: partial(_compiled, prepare) for name, prepare in _TRACEABLE.items()
}
OPERATORS["aten"] = _compiled_aten.prepare
OPERATORS["module"] = OPERATORS["op_bench"] = _compiled_program
