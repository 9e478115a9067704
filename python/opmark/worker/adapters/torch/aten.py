"""Any operator that PyTorch has a schema for."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ...aten_call import AtenCall
from ...aten_torch import OpOverload, find_operator, torch_arguments
from ...gpu import wanted_index
from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .tensors import tensors


def operator_of(call: AtenCall) -> OpOverload:
    op = find_operator(call.name, call.overload)
    if op is None:
        raise UnsupportedError(f"PyTorch {torch.__version__} has no {call.name}.{call.overload}")
    return op


def arguments_of(call: AtenCall, case: Case) -> dict[str, Any]:
    device = "cpu" if wanted_index() is None else f"cuda:{wanted_index()}"
    return torch_arguments(call, call.arguments(case.specs, tensors(case)), device)


@implements("aten")
def aten(case: Case) -> Kernel:
    call = AtenCall.of(case)
    args, kwargs = call.split(arguments_of(call, case))
    bound = functools.partial(operator_of(call)._op, *args, **kwargs)
    return Kernel(bound, own_layout=True, unpack=call.outputs)
