"""ATen's operators, run eagerly or compiled by XLA, whichever is faster on the case."""

from __future__ import annotations

import contextlib
import dataclasses
from functools import partial
from time import perf_counter
from typing import Any

import tensorflow as tf

from ...hosted import Case, Kernel, UnsupportedError
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.program import Program, function_in
from .._graph.values import Value
from .._types import Array, Function
from .operations import TENSOR_OPTIONS, TensorFlowOperations

_OPERATIONS = TensorFlowOperations()
_NO_KERNEL = (tf.errors.NotFoundError, tf.errors.UnimplementedError, tf.errors.InvalidArgumentError)

_COMPILED_CALL_SECONDS = 150e-6  # about what calling any compiled function costs
_TRIALS, _TRIAL_SECONDS = 5, 0.01
_FREE = ("reshape", "materialize", "part")


def _shared(array: Array) -> Any:
    """A tensor in the array's own memory. NumPy exports no bfloat16, so the bits go as integers."""
    if array.dtype.name == "bfloat16":
        return tf.bitcast(_shared(array.view("uint16")), tf.bfloat16)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _function(value: Value) -> Function:
    options = dict(value.options)
    options.update({k: tf.constant(options[k], tf.int32) for k in TENSOR_OPTIONS if k in options})
    if "dtype" in options:
        options["dtype"] = tf.as_dtype(options["dtype"])
    return function_in(_OPERATIONS.FUNCTIONS, dataclasses.replace(value, options=options))


def _seconds(call: Function) -> float:
    """The shortest of a few calls after the first."""
    call()
    times: list[float] = []
    while len(times) < _TRIALS and sum(times) < _TRIAL_SECONDS:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def _could_gain_from_xla(program: Program) -> bool:
    """It fuses steps, and has its own products and convolutions. A lone copy it might drop."""
    work = [value.op for value in program.steps if value.op not in _FREE]
    return len(work) > 1 or any(map(callable, work))


def _fastest(program: Program, tensors: list[Any]) -> tuple[str, Function]:
    ways = {"eager": program.linked(_function, tf.constant)}
    times, reason = {}, ""
    try:
        times["eager"] = _seconds(partial(ways["eager"], *tensors))
    except _NO_KERNEL as error:
        reason = error.message.rpartition("}} ")[2]
    if not times or (times["eager"] > _COMPILED_CALL_SECONDS and _could_gain_from_xla(program)):
        traced = tf.function(
            lambda *leaves: program.linked(_function, tf.constant)(*leaves),
            jit_compile=True,
            autograph=False,
        )
        # Tracing refuses a dtype with a TypeError.
        with contextlib.suppress(TypeError, *_NO_KERNEL):
            ways["XLA"] = traced.get_concrete_function(*map(tf.TensorSpec.from_tensor, tensors))
            times["XLA"] = _seconds(partial(ways["XLA"], *tensors))
    if not times:
        raise UnsupportedError(reason)
    best = min(times, key=times.__getitem__)
    return best, ways[best]


@implements(*aten_operators("tensorflow"))
def aten(case: Case) -> Kernel:
    program = aten_program(case, _OPERATIONS)
    program.require_dense_updates()
    tensors = [program.loaded(leaf, _shared) for leaf in program.leaves]
    if "fastest" not in case.shared:
        case.shared["fastest"] = _fastest(program, tensors)
    method, run = case.shared["fastest"]
    return program.functional_kernel(partial(run, *tensors), method=lambda: method)
