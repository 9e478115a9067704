"""The caller's arguments. Their arrays and tensors become the inputs of the case."""

from __future__ import annotations

import copy
import io
import numbers
import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from ..buffers import span_of
from ..programs.nested import leaves
from ..protocol import WireTensor
from ..verdict import floats
from .arrays import as_array, dtype_name, fits_a_case, is_tensor, tensor_name
from .parcel import Parcel


class Slot:
    """One array or tensor among the arguments.

    A case has no negative strides, so it holds such an array with those axes reversed.
    """

    def __init__(self, name: str, original: Any) -> None:
        self.original = original
        array = as_array(original)
        steps = (-1 if stride < 0 else 1 for stride in array.strides)
        self.flips: Any = (*(slice(None, None, step) for step in steps), ...)
        self.values = array[self.flips]
        if is_tensor(original):
            strides = list(original.stride())
        else:
            if any(step % array.itemsize for step in array.strides):  # a field of a record
                self.values = self.values.copy()
            strides = [step // array.itemsize for step in self.values.strides]
        name = tensor_name(f"argument {name}" if name.startswith("out") else name)  # as results are
        self.spec = WireTensor(name, dtype_name(array.dtype), list(array.shape), strides)

    def holding(self, values: Any) -> Any:
        """An argument like the caller's. It shares the memory of `values`, an array or a tensor,
        unless that must move to a GPU."""
        if not is_tensor(self.original):
            return values[self.flips]
        import torch

        from ..operators.aten.arrays import to_torch

        if not is_tensor(values):
            host = to_torch(values)
            buffer = host.as_strided([span_of(host.shape, host.stride())], [1])
            values = buffer.to(self.original.device).as_strided(host.shape, host.stride())
        if type(self.original) is torch.nn.Parameter:
            return torch.nn.Parameter(values, self.original.requires_grad)
        if not self.original.is_leaf:
            from .graph import as_intermediate

            return as_intermediate(values)
        return values.detach().requires_grad_(self.original.requires_grad)


class _Same:
    """Equals another that holds the very same object."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


class _State(cloudpickle.Pickler):  # type: ignore[misc]
    """What an object holds: its pickle, and whether there is a random generator in that."""

    def __init__(self, value: Any) -> None:
        file = io.BytesIO()
        super().__init__(file)
        self.has_generator = False
        self.dump(value)
        self.pickled = file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        torch = sys.modules.get("torch")
        kinds = (np.random.BitGenerator, random.Random, torch.Generator if torch else ())
        self.has_generator |= isinstance(value, kinds)
        return super().reducer_override(value)


def _form(value: Any) -> object:
    if value is None or isinstance(value, (numbers.Number, str)):
        return _Same(value)
    if not fits_a_case(value):
        return _Same(value), _State(value).pickled
    if not is_tensor(value):
        return _Same(value), value.shape
    history = value.grad is None if value.is_leaf else _Same(value.grad_fn)
    return _Same(value), value.shape, value.stride(), history


@dataclass
class Call:
    """One set of arguments, and the arrays and tensors among them."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    named: dict[str, Any]
    held: list[Any]

    def forms(self) -> dict[str, list[object]]:
        """For each argument, what a call changes if it sorts a list, replaces an entry of a dict,
        reshapes a tensor in place, gives it a gradient or a history, or alters an object."""
        return {
            name: [(place, _form(leaf)) for place, leaf in leaves(name, value)]
            for name, value in self.named.items()
        }

    def has_generator(self, name: str) -> bool:
        others = [leaf for _, leaf in leaves(name, self.named[name]) if not fits_a_case(leaf)]
        return _State(others).has_generator


class Arguments:
    def __init__(self, parcel: Parcel) -> None:
        self.given, self.names = parcel.arguments, parcel.context["names"]
        on_gpu = parcel.context["device"] != "cpu"
        found: dict[int, tuple[str, Any]] = {}
        for argument, value in self._named(*self.given).items():
            for name, leaf in leaves(argument, value):
                if fits_a_case(leaf) and (is_tensor(leaf) and leaf.is_cuda) == on_gpu:
                    found.setdefault(id(leaf), (name, leaf))
        self.slots = [Slot(name, leaf) for name, leaf in found.values()]

    def _named(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        return {**dict(zip(self.names, args)), **kwargs}

    def around(self, values: Sequence[Any]) -> Call:
        """A copy of the arguments, in which each slot has the memory of one of `values`."""
        held = [slot.holding(each) for slot, each in zip(self.slots, values)]
        replaced = {id(slot.original): each for slot, each in zip(self.slots, held)}
        args, kwargs = copy.deepcopy(self.given, replaced)
        return Call(args, kwargs, self._named(args, kwargs), held)

    @property
    def float_dtypes(self) -> list[floats.DType]:
        """Of the slots, as real dtypes, the least precise first."""
        dtypes = {slot.values.dtype for slot in self.slots if floats.is_float(slot.values.dtype)}
        return sorted(map(floats.real_dtype, dtypes), key=floats.roundoff, reverse=True)
