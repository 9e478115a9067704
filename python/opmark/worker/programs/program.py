"""A PyTorch callable with its arguments and weights."""

from __future__ import annotations

import functools
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np
import torch

from ..gpu import wanted_index
from .nested import leaves, returned

Tensors = dict[str, torch.Tensor]

OWN = "self."  # starts the name of a tensor that belongs to the module
_BOOKKEEPING = frozenset(vars(torch.nn.Module()))


def seed(number: int) -> None:
    """Of every generator that users' code commonly draws from."""
    random.seed(number)
    np.random.seed(number % 2**32)
    torch.manual_seed(number)


@functools.cache
def run_device() -> torch.device:
    """A reference process whose PyTorch has no CUDA stays on the CPU."""
    index = wanted_index()
    if index is None or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(index)  # for code that says "cuda" without a number
    return torch.device("cuda", index)


def tensors_in(values: Mapping[str, Any], prefix: str = "") -> Tensors:
    found = (leaf for name, value in values.items() for leaf in leaves(prefix + name, value))
    return {name: value for name, value in found if isinstance(value, torch.Tensor)}


def distinct(tensors: Tensors) -> Tensors:
    """Each tensor once, under the first of its names."""
    names = {id(tensor): name for name, tensor in reversed(tensors.items())}
    return {name: tensor for name, tensor in tensors.items() if names[id(tensor)] == name}


@dataclass
class Run:
    """`call` is what is timed, and `results` names what there is to check after a call."""

    call: Callable[[], Any]
    results: Callable[[Any], Tensors]
    reset: Callable[[], None] | None = None  # undoes what a call leaves outside the program


def _returned(value: Any) -> Tensors:
    return {name: torch.as_tensor(leaf) for name, leaf in returned(value).items()}


def _differentiated(loss: torch.Tensor) -> list[torch.Tensor]:
    """The tensors that a backward pass gives a gradient, in an order that the graph fixes."""
    seen, waiting, found = set(), [loss.grad_fn], []
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            found += [node.variable] if hasattr(node, "variable") else []
            waiting += [each for each, _ in reversed(node.next_functions)]
    return found


@dataclass
class Program:
    """The call is `function(*arguments.values())`. An argument can be anything, and its tensors may
    be nested in lists, tuples and dicts. `module` holds the weights."""

    function: Callable[..., Any]
    arguments: dict[str, Any]
    module: torch.nn.Module | None = None
    with_grad: bool = False  # autograd records the call, as it does outside torch.no_grad()
    backward: bool = False  # what is timed is the backward pass of the mean of the result
    checks_updates: bool = False  # the tensors that a call changes in place are results too

    def submodules(self) -> Iterator[tuple[str, torch.nn.Module]]:
        """Each with the start of its tensors' names, which torch.compile's wrapper leaves alone."""
        named = () if self.module is None else self.module.named_modules(prefix=OWN[:-1])
        return ((name.replace("._orig_mod", "") + ".", module) for name, module in named)

    def tensors(self) -> Tensors:
        """The arguments', then the module's. One that has several names is listed under each."""
        found = tensors_in(self.arguments)
        for prefix, module in self.submodules():
            attributes = {
                name: list(v.state.values()) if isinstance(v, torch.optim.Optimizer) else v
                for name, v in vars(module).items()
                if name not in _BOOKKEEPING
            }
            for held in (module._parameters, module._buffers, attributes):
                found.update(tensors_in(dict(held.items()), prefix))
        if self.backward:
            return found
        given = {f"{name}.grad": each.grad for name, each in found.items() if each.is_leaf}
        return {**found, **tensors_in(given)}

    def start(self, function: Callable[..., Any] | None = None) -> Run:
        """`function` takes the place of the program's own, as a compiled one does."""
        chosen = self.function if function is None else function
        bound = functools.partial(chosen, *self.arguments.values())
        if self.backward:
            return self._start_backward(bound().mean())
        if self.with_grad:
            return Run(bound, _returned)
        set_grad_enabled = torch._C._set_grad_enabled  # torch.no_grad() would add 2 µs to a call

        def call() -> Any:
            set_grad_enabled(False)
            try:
                return bound()
            finally:
                set_grad_enabled(True)

        return Run(call, _returned)

    def _start_backward(self, loss: torch.Tensor) -> Run:
        """Each call adds to the gradients, as in a training loop."""
        if not loss.requires_grad:
            raise ValueError(
                "it has no backward pass: its result depends on nothing with a gradient"
            )
        names = {id(tensor): name for name, tensor in distinct(self.tensors()).items()}
        wanted = _differentiated(loss)
        unnamed = [each for each in wanted if id(each) not in names]
        names.update({id(each): f"leaf{k}" for k, each in enumerate(unnamed)})
        for each in wanted:
            each.grad = None

        def gradients(_: Any) -> Tensors:
            return tensors_in({f"{names[id(each)]}.grad": each.grad for each in wanted})

        def reset() -> None:
            for gradient in gradients(None).values():
                gradient.zero_()

        return Run(functools.partial(loss.backward, retain_graph=True), gradients, reset)
