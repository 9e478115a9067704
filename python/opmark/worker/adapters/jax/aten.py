"""ATen's operators. Weights are arguments of the compiled function, as JAX's models have them."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ...buffers import address
from ...hosted import Case, Kernel
from .._aten import aten_operators, aten_program
from .._declare import implements
from .._graph.program import Program, function_in
from .operations import JaxOperations

_OPERATIONS = JaxOperations()


def _donations(program: Program) -> dict[int, int]:
    """For each update that can be done in place, the number of the leaf whose memory it takes."""
    leaves = {
        address(leaf.options["array"]): k
        for k, leaf in enumerate(program.leaves)
        if leaf.op == "input"
    }
    found = {
        number: leaves.get(address(update.tensor)) for number, update in enumerate(program.updates)
    }
    return {
        number: k
        for number, k in found.items()
        if k is not None and program.leaves[k].shape == program.updates[number].value.shape
    }


@implements(*aten_operators("jax"))
def aten(case: Case) -> Kernel:
    program = aten_program(case, _OPERATIONS)
    program.require_dense_updates()
    donations = _donations(program)
    arrays: list[Any] = [None] * len(program.leaves)
    last: list[Any] = []

    def refresh() -> None:
        program.refresh()
        arrays[:] = [program.loaded(leaf, jax.device_put) for leaf in program.leaves]
        for k in donations.values():  # device_put shares the case's memory, which JAX cannot donate
            arrays[k] = jnp.copy(arrays[k]).block_until_ready()

    refresh()
    if "compiled" not in case.shared:
        run = program.linked(partial(function_in, _OPERATIONS.FUNCTIONS), jnp.asarray)
        jitted = jax.jit(run, donate_argnums=tuple(donations.values()))
        case.shared["compiled"] = jitted.lower(*arrays).compile()
    compiled = case.shared["compiled"]

    def call() -> Any:
        results = compiled(*arrays)
        for each in results:
            each.block_until_ready()
        return results

    def update() -> Any:
        last[:] = results = call()
        for number, k in donations.items():
            arrays[k] = results[number]
        return results

    if not program.updates:
        return program.kernel(call, refresh=refresh)
    return program.kernel(
        update, refresh=refresh, restore=refresh, collect=lambda: program.write_updates(last)
    )
