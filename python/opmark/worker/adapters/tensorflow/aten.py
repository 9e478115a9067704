"""ATen's operators, run eagerly or compiled by XLA, whichever is faster on the case."""

from __future__ import annotations

import contextlib
import dataclasses
from functools import partial
from time import perf_counter
from typing import Any

import tensorflow as tf

from ...gpu import Gpu
from ...hosted import Case, Kernel, UnsupportedError
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.program import Program, function_in
from .._graph.values import Value
from .._types import Array, Function
from .device import NO_KERNEL, lack_of_kernel, to_gpu, tried
from .operations import TENSOR_OPTIONS, TensorFlowOperations

_OPERATIONS = TensorFlowOperations()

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


def _seconds(gpu: Gpu | None, call: Function) -> float:
    """The shortest of a few calls after the first."""
    call()
    if gpu:
        return gpu.time_once(call) / 1e9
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
    times, refusal, gpu = {}, UnsupportedError(), program.case.gpu
    try:
        times["eager"] = _seconds(gpu, partial(ways["eager"], *tensors))
    except NO_KERNEL as error:
        refusal = lack_of_kernel(error)
    least = 0 if gpu else _COMPILED_CALL_SECONDS  # a GPU's time leaves out that of the host
    if not times or (times["eager"] > least and _could_gain_from_xla(program)):
        traced = tf.function(
            lambda *leaves: program.linked(_function, tf.constant)(*leaves),
            jit_compile=True,
            autograph=False,
        )
        # Tracing refuses a dtype with a TypeError.
        with contextlib.suppress(TypeError, *NO_KERNEL):
            ways["XLA"] = traced.get_concrete_function(*map(tf.TensorSpec.from_tensor, tensors))
            times["XLA"] = _seconds(gpu, partial(ways["XLA"], *tensors))
    if not times:
        raise refusal
    best = min(times, key=times.__getitem__)
    return best, ways[best]


@implements(*aten_operators("tensorflow"))
def aten(case: Case) -> Kernel:
    program = aten_program(case, _OPERATIONS)
    program.require_dense_updates()
    tensors: list[Any] = []

    def load() -> None:
        program.refresh()
        tensors.clear()  # first, so that two sets never take memory at once
        tensors.extend(program.loaded(x, to_gpu if case.gpu else _shared) for x in program.leaves)

    load()
    if "fastest" not in case.shared:
        case.shared["fastest"] = _fastest(program, tensors)
    method, run = case.shared["fastest"]
    if not case.gpu:
        return program.functional_kernel(partial(run, *tensors), method=lambda: method)
    hooks = {
        "refresh": load,
        "restore": load if program.updates else None,
        "method": lambda: method,
    }
    return tried(case, program.functional_kernel(lambda: run(*tensors), **hooks))
