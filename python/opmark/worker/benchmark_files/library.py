"""The operators of all the benchmark files of a command. tool/ops/python/benchmark_files.c asks."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import torch

from .. import user_files
from ..operators.bridge import declaration_of
from ..operators.definition import BadCaseError, Library, Operator, Params
from ..programs.program import distinct, tensors_in
from ..protocol import Json
from . import fit, names, op_bench, overrides
from .module_operator import DTYPES, ModuleOperator
from .op_bench_operator import TestOperator


def _assignments(texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise BadCaseError(f"--set is '{text[:80]}', but must be NAME=VALUE")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts)}


class _Listing:
    """The operators and the cases of some files."""

    def __init__(self, request: Json) -> None:
        self.request, self.assigned = request, _assignments(request["assignments"])
        self.limits = fit.Limits(**request["limits"])
        self.taken = set(map(names.folded, request["taken"]))
        self.operators: dict[str, Operator] = {}  # by their folded names
        self.files: dict[str, str] = {}  # the first that has each operator, likewise
        self.cases: list[tuple[Operator, Params, Json]] = []
        self.listed: set[str] = set()  # the keys of the setups; one file can import another's
        self.tags: set[str] = set()
        self.globals: dict[str, None] = {}
        for file in request["files"]:
            try:
                (self._add_module if file["is_module"] else self._add_tests)(file["path"])
            except BadCaseError:
                raise
            except (Exception, SystemExit) as error:
                raise BadCaseError(f"{file['path']}: {user_files.explain(error)}") from None
        if unknown := [name for name in self.assigned if name not in self.globals]:
            raise BadCaseError(f"--set: {overrides.unknown(unknown[0], self.globals)}")

    def _add_module(self, path: str) -> None:
        file = Path(path).resolve()
        prefix = "module" if names.folded(names.word(file.stem)) in self.taken else file.parent.name
        choices = [names.word(file.stem), names.word(f"{prefix}_{file.stem}")]
        name = names.unused(choices, self.taken | self.operators.keys())
        dtypes = [each for each in self.request["dtypes"] if each in DTYPES]
        operator = ModuleOperator(name, path, self.assigned, dtypes, self.limits)
        self.operators[names.folded(name)], self.files[names.folded(name)] = operator, path
        self.globals.update(dict.fromkeys(operator.usual))
        for params in [{"dtype": each} for each in dtypes] if self.request["dtypes"] else [{}]:
            try:
                self.cases.append((operator, operator.canonical(params), {"file": path}))
            except ValueError as error:
                raise BadCaseError(f"--set: {error}") from None

    def _test_operator(self, family: str, backward: bool, path: str) -> TestOperator:
        """`pt_` comes before a name that opmark or a module file has already."""
        name = family + "_backward" * backward
        key = names.folded(name)
        operator = self.operators.get(key, TestOperator(name, self.limits.memory))
        if {key, names.folded(family)} & self.taken or not isinstance(operator, TestOperator):
            return self._test_operator(f"pt_{family}", backward, path)
        self.operators[key] = operator
        self.files.setdefault(key, path)
        return operator

    def _is_tagged(self, setup: op_bench.Setup) -> bool:
        """Naming a test takes a call of its `init`, so those that --tag rules out are left out. The
        first test of each tag stays, for the command to suggest if a tag is misspelt."""
        wanted, tags = self.request["tags"], set(map(names.folded, setup.tags))
        is_new = not tags <= self.tags
        self.tags |= tags
        return is_new or not wanted or not tags.isdisjoint(map(names.folded, wanted))

    def _add_tests(self, path: str) -> None:
        setups = op_bench.setups_in(str(Path(path).resolve()))
        for key, setup in setups.items():
            if key not in self.listed and setup.suits_run and self._is_tagged(setup):
                self.listed.add(key)
                self._add_setup(path, key, setup)

    def _add_setup(self, path: str, key: str, setup: op_bench.Setup) -> None:
        outline, backward = setup.outline(), setup.registration.backward
        family = str(outline.module_name())
        operator = self._test_operator(names.word(family), backward, path)
        inputs = outline._auto_set_calls if backward else 0
        config = {name: op_bench.text_of(value) for name, value in setup.config.items()}
        arguments = distinct(tensors_in({"inputs": getattr(outline, "inputs", None)}))
        source = {
            "file": str(Path(path).resolve()),
            "key": key,
            "seed": self.request["seed"],
            "elements": sum(each.numel() for each in arguments.values()),
        }
        for chosen in range(inputs + 1):
            label = str(chosen or "all") if inputs else None
            params = operator.add(setup.config, label, {**source, "input": chosen})
            name = outline.test_name(**config, **({"bwd": label} if label else {}))
            entry = {"name": name, "tags": setup.tags, "family": family, "backward": backward}
            self.cases.append((operator, params, {"file": path, **entry}))

    def encoded(self) -> Json:
        return {
            "operators": [
                {"file": self.files[key], "declaration": declaration_of(operator).encoded()}
                for key, operator in self.operators.items()
            ],
            "cases": [
                {"id": names.case_id(operator.name, operator.params, params), **entry}
                for operator, params, entry in self.cases
            ],
        }


class BenchmarkFiles(Library):
    def __init__(self) -> None:
        super().__init__([])

    def declare(self, definition: Any) -> Json:
        torch.set_num_threads(definition["threads"])
        warnings.simplefilter("ignore")
        try:
            listing = _Listing(definition)
        except BadCaseError as error:
            return {"refused": str(error)}
        self.operators = {operator.name: operator for operator in listing.operators.values()}
        return listing.encoded()

    def named(self, name: str, definition: Any = None) -> Operator:
        if not self.operators:  # the process has started again, after a crash
            self.declare(definition)
        return self.operators[name]
