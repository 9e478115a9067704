"""The meaning of ATen's operators, written once for all frameworks that are not PyTorch.

Each operator has a lowering, which turns its arguments into the canonical operations of `_graph`.
"""

from __future__ import annotations

import functools
import inspect
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from ...aten_call import AtenCall
from ...hosted import Case, UnsupportedError
from .._graph.inputs import Inputs, require_elements
from .._graph.operations import Operations
from .._graph.program import Program, Result, result
from .._graph.values import Value, broadcast, cast, reshape
from .._types import Array, Function
from . import attention, convolutions, elementwise, indexing, norms, pooling, products, reductions
from .table import LOWERINGS, Call

__all__ = ["attention", "convolutions", "elementwise", "norms", "pooling", "products", "reductions"]

# Arguments that only shape the results, which the case describes, or that tune PyTorch itself.
_IGNORED = (
    *("dtype", "out_dtype", "input_dtype", "half_to_float", "keepdim", "output_mask", "bias_sizes"),
    *("layout", "device", "pin_memory", "memory_format", "non_blocking", "sparse", "sparse_grad"),
    *("benchmark", "deterministic", "allow_tf32", "cudnn_enable", "cudnn_enabled"),
)


# Each backend that uses the lowerings, and shell patterns for the operators that it lacks. They are
# here so that the docs' table can be written without the frameworks.
LACKING: dict[str, tuple[str, ...]] = {
    "numpy": (),
    "cupy": (),
    "jax": (),
    "tensorflow": (),
    # A runtime for inference. ONNX has no log1p or expm1, and no floored division of floats.
    "onnxruntime": ("*_backward*", "log1p*", "expm1*", "floor_divide*", "remainder*"),
}


def aten_operators(backend: str) -> list[str]:
    """The names for `implements`."""
    return [f"aten.{n}" for n in LOWERINGS if not any(fnmatchcase(n, p) for p in LACKING[backend])]


@functools.cache
def _signature(lowering: Function) -> inspect.Signature:
    return inspect.signature(lowering)


def _lowered(aten: AtenCall, call: Call, given: dict[str, Any]) -> tuple[Value | None, ...]:
    lowering = LOWERINGS[aten.name.removeprefix("aten.")]
    arguments = {
        "x" if name in ("self", "input") else name: value
        for name, value in given.items()
        if name not in _IGNORED
    }
    try:
        _signature(lowering).bind(call, **arguments)
    except TypeError:
        raise UnsupportedError(f"it lacks the overload {aten.overload}") from None
    values = lowering(call, **arguments)
    return values if isinstance(values, tuple) else (values,)


def _check(case: Case, aten: AtenCall) -> None:
    case.require_numpy_dtype()
    numbers = [each.plain({}) for each in aten.signature if each.kind == "scalar"]
    if any(map(np.iscomplexobj, case.inputs + case.outputs + numbers)):
        raise UnsupportedError("opmark gives it no complex ATen cases")
    if aten.name != "aten.cat":  # a cache of keys starts empty
        require_elements(t for t, spec in zip(case.inputs, case.specs) if not spec.absent)


def _result(value: Value, tensor: Array, own_layout: bool) -> Result:
    fitted = reshape if value.size == tensor.size else broadcast
    return result(fitted(cast(value, tensor.dtype), tensor.shape), tensor, own_layout)


def aten_program(case: Case, ops: Operations) -> Program:
    aten, count = AtenCall.of(case), len(case.inputs)
    _check(case, aten)
    inputs, specs = Inputs(case, ops.HAS_STRIDES), case.specs[count:]
    updated = {spec.name: t for spec, t in zip(case.specs, case.inputs) if spec.updated}
    outputs = {spec.name: t for spec, t in zip(specs, case.outputs) if not spec.absent}
    needed = {spec.name for spec in specs if not spec.optional and not spec.absent}
    if any(spec.in_list for spec in specs) or (None in aten.returns and "self" not in updated):
        # It returns a list, or writes to an argument such as `out`.
        raise UnsupportedError(f"it lacks the overload {aten.overload}")
    tensors = [outputs.get(name) if name else updated["self"] for name in aten.returns]
    call = Call(ops, tensors, [name is None or name in needed for name in aten.returns])
    require_elements([call.first])

    arguments = aten.arguments(case.specs, inputs.values)
    values = dict(zip(aten.returns, _lowered(aten, call, arguments)))
    new = {"self": values.get(None), **call.updates}
    own_layout = aten.name.removeprefix("aten.") not in indexing.COPIES
    return Program(
        case,
        inputs,
        [
            _result(value, tensor, own_layout)
            if spec.name in needed and tensor.size and (value := values[spec.name])
            else None
            for spec, tensor in zip(specs, case.outputs)
        ],
        [_result(value, t, False) for name, t in updated.items() if (value := new.get(name))],
    )
