"""The tests of a file of PyTorch's operator_benchmark."""

from __future__ import annotations

import collections
import contextlib
import copy
import functools
import inspect
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .. import user_files
from ..gpu import wanted_index
from ..hosted import UnsupportedError
from ..programs.modes import Initialised, Unallocated
from ..programs.program import Program, seed
from ..protocol import Json
from . import operator_benchmark
from .operator_benchmark import Registration, TorchBenchmarkBase

# The original package is made of these modules, and a few files import them directly.
_MODULES = (
    "operator_benchmark",
    "benchmark_pytorch",
    "benchmark_test_generator",
    "benchmark_utils",
)
_SMALL = 1 << 16  # elements


def text_of(value: Any) -> str:
    """Without the address of a function, which differs from process to process."""
    return re.sub(r" at 0x[0-9a-f]+", "", str(value))


@dataclass
class Setup:
    """One config of one benchmark. A gradient test with `auto_set` makes several tests of it."""

    registration: Registration
    config: dict[str, Any]
    tags: list[str]

    @property
    def suits_run(self) -> bool:
        """Whether it is for the run's device."""
        usual = "cuda" if any(str(each) == "cuda" for each in self.config.values()) else "cpu"
        return str(self.config.get("device", usual)).split(":")[0] == (
            "cpu" if wanted_index() is None else "cuda"
        )

    def _blank(self, chosen_input: int) -> TorchBenchmarkBase:
        benchmark = self.registration.benchmark()
        benchmark._is_backward, benchmark._chosen_input = self.registration.backward, chosen_input
        if self.registration.op:
            benchmark.set_module_name(self.registration.op["op_name"])
        return benchmark

    def _init(self, benchmark: TorchBenchmarkBase, number: int) -> TorchBenchmarkBase:
        op = self.registration.op
        seed(number)
        benchmark.init(**copy.deepcopy(self.config), **({"op_func": op["op_func"]} if op else {}))
        return benchmark

    def program(self, chosen_input: int, number: int) -> Program:
        """The original calls `forward` itself, with autograd on."""
        with Initialised():
            benchmark = self._init(self._blank(chosen_input), number)
        if not isinstance(getattr(benchmark, "inputs", None), dict):
            raise TypeError(f"{type(benchmark).__name__}.init must set self.inputs to a dict")
        program = Program(
            benchmark.forward,
            {str(name): value for name, value in benchmark.inputs.items()},
            benchmark,
            with_grad=True,
            backward=self.registration.backward,
            checks_updates=not self.registration.backward,
        )
        optimizers = (x for x in vars(benchmark).values() if isinstance(x, torch.optim.Optimizer))
        if not all(each.state for each in optimizers):  # the first step creates it
            program.start().call()
        return program

    def outline(self) -> TorchBenchmarkBase:
        """Only `init` gives the name, and the number of inputs with `auto_set`. It is tried without
        large tensors first. A test whose `init` fails is listed, and fails when it runs."""
        with contextlib.suppress(Exception), Unallocated(_SMALL, pretends=True):
            return self._init(self._blank(0), 0)
        benchmark = self._blank(0)
        with contextlib.suppress(Exception):
            self._init(benchmark, 0)
        return benchmark


def _import(file: Path) -> list[Registration]:
    """Afterwards the suite's modules are forgotten, so that a file which imports other files has
    their tests whatever was imported before, and so that each folder has its own `pt`."""
    sys.modules.update(dict.fromkeys(_MODULES, operator_benchmark))
    before, path = set(sys.modules), list(sys.path)
    sys.path.insert(0, str(file.parent.parent))  # for `from pt import configs`
    operator_benchmark.REGISTERED.clear()
    seed(0)
    try:
        user_files.load(str(file))
    finally:
        sys.path[:] = [each for each in sys.path if each in path or each != str(file.parent.parent)]
        for name in set(sys.modules) - before:
            held = getattr(sys.modules[name], "__dict__", {}).values()
            is_suite = name.split(".")[0] == "pt" or any(x is operator_benchmark for x in held)
            if is_suite and getattr(sys.modules[name], "__file__", "") != str(file):
                del sys.modules[name]
    return list(operator_benchmark.REGISTERED)


@functools.cache
def setups_in(path: str) -> dict[str, Setup]:
    """By a key that another process finds them under, even if its PyTorch skips some of them."""
    found: dict[str, Setup] = {}
    for registration in _import(Path(path).resolve()):
        benchmark, op = registration.benchmark, registration.op or {}
        home = getattr(inspect.unwrap(benchmark.init), "__code__", None)
        start = f"{home and home.co_filename} {benchmark.__name__} {op.get('op_name')}"
        repeats: collections.Counter[str] = collections.Counter()
        for entries in registration.configs:
            config = {key: value for entry in entries for key, value in entry.items()}
            if "tags" not in config:
                raise ValueError(f"a config of {benchmark.__name__} has no tags: {config}")
            tag = str(config.pop("tags"))
            key = f"{start} {registration.backward} {text_of(config)}"
            repeats[key] += text_of(config) != str(config)  # functions look alike, but differ
            setup = found.setdefault(f"{key} {repeats[key]}", Setup(registration, config, []))
            setup.tags += [tag] * (tag not in setup.tags)
    if not found:
        raise ValueError("it has no tests; it must call generate_pt_test or one of its relatives")
    return found


def program_of(source: Json) -> Program:
    setup = setups_in(source["file"]).get(source["key"])
    if not setup:
        raise UnsupportedError("with this PyTorch, the file does not have this test")
    return setup.program(source["input"], source["seed"])
