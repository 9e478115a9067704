"""Any operator that PyTorch has a schema for.

`torch.ops` takes half a microsecond more per call than the methods and functions that users write.
So one of those is used if it reaches the very same overload with the same arguments.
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
from .._types import Function
from . import on_gpu
from .tensors import tensors

Call = Callable[[], object]

_BINDINGS = ("_VariableFunctions", "_nn", "_linalg", "_special", "_fft")  # modules of torch._C
_FILLED_IN = ("device", "layout", "pin_memory")  # the bindings spell out their defaults


def operator_of(call: AtenCall) -> OpOverload:
    op = find_operator(call.name, call.overload)
    if op is None:
        raise UnsupportedError(f"PyTorch {torch.__version__} has no {call.name}.{call.overload}")
    return op


def device_name() -> str:
    return "cpu" if wanted_index() is None else f"cuda:{wanted_index()}"


def _fingerprint(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [*map(_fingerprint, value)]
    return id(value) if isinstance(value, torch.Tensor) else repr(value)


class _DispatchedError(Exception):
    """Holds the overload that a call has reached, and its arguments."""


class _StopAtDispatch(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def __torch_dispatch__(
        self, func: OpOverload, _: object, args: Any, kwargs: Any = None
    ) -> None:
        own = {name: value for name, value in (kwargs or {}).items() if name not in _FILLED_IN}
        raise _DispatchedError(
            func, _fingerprint(args), dict(zip(own, _fingerprint([*own.values()])))
        )


def _dispatched(call: Call) -> object:
    """The overload that a call reaches and its arguments there, or None. Nothing is computed. In
    inference mode, even a composite operator shows as itself."""
    with contextlib.suppress(Exception):  # it takes other arguments than the schema
        try:
            with torch.inference_mode(), _StopAtDispatch():
                call()
        except _DispatchedError as reached:
            return reached.args
    return None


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


def _quickest(op: OpOverload, call: AtenCall, arguments: dict[str, Any], case: Case) -> Call:
    """A binding can have other defaults than the schema, and another order of arguments."""
    short, full = call.split(call.without_defaults(arguments)), call.split(arguments)
    calls = [*_idioms(op, *short), *_idioms(op, *full), _bound(op._op, *short)]
    if "idiom" not in case.shared:
        wanted = _dispatched(calls[-1])
        fitting = (k for k, each in enumerate(calls) if wanted and _dispatched(each) == wanted)
        case.shared["idiom"] = next(fitting, -1)
    chosen: int = case.shared["idiom"]
    return calls[chosen]


@implements("aten")
def aten(case: Case) -> Kernel:
    return for_device(case, _kernel)


def for_device(case: Case, prepare: on_gpu.Prepare, compiler: Function | None = None) -> Kernel:
    """`compiler` is for a function that takes the place of the case's operator on a GPU."""
    call = AtenCall.of(case)
    op, writes = operator_of(call), call.reshapes_self or any(s.updated for s in case.specs)
    needs_grad = writes or compiler or (case.gpu and on_gpu.is_cpu_attention(call))
    with torch.inference_mode(not needs_grad):  # such tensors skip autograd's bookkeeping
        arguments = torch_arguments(call, call.arguments(case.specs, tensors(case)), device_name())
    if case.gpu:
        return on_gpu.kernel(case, op, arguments, prepare, compiler)
    return prepare(case, op, arguments)


def _kernel(case: Case, op: OpOverload, arguments: dict[str, Any]) -> Kernel:
    call = AtenCall.of(case)
    if not call.reshapes_self:
        return Kernel(_quickest(op, call, arguments, case), own_layout=True, unpack=call.outputs)

    if case.outputs[0].size > case.inputs[0].size and "resize" in call.name:
        raise UnsupportedError("a tensor in the worker's memory cannot grow")
    args, kwargs = call.split(call.without_defaults(arguments))
    new_view, rest, run = args[0].detach, args[1:], op._op
    return Kernel(lambda: run(new_view(), *rest, **kwargs), own_layout=True, unpack=call.outputs)
