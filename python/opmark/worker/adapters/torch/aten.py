"""Any operator that PyTorch has a schema for.

`torch.ops` takes half a microsecond more per call than the methods and functions that users write.
So one of those is used if it reaches the very same overload.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, Callable

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ...aten_call import AtenCall
from ...aten_torch import OpOverload, find_operator, torch_arguments
from ...gpu import wanted_index
from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .tensors import tensors

Call = Callable[[], object]

_BINDINGS = ("_VariableFunctions", "_nn", "_linalg", "_special", "_fft")  # modules of torch._C


def operator_of(call: AtenCall) -> OpOverload:
    op = find_operator(call.name, call.overload)
    if op is None:
        raise UnsupportedError(f"PyTorch {torch.__version__} has no {call.name}.{call.overload}")
    return op


def device_name() -> str:
    return "cpu" if wanted_index() is None else f"cuda:{wanted_index()}"


def arguments_of(call: AtenCall, case: Case) -> dict[str, Any]:
    return torch_arguments(call, call.arguments(case.specs, tensors(case)), device_name())


class _DispatchedError(Exception):
    """Holds the overload that a call has reached."""


class _StopAtDispatch(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def __torch_dispatch__(self, func: OpOverload, *_: object, **__: object) -> None:
        raise _DispatchedError(func)


def _reaches(op: OpOverload, call: Call) -> bool:
    """Nothing is computed. In inference mode, even a composite operator shows as itself."""
    with contextlib.suppress(Exception):  # it takes other arguments than the schema
        try:
            with torch.inference_mode(), _StopAtDispatch():
                call()
        except _DispatchedError as reached:
            return reached.args[0] is op
    return False


def _bound(function: Callable[..., object], args: list[Any], kwargs: dict[str, Any]) -> Call:
    return functools.partial(function, *args, **kwargs) if args or kwargs else function


def _idioms(op: OpOverload, args: list[Any], kwargs: dict[str, Any]) -> Iterator[Call]:
    """The quickest first."""
    namespace, _, name = op._schema.name.partition("::")
    if namespace != "aten":
        return
    kwargs = dict(kwargs)
    if outs := [kwargs.pop(each.name) for each in op._schema.arguments if each.is_out]:
        kwargs["out"] = tuple(outs) if len(outs) > 1 else outs[0]
    method = getattr(torch._C.TensorBase, name, None)
    if args and isinstance(args[0], torch.Tensor) and callable(method):
        method, rest = method.__get__(args[0]), args[1:]
        if len(rest) == 1 and isinstance(rest[0], list) and len(rest[0]) > 1:
            yield _bound(method, rest[0], kwargs)  # as in x.view(2, 8)
        yield _bound(method, rest, kwargs)
    for module in _BINDINGS:
        if function := getattr(getattr(torch._C, module), name, None):
            yield _bound(function, args, kwargs)


def _quickest(op: OpOverload, args: list[Any], kwargs: dict[str, Any], case: Case) -> Call:
    calls = [*_idioms(op, args, kwargs), _bound(op._op, args, kwargs)]
    if "idiom" not in case.shared:
        fitting = (k for k, call in enumerate(calls[:-1]) if _reaches(op, call))
        case.shared["idiom"] = next(fitting, -1)
    chosen: int = case.shared["idiom"]
    return calls[chosen]


@implements("aten")
def aten(case: Case) -> Kernel:
    call = AtenCall.of(case)
    op, writes = operator_of(call), call.reshapes_self or any(s.updated for s in case.specs)
    with torch.inference_mode(not writes):  # such tensors skip autograd's bookkeeping
        arguments = arguments_of(call, case)
    args, kwargs = call.split(call.without_defaults(arguments))
    if not call.reshapes_self:
        return Kernel(_quickest(op, args, kwargs, case), own_layout=True, unpack=call.outputs)

    if case.outputs[0].size > case.inputs[0].size and "resize" in call.name:
        raise UnsupportedError("a tensor in the worker's memory cannot grow")
    new_view, rest, run = args[0].detach, args[1:], op._op
    return Kernel(lambda: run(new_view(), *rest, **kwargs), own_layout=True, unpack=call.outputs)
