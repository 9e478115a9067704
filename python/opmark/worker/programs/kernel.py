"""A program in a backend's worker. The description in reference.py says what is in `case.call`."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any, Callable

import torch

from .. import heap
from ..adapters.torch.tensors import tensors
from ..hosted import Case, Kernel, WrongResultError
from .plain import plain, plain_results, point_at
from .program import OWN, Program, Tensors, seed
from .state import State


def inputs_of(case: Case) -> Tensors:
    """Under the names that the reference's program has for them."""
    return dict(zip(case.call["inputs"], tensors(case)))


def _is_like(tensor: torch.Tensor, other: torch.Tensor) -> bool:
    forms = [(each.device, each.dtype, each.shape, each.stride()) for each in (tensor, other)]
    return forms[0] == forms[1]


def bind(given: Tensors, own: Tensors, private: Collection[str]) -> Callable[[], None]:
    """Points a program's `own` tensors at the `given` ones. Those that are `private`, or have
    another form, get a copy of the values, which the function that this returns renews."""
    copied = []
    for name in given.keys() & own.keys():
        if name in private or not _is_like(plain(own[name]), given[name]):
            copied.append(name)
        else:
            point_at(own[name], given[name])

    def copy(names: list[str]) -> None:
        for name in names:
            if own[name].shape == given[name].shape:  # or a call has resized it
                plain(own[name]).copy_(given[name])

    copy(copied)
    return partial(copy, [name for name in copied if not name.startswith(OWN)])


def _outputs(case: Case, results: Tensors, updated: Tensors) -> tuple[torch.Tensor, ...]:
    for name, result in results.items():
        if type(result) not in (torch.Tensor, torch.nn.Parameter):  # it could put off its work
            raise WrongResultError(f"{name} is a {type(result).__name__}, not a plain tensor")
    found, wanted = plain_results({**updated, **results}), case.call["results"]
    if not set(plain_results(results)) <= set(wanted) <= set(found):
        listed = [", ".join(list(names)[:8]) or "no tensor" for names in (results, wanted)]
        raise WrongResultError("it returned {}, but the reference returns {}".format(*listed))
    return tuple(found[name] for name in wanted) or (torch.empty(0),)


def _deliver(results: tuple[torch.Tensor, ...], outputs: list[torch.Tensor]) -> None:
    for result, out in zip(results, outputs):
        if (result.dtype, result.shape) == (out.dtype, out.shape):  # or the worker refuses it later
            out.copy_(result)


def _forget_peak_memory() -> None:
    """The program was built with tensors of its own, which are no part of what a call needs."""
    heap.trim()
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def prepare(
    case: Case,
    program: Program,
    weights: Tensors | None = None,
    function: Callable[..., Any] | None = None,
) -> Kernel:
    """By default the program is the reference's own. For another one with the same arguments,
    `weights` has its tensors that stand for the reference's, under the reference's names.
    `function` is timed in place of the program's, which it must equal."""
    facts, given, own = case.call, inputs_of(case), program.tensors()
    updated = {f"new {name}": own[name] for name in facts["updated"] if program.checks_updates}
    if weights is not None:
        own = {**{k: v for k, v in own.items() if not k.startswith(OWN)}, **weights}
    renew = bind(given, own, {*facts["updated"], *facts["resized"]})
    state = None
    if (facts["updated"] or facts["carries"]) and not program.backward:
        state = State(program, program.start().call)
        # An argument starts each call with the case's latest values.
        arguments = [name for name in given if not name.startswith(OWN)]
        state.values.update({name: given[name] for name in arguments if name in state.values})
    run, outputs = program.start(function), tensors(case)[len(case.inputs) :]
    timed = run.call

    def unpack(returned: Any) -> tuple[torch.Tensor, ...]:
        return _outputs(case, run.results(returned), updated)

    def call() -> Any:
        returned = timed()
        if case.uses_given:
            _deliver(unpack(returned), outputs)
        return returned

    seed(secrets.randbits(32))  # or two sides would draw the same numbers, like a cached result
    _forget_peak_memory()
    return Kernel(
        call,
        own_layout=True,
        refresh=None if program.backward else renew,
        restore=state.restore if state and state.drifts else run.reset,
        unpack=unpack,
    )
