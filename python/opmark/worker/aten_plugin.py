"""A plug-in's function for a PyTorch operator. It has the schema's signature, and returns the
schema's results."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from .aten_call import AtenCall
from .hosted import Case, Kernel, UnsupportedError, WrongResultError
from .plugin_tensors import NumPyTensors, deliver, finished

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def _bound(function: Callable[..., object], call: AtenCall, given: dict[str, Any]) -> Any:
    """A parameter gets the argument of its name, or else that in its position. The function may
    leave out an argument, and then only takes cases in which that has its default."""
    try:
        wanted = list(inspect.signature(function).parameters.values())
    except ValueError:  # a function in C
        args, kwargs = call.split(call.without_defaults(given))
        return functools.partial(function, *args, **kwargs)
    positional = [each.name for each in call.signature if not each.keyword_only]
    names, left, args, kwargs = {each.name for each in wanted}, dict(given), [], {}
    for place, each in enumerate(wanted):
        name = each.name
        if name not in given and each.kind in _BY_POSITION and place < len(positional):
            name = positional[place] if positional[place] not in names else name
        if each.kind == each.VAR_POSITIONAL:
            args += [left.pop(n) for n in positional if n in left and n not in names]
        elif each.kind == each.VAR_KEYWORD:
            kwargs, left = {**kwargs, **left}, {}
        elif name in left and each.kind in _BY_POSITION and len(args) == place:
            args.append(left.pop(name))
        elif name in left:
            kwargs[each.name] = left.pop(name)
    for argument in call.signature:
        if argument.name in left and not argument.is_default and left[argument.name] is not None:
            raise UnsupportedError(f"its function has no parameter {argument.name}")
    return functools.partial(function, *args, **kwargs)


def _require_own_memory(kind: NumPyTensors, case: Case, outputs: tuple[Any, ...]) -> None:
    """A view would save the copy that an operator such as clone is there to make."""
    for spec, output in zip(case.specs[len(case.inputs) :], outputs):
        if output is not None and kind.is_view_of_input(output, case):
            raise WrongResultError(f"its {spec.name} is a view of an input, but must be a copy")


def prepare(kind: NumPyTensors, function: Callable[..., object], case: Case) -> Kernel:
    call, tensors, count = AtenCall.of(case), kind.tensors(case), len(case.inputs)
    arguments = kind.aten_arguments(call, call.arguments(case.specs, tensors))
    bound = _bound(function, call, arguments)
    if call.reshapes_self:
        x, unbound = arguments["self"], bound

        def bound() -> object:
            return unbound.func(x[...], *unbound.args[1:], **unbound.keywords)

    # The tensor that an operator such as add_ returns. The function may return new values instead.
    updated = [arguments[spec.name] for spec in case.specs if spec.updated]
    returned_input = updated[0] if call.returns == [None] else None

    def run() -> object:
        result = finished(bound())
        if returned_input is not None and result is not returned_input:
            deliver(kind, result, returned_input)
        if case.uses_given:
            for spec, output, place in zip(case.specs[count:], unpack(result), tensors[count:]):
                deliver(kind, None if spec.absent else output, place)
        return result

    def unpack(result: object) -> tuple[Any, ...]:
        outputs = call.outputs(result)
        if len(outputs) != len(case.outputs):
            raise WrongResultError(f"it returned {len(outputs)} tensors, not {len(case.outputs)}")
        if not call.aliases:
            _require_own_memory(kind, case, outputs)
        return kind.as_described(case, outputs)

    return Kernel(run, own_layout=True, unpack=unpack)
