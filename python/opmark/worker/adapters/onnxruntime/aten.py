"""ATen's operators. Results go to buffers that are planned beforehand, as inside a model."""

from __future__ import annotations

from functools import partial

from ...hosted import Case, Kernel
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.inputs import aligned_empty
from .._graph.program import Program
from .._graph.values import Value
from .._types import Array
from .graph import session_for
from .operations import OnnxOperations
from .sessions import bound_call

_OPERATIONS = OnnxOperations()
_OPSET = 23  # the first with Attention and RMSNormalization

# Their kernels read each element before they write it. Others use their result as scratch memory.
_SAFE_IN_PLACE = ("add", "subtract", "multiply", "divide", "relu", "clip", "copy", "cast")


def _buffer(value: Value) -> Array:
    return aligned_empty(value.shape, value.dtype)


def _can_update_in_place(program: Program) -> bool:
    return len(program.steps) == 1 and program.steps[0].op in _SAFE_IN_PLACE


@implements(*aten_operators("onnxruntime"))
def aten(case: Case) -> Kernel:
    program = aten_program(case, _OPERATIONS)
    program.require_dense_updates()
    session, inputs, names = session_for(program, _OPERATIONS.FUNCTIONS, _OPSET)
    if "buffers" not in case.shared:  # as an allocator would give every call the same memory
        case.shared["buffers"] = [_buffer(each.value) for each in program.outputs if each]
    in_place = _can_update_in_place(program)
    arrays = [each.place if in_place else _buffer(each.value) for each in program.updates]
    arrays += case.shared["buffers"]
    return program.kernel(
        bound_call(session, inputs, dict(zip(names, arrays))),
        unpack=lambda _: program.unpack(arrays),
        collect=None if in_place else partial(program.write_updates, arrays),
    )
