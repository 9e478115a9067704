"""A user's file of plain functions, or one implementation in an operator file, as a backend."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from typing import Any, Callable

import numpy as np

from . import aten_plugin, user_files
from .aten_call import AtenCall
from .buffers import numpy_dtype
from .gpu import wanted_index
from .hosted import Case, Kernel, WrongResultError, grouped
from .plugin_tensors import KINDS, NumPyTensors, TorchTensors, deliver, finished
from .protocol import POISON_NAN, POISON_NUMBER

Array = np.ndarray[Any, Any]


def _prepare(
    kind: NumPyTensors,
    function: Callable[..., object],
    by_name: bool,
    case: Case,
) -> Kernel:
    tensors, count = kind.tensors(case), len(case.inputs)
    keywords = user_files.named_by(function, case.params) if by_name else case.keywords
    inputs = grouped(case.specs[:count], tensors)
    given = grouped(case.specs[count:], tensors[count:])
    updated = {spec.name: inputs[spec.name] for spec in case.specs if spec.updated}
    updated_ids = {id(each) for each in updated.values() if each is not None}

    def hand_over(result: Any, outputs: dict[str, Any]) -> None:
        """Copies what a function returned, a view included, to where it should have written it."""
        result = finished(result)
        if not isinstance(result, dict):
            results = result if isinstance(result, tuple) else (result,)
            others = [each for each in results if id(each) not in updated_ids]
            result = dict(zip([*outputs, *updated], others))
        for name, returned in result.items():
            if name not in outputs and name not in updated:
                raise WrongResultError(f"it returned '{name}', which is no output")
            deliver(kind, returned, outputs[name] if name in outputs else updated[name])

    poisons = itertools.cycle((POISON_NUMBER, POISON_NAN))  # either can be a right answer
    arguments, output_specs, mapped = [*inputs.values()], case.specs[count:], tensors[count:]
    is_plain = not any(spec.in_list or spec.absent for spec in output_specs)

    def call_fresh() -> object:
        poison = next(poisons) if case.poisons else None
        flat = mapped if case.uses_given else [kind.new_like(out, poison) for out in mapped]
        outputs = flat if is_plain else grouped(output_specs, flat).values()
        result = function(*arguments, *outputs, **keywords)
        if result is not None:
            hand_over(result, grouped(output_specs, flat))
        return tuple(flat)

    bound = functools.partial(function, *arguments, *given.values(), **keywords)
    first = next(iter({**given, **updated}.values()))

    def call() -> None:
        result = bound()
        if result is not None and result is not first:
            hand_over(result, given)

    return Kernel(call_fresh if case.fresh else call, own_layout=True)


class Plugin:
    def __init__(self, name: str) -> None:
        path, _, chosen = (name, "", "") if name.lower().endswith(".py") else name.rpartition(":")
        numpy_dtype("bfloat16")  # from here on NumPy knows that name, in the user's code too
        self.module = module = user_files.load(path)
        self.VERSION = str(getattr(module, "__version__", ""))
        functions = {k: v for k, v in vars(module).items() if callable(v) and not k.startswith("_")}
        tensors = getattr(module, "TENSORS", "numpy")
        if chosen:
            listed = user_files.implementations(module)
            if chosen not in listed:
                raise ValueError(f"IMPLEMENTATIONS has no '{chosen}', only: {', '.join(listed)}")
            functions = {user_files.operator_name(module): listed[chosen]}
            tensors = getattr(listed[chosen], "tensors", tensors)
        tensors = str(tensors).lower()
        if tensors not in KINDS:
            raise ValueError(f"TENSORS is '{tensors}', but must be one of: {', '.join(KINDS)}")
        if tensors == ("cuda" if wanted_index() is None else "numpy"):
            raise ValueError(f"TENSORS is '{tensors}', which does not suit this --device")
        self.kind = KINDS[tensors]()
        self.ON_GPU = (
            self.kind.adapter.ON_GPU if isinstance(self.kind, TorchTensors) else tensors == "cuda"
        )
        self.is_implementation = bool(chosen)
        self.OPERATORS = {name: functools.partial(self._kernel, f) for name, f in functions.items()}

    def _kernel(self, function: Callable[..., object], case: Case) -> Kernel:
        if not AtenCall.is_in(case):
            kernel = _prepare(self.kind, function, self.is_implementation, case)
        elif function is getattr(self.module, "aten", None):
            kernel = aten_plugin.prepare(self.kind, functools.partial(function, case.op), case)
        else:
            kernel = aten_plugin.prepare(self.kind, function, case)
        return dataclasses.replace(kernel, method=self._last_method)

    def _last_method(self) -> str | None:
        name = self.module.last_method() if hasattr(self.module, "last_method") else None
        return None if name is None else str(name)

    def set_threads(self, count: int) -> int | None:
        in_force = self.kind.set_threads(count)
        if hasattr(self.module, "set_threads"):
            in_force = self.module.set_threads(count)
        return None if in_force is None else int(in_force)

    def as_numpy(self, result: Any) -> Array:
        return self.kind.as_numpy(result)
