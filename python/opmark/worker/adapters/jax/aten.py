"""ATen's operators. Weights are arguments of the compiled function, as JAX's models have them."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ...buffers import address
from ...hosted import Case, Kernel
from ...protocol import HEAP_MAPPED_BYTES
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.program import Program, function_in
from . import device
from .operations import JaxOperations

_OPERATIONS = JaxOperations()


def _donated(program: Program) -> list[int]:
    """The leaves whose memory an update takes over. On the CPU, XLA's loops are slower in place, so
    this pays only where a new array would be fresh pages."""
    least = 0 if program.case.gpu else HEAP_MAPPED_BYTES
    large = [each.tensor for each in program.updates if each.tensor.nbytes >= least]
    inputs = {
        k: leaf.options["array"] for k, leaf in enumerate(program.leaves) if leaf.op == "input"
    }
    return [k for k, array in inputs.items() if address(array) in map(address, large)]


@implements(*aten_operators("jax"))
def aten(case: Case) -> Kernel:
    program = aten_program(case, _OPERATIONS)
    program.require_dense_updates()
    donated = _donated(program)
    arrays: list[Any] = []

    def load() -> None:
        program.refresh()
        arrays[:] = [program.loaded(leaf, device.load) for leaf in program.leaves]
        for k in donated:  # device_put shares the case's memory, which JAX cannot donate
            arrays[k] = jnp.copy(arrays[k]).block_until_ready()

    load()
    if "compiled" not in case.shared:
        run = program.linked(partial(function_in, _OPERATIONS.FUNCTIONS), jnp.asarray)
        case.shared["compiled"] = jax.jit(run, donate_argnums=donated).lower(*arrays).compile()
    compiled = case.shared["compiled"]

    def call() -> Any:
        results = compiled(*arrays)
        device.finish(results)
        return results

    return program.functional_kernel(
        call,
        refresh=load,
        restore=load if program.updates else None,
        gpu_bytes=device.gpu_bytes(case, compiled),
    )
