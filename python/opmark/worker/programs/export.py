"""Exports a program to ONNX, with the case's weights."""

from __future__ import annotations

import contextlib
import inspect
import warnings
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ..hosted import Case, UnsupportedError
from . import kernel
from .nested import returned
from .program import OWN, Program


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """Takes the arguments' tensors, and returns the results, as flat tuples."""

    def __init__(self, program: Program, names: list[str]) -> None:
        super().__init__()
        self.module, self.function = program.module, program.function
        places = {id(program.tensors()[name]): _Place(k) for k, name in enumerate(names)}
        self.arguments = tree_map_only(
            torch.Tensor, lambda x: places.get(id(x), x), list(program.arguments.values())
        )

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        arguments = tree_map_only(_Place, lambda place: tensors[place.number], self.arguments)
        return tuple(map(torch.as_tensor, returned(self.function(*arguments)).values()))


class _Place:
    def __init__(self, number: int) -> None:
        self.number = number


def export(case: Case, program: Program, path: str) -> str | None:
    """The graph's input `input_K` is the case's input K. If PyTorch's present exporter fails, the
    older one is tried, and then this returns its name."""
    if program.backward or any(name.startswith("new ") for name in case.call["results"]):
        raise UnsupportedError("an ONNX graph has no backward pass, and updates no tensor")
    if any(each.is_quantized for each in program.tensors().values()):
        raise UnsupportedError("an ONNX graph takes none of PyTorch's quantized tensors")
    given = kernel.inputs_of(case)
    kernel.bind(given, program.tensors(), private=given)
    numbers = {name: k for k, name in enumerate(given) if not name.startswith(OWN)}
    flat, names = _Flat(program, list(numbers)), [f"input_{k}" for k in numbers.values()]

    def attempt(**options: Any) -> None:
        examples = tuple(given[name].clone() for name in numbers)
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(flat, examples, path, input_names=names, **options)

    has_both = "dynamo" in inspect.signature(torch.onnx.export).parameters
    with contextlib.suppress(Exception):
        if has_both:
            attempt(dynamo=True, verbose=False)
            return None
    try:
        preserve = torch.onnx.TrainingMode.PRESERVE
        attempt(
            training=preserve, do_constant_folding=False, **({"dynamo": False} if has_both else {})
        )
    except Exception as error:
        raise UnsupportedError(f"PyTorch cannot export it: {error}") from None
    return "TorchScript exporter"
