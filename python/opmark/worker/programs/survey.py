"""Runs a program as it is, to find out its tensors, its cost, its state and its randomness."""

from __future__ import annotations

import pickle
import random
from dataclasses import replace

import numpy as np
import torch

from ..aten_torch import dtype_name
from ..operators import tensors
from ..operators.aten.arrays import to_array
from ..operators.definition import Description
from ..protocol import Json, WireTensor
from ..verdict.floats import Array
from .observer import Observer, memory_of
from .plain import has_plain_form, plain, plain_results
from .program import OWN, Program, Tensors, distinct
from .state import State

_NAME_BYTES = 63  # tool/model/tensor.h has the limit
_MOST_TENSORS = 2000  # and case.h this one; smaller weights beyond it come from the seed alone


def array_of(tensor: torch.Tensor) -> Array:
    """A row-major copy."""
    values = plain(tensor).to("cpu", memory_format=torch.contiguous_format, copy=True)
    return to_array(values)


def _spec(name: str, number: int, tensor: torch.Tensor, strides: list[int]) -> WireTensor:
    label = name.encode("ascii", "backslashreplace").decode()
    label = label if len(label) <= _NAME_BYTES else f"#{number} ...{label[-50:]}"
    return WireTensor(label, dtype_name(plain(tensor).dtype), list(tensor.shape), strides)


def check_bytes(inputs: int, results: int, largest: int) -> int:
    """The memory of the reference process, from counts of elements. In float64, it holds several
    copies of each tensor while it measures the noise, and of the `largest` intermediate one."""
    return 8 * (6 * inputs + 12 * results + 3 * largest)


def _other_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _differ(first: torch.Tensor, second: torch.Tensor) -> bool:
    """By more than the order of a sum explains, which can change on a GPU."""
    if first.shape != second.shape or not (first.is_floating_point() or first.is_complex()):
        return not torch.equal(first, second)
    wide = [each.to(torch.promote_types(each.dtype, torch.float64)) for each in (first, second)]
    roundings = 64 * torch.finfo(first.dtype).eps * float(wide[0].abs().nan_to_num(0, 0).sum())
    return not torch.allclose(*wide, 0, roundings / max(first.numel(), 1), equal_nan=True)


class _FirstCall:
    """Observes the first call of a program. Later ones just run."""

    def __init__(self, program: Program) -> None:
        self.program, self.observer = program, Observer()
        self.results: Tensors | None = None
        self.random: set[str] = set()
        self.memory: dict[int, int] = {}  # the bytes of the results, by `memory_of`

    def __call__(self) -> None:
        if self.results is not None:
            self.program.start().call()
            return
        with self.observer:
            run = self.program.start()
            if self.program.backward:
                self.observer.forget_cost()
            returned = run.call()
        results = run.results(returned)
        self.results = {name: each.clone() for name, each in plain_results(results).items()}
        self.random = {name for name, each in results.items() if self.observer.is_random(each)}
        for each in results.values():
            stored = each._values() if each.is_sparse else each
            size = stored.numel() * stored.element_size()
            self.memory[memory_of(each)] = self.memory.get(memory_of(each), 0) + size


class Survey:
    """`inputs` are the tensors that the case holds: the arguments', and the weights that are used.
    `values` are theirs before any call, and `random` names the results that are random."""

    def __init__(self, program: Program) -> None:
        self.program = program
        known = {k: v for k, v in distinct(program.tensors()).items() if has_plain_form(v)}
        specs = {k: _spec(k, n, v, list(v.stride())) for n, (k, v) in enumerate(known.items())}
        values = {name: array_of(tensor) for name, tensor in known.items()}
        memory = {name: memory_of(tensor) for name, tensor in known.items()}
        generators, first = _other_generators(), _FirstCall(program)
        self.state = State(program, first)
        self.flops, self.largest = first.observer.flops, first.observer.largest
        self.may_change_shapes = first.observer.may_change_shapes

        read = first.observer.read
        used = [name for name in known if not name.startswith(OWN) or memory[name] in read]
        chosen = set(
            sorted(used, key=lambda k: (k.startswith(OWN), -values[k].size))[:_MOST_TENSORS]
        )
        self.inputs: Tensors = {name: each for name, each in known.items() if name in chosen}
        self.values = [values[name] for name in self.inputs]
        self.specs = [replace(specs[k], constant=k.startswith(OWN)) for k in self.inputs]

        # A result that is a view of an input moves nothing. Extensions in C++ are not observed.
        changed = {name: known[name] for name in [*self.state.updated, *self.state.resized]}
        held = set(memory.values()) | set(map(memory_of, changed.values()))
        self.bytes = (
            sum(min(read.get(memory[k], np.inf), values[k].size) * values[k].itemsize for k in used)
            + sum(plain(each).nbytes for each in changed.values())
            + sum(size for place, size in first.memory.items() if place not in held)
        )

        self.updated = {
            f"new {name}": each
            for name, each in (self.state.updated if program.checks_updates else {}).items()
            if memory[name] not in first.memory
        }
        self.results = {name: each.clone() for name, each in self.results_now().items()}
        self.state.restore()
        earlier = {**(self.results_now() if self.updated else {}), **(first.results or {})}
        draws = first.observer.reads_random or _other_generators() != generators
        self.random = {
            name
            for name, each in self.results.items()
            if draws or name in first.random or _differ(each, earlier[name])
        }

    def results_now(self) -> Tensors:
        """Of one more call. They may share memory with the program's tensors."""
        run = self.program.start()
        return plain_results({**run.results(run.call()), **self.updated})

    def description(self, source: Json) -> Description:
        if len(self.results) > _MOST_TENSORS:
            raise ValueError(
                f"it has {len(self.results)} results, and the limit is {_MOST_TENSORS}"
            )
        labels = (f"returned {name}" if name in self.inputs else name for name in self.results)
        outputs = [
            _spec(name, len(self.specs) + k, each, tensors.dense_strides(each.shape))
            for k, (name, each) in enumerate(zip(labels, self.results.values()))
        ]
        facts = {
            "source": source,
            "inputs": list(self.inputs),
            "results": list(self.results),
            "updated": list(self.state.updated),
            "resized": self.state.resized,
            "random": bool(self.random),
            "carries": bool(self.state.replaced),
        }
        return Description(
            self.specs,
            outputs or [WireTensor("no result", absent=True)],
            self.bytes,
            self.flops,
            bounded={spec.name for spec in self.specs if spec.constant},
            call=facts,
            check_bytes=check_bytes(
                sum(each.size for each in self.values),
                sum(each.numel() for each in self.results.values()),
                self.largest,
            ),
        )
