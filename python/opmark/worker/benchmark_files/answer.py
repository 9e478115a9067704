"""An answer file, or a folder of them, as a backend: `ModelNew` in place of a problem's `Model`."""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

from .. import user_files
from ..adapters import torch as eager
from ..hosted import Case, Kernel, UnsupportedError
from ..programs import kernel
from . import neutral, overrides, weights
from .overrides import Overrides
from .problem import Problem, problem_of, run_file

_UNUSED = ("get_inputs", "get_init_inputs")  # in an answer; the problem's own count


def _file_for(folder: Path, problem: Path) -> Path:
    """One of the same name, or one that is named as KernelBench's scripts name theirs."""
    if (folder / problem.name).is_file():
        return folder / problem.name
    number = re.match(r"(\d+)_", problem.name)
    level = re.fullmatch(r"level_?(\d+)", problem.parent.name)
    pattern = number and f"level_{level[1] if level else '*'}_problem_{number[1]}_sample_*.py"
    found = sorted(folder.glob(pattern)) if pattern else []
    if not found:
        raise UnsupportedError(f"{folder} has no {problem.name}")
    return found[0]


class _File:
    """Answers often repeat the problem's globals. If its code uses one that --set replaces, the
    file runs again with the new value."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.names = sorted(overrides.needed_names(user_files.parse(path), _UNUSED))
        self.modules: dict[str, ModuleType] = {}

    def module(self, replaced: Overrides) -> ModuleType:
        own = {name: replaced[name] for name in self.names if name in replaced}
        if repr(own) not in self.modules:
            module = run_file(self.path, own)
            if not callable(getattr(module, "ModelNew", None)):
                hint = "; rename its Model" if hasattr(module, "Model") else ""
                raise ValueError(f"{self.path} has no class ModelNew, as an answer must{hint}")
            self.modules[repr(own)] = module
        return self.modules[repr(own)]


class Answer:
    VERSION, ON_GPU = eager.VERSION, eager.ON_GPU
    set_threads, as_numpy = staticmethod(eager.set_threads), staticmethod(eager.as_numpy)

    def __init__(self, path: str) -> None:
        """A file is run at once, so that its faults show at the start."""
        # torch.utils.cpp_extension looks for ninja, which pip installs beside the interpreter.
        os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{Path(sys.executable).parent}"
        self.path = Path(path)
        self.files: dict[Path, _File] = {}
        self.by_name: dict[str, bool] = {}  # for each problem, whether the weights go by name
        self.OPERATORS: dict[str, Callable[[Case], Kernel]] = {"module": self._prepare}
        if not self.path.is_dir():
            self._file(self.path).module({})

    def _file(self, path: Path) -> _File:
        if path not in self.files:
            self.files[path] = _File(str(path))
        return self.files[path]

    def _class(self, problem: Problem) -> Any:
        path = _file_for(self.path, Path(problem.path)) if self.path.is_dir() else self.path
        return self._file(path).module(problem.replaced).ModelNew

    def _prepare(self, case: Case) -> Kernel:
        problem, key = problem_of(case.call["source"]), json.dumps(case.call["source"])
        make, given = self._class(problem), kernel.inputs_of(case)
        another = functools.partial(problem.program, make)
        change = neutral.Change(case.call["neutral"], given)
        program, initial = problem.program(change.watching(make)), change.undone()
        if key not in self.by_name:
            differs = bool(weights.differing(initial, program))
            self.by_name[key] = differs and weights.is_closer_by_name(
                initial, problem.program, another
            )
        if by_name := self.by_name[key]:
            weights.load(initial, program)
        if change.kinds:
            change.apply(program, problem.program(), another)
        prepared = kernel.prepare(case, program, weights.agreeing(given, program))
        return dataclasses.replace(prepared, method=lambda: "weights by name" if by_name else None)
