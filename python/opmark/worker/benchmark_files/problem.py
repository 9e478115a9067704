"""A module file: a problem in KernelBench's format."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import json
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

import torch
from torch.utils._pytree import tree_map_only

from .. import user_files
from ..programs.program import Program, run_device, seed
from ..protocol import Json
from . import overrides
from .overrides import Overrides

WEIGHTS_SEED = 42  # KernelBench's


def run_file(path: str, replaced: Overrides) -> ModuleType:
    tree = user_files.parse(path)
    overrides.apply(tree, replaced)
    seed(WEIGHTS_SEED)
    return user_files.load(path, tree)


class Problem:
    def __init__(self, path: str, replaced: Overrides, dtype: str | None = None) -> None:
        """With a `dtype`, the model and the float inputs are converted to it."""
        self.path, self.replaced, self.dtype = path, replaced, dtype
        self.module = run_file(path, replaced)
        for name in ("Model", "get_inputs", "get_init_inputs"):
            if not callable(getattr(self.module, name, None)):
                raise ValueError(
                    f"a module file must define {name}"
                    + ("; an answer goes after -b" if hasattr(self.module, "ModelNew") else "")
                )

    def literals(self) -> Overrides:
        """The globals that --set can replace."""
        found = vars(self.module)
        names = overrides.assigned_names(user_files.parse(self.path))
        return {k: found[k] for k in names if k in found and overrides.is_literal(found[k])}

    @property
    def _dtype(self) -> Any:
        return self.dtype and getattr(torch, self.dtype)

    def _listed(self, function: str, number: int, device: torch.device) -> list[Any]:
        seed(number)
        values = getattr(self.module, function)()
        if not isinstance(values, (list, tuple)):
            raise TypeError(f"{function} returned {type(values).__name__}, but must return a list")

        def converted(tensor: torch.Tensor) -> torch.Tensor:
            return tensor.to(device, self._dtype if tensor.is_floating_point() else None)

        return list(tree_map_only(torch.Tensor, converted, list(values)))

    def arguments(self, number: int, device: torch.device | None = None) -> dict[str, Any]:
        """Drawn from this seed, under the names that `forward` has for them."""
        values = self._listed("get_inputs", number, device or run_device())
        forward = getattr(self.module.Model, "forward", None)
        parameters = list(inspect.signature(forward).parameters.values())[1:] if forward else []
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        more = (f"input{k}" for k in itertools.count(len(names)))
        return dict(zip(itertools.chain(names, more), values))

    def settings(self, device: torch.device | None = None) -> list[Any]:
        """The constructor's arguments."""
        return self._listed("get_init_inputs", WEIGHTS_SEED, device or run_device())

    def model(
        self, make: Callable[..., Any] | None = None, device: torch.device | None = None
    ) -> torch.nn.Module:
        """As KernelBench builds it: after seeding, on the CPU, and in training mode."""
        settings = self.settings(device)
        seed(WEIGHTS_SEED)
        model = (make or self.module.Model)(*settings)
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"{type(model).__name__} must be a subclass of torch.nn.Module")
        return model.to(device or run_device(), self._dtype)

    def program(self, make: Callable[..., Any] | None = None) -> Program:
        """`make` is an answer's class."""
        model = self.model(make)
        program = Program(model, self.arguments(WEIGHTS_SEED), model)
        if any(map(torch.nn.parameter.is_lazy, model.parameters())):  # a call creates its weights
            program.start().call()
        return program


def _written(value: Any) -> str:
    return repr(value) if isinstance(value, str) else repr(value).replace("inf", "1e999")


def source_of(path: str, replaced: Overrides, dtype: str | None) -> Json:
    """The globals travel as Python writes them, since JSON has no tuples and no infinity."""
    texts = {name: _written(value) for name, value in replaced.items()}
    return {"file": str(Path(path).resolve()), "globals": texts, "dtype": dtype}


@functools.lru_cache(maxsize=2)
def _cached(source: str) -> Problem:
    fields = json.loads(source)
    texts = fields["globals"].items()
    return Problem(fields["file"], {k: ast.literal_eval(v) for k, v in texts}, fields["dtype"])


def problem_of(source: Json) -> Problem:
    return _cached(json.dumps(source))
