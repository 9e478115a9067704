"""A user's operator file. docs/guide/plugins.md describes what it may define."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import itertools
from types import ModuleType
from typing import Any

import numpy as np

from .. import user_files
from ..buffers import numpy_dtype
from ..protocol import WireTensor
from ..verdict import floats
from ..verdict.floats import Array
from . import tensor_params, tensors
from .definition import VARIANT_KINDS, Comparison, Description, Operator, Params
from .file_params import checked_name, declare
from .tensors import Arguments
from .touched import note_touched


def _variant_kinds(setting: Any) -> tuple[str, ...]:
    if isinstance(setting, bool):
        return VARIANT_KINDS if setting else ()
    if not isinstance(setting, (list, tuple)) or any(k not in VARIANT_KINDS for k in setting):
        raise ValueError(
            f"VARIANTS is {setting!r}, but must be False or a list of: {', '.join(VARIANT_KINDS)}"
        )
    return tuple(setting)


def _updated_names(setting: Any) -> list[str]:
    if not isinstance(setting, (list, tuple)):
        raise ValueError(f"UPDATES is {setting!r}, but must be a list of the names of inputs")
    return [checked_name(each, "an entry of UPDATES") for each in setting]


def _case_ids(name: str, cases: Any) -> list[str]:
    if isinstance(cases, str) or not cases:
        raise ValueError("CASES must be a list of strings such as 'shape=128x1000/axis=0'")
    return [f"{name}/{case.removeprefix(name + '/')}" for case in cases]


def _named(made: dict[Any, Any], function: str) -> Arguments:
    return {checked_name(name, f"a key that {function} returns"): v for name, v in made.items()}


def _as_tuple(made: Any) -> tuple[Any, ...]:
    """Outside a dict, a list of NumPy's scalars is one array, as in [row.sum() for row in x]."""

    def entry(value: Any) -> Any:
        is_numbers = isinstance(value, list) and value and all(map(np.isscalar, value))
        return np.asarray(value) if is_numbers else value

    return tuple(map(entry, made if isinstance(made, tuple) else (made,)))


def _shapes(specs: list[WireTensor]) -> str:
    return ", ".join(f"{spec.name} {None if spec.absent else tuple(spec.shape)}" for spec in specs)[
        :300
    ]


class OperatorFile(Operator):
    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.params = [declare(*item) for item in getattr(module, "PARAMETERS", {}).items()]
        has_tensors = any(param.kind in ("tensor", "tensors") for param in self.params)
        for name in ("PARAMETERS", "CASES", "inputs", "reference"):
            if not hasattr(module, name) and not (name == "inputs" and has_tensors):
                raise ValueError(f"an operator file must define {name}; a plug-in goes after -b")
        self.name = checked_name(user_files.operator_name(module), "OPERATOR, or the file's name,")
        self.cases = _case_ids(self.name, module.CASES)
        self.implementations = [
            checked_name(each, "an implementation's name")
            for each in user_files.implementations(module)
        ]
        self.updates = _updated_names(getattr(module, "UPDATES", ()))
        self.tolerance = float(module.TOLERANCE) if hasattr(module, "TOLERANCE") else None
        self.variant_kinds = _variant_kinds(getattr(module, "VARIANTS", True))
        self.has_check = hasattr(module, "check")

    def _has(self, function: str) -> bool:
        return callable(getattr(self.module, function, None))

    def _call(self, name: str, params: Params, *arguments: object) -> Any:
        function = getattr(self.module, name)
        return function(*arguments, **user_files.named_by(function, params))

    def _in_order(self, arguments: Arguments) -> Arguments:
        return {
            param.name: arguments[param.name] for param in self.params if param.name in arguments
        }

    def _inputs(
        self, params: Params, rng: np.random.Generator
    ) -> tuple[list[WireTensor], list[Array]]:
        made = self._in_order(tensor_params.draw(params, rng))
        if self._has("inputs"):
            made = self._call("inputs", {**params, **made}, rng)
        if isinstance(made, dict):
            return self._flat_inputs(_named(made, "inputs"), keep_strides=True)
        names = [
            name
            for name, each in inspect.signature(self.module.reference).parameters.items()
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        ]
        more = (f"input{k}" for k in itertools.count(len(names)))
        named = dict(zip(itertools.chain(names, more), _as_tuple(made)))
        return self._flat_inputs(named, keep_strides=False)

    def _flat_inputs(
        self, inputs: Arguments, *, keep_strides: bool
    ) -> tuple[list[WireTensor], list[Array]]:
        if unknown := [name for name in self.updates if name not in inputs]:
            raise ValueError(f"UPDATES has '{unknown[0]}', but the inputs are: {', '.join(inputs)}")
        specs, arrays = tensors.flatten(inputs, keep_strides=keep_strides, updated=self.updates)
        return specs, arrays if keep_strides else [np.asarray(x, order="C") for x in arrays]

    def _results(self, function: str, params: Params, inputs: Arguments) -> Arguments:
        """Calls `reference` or `outputs`. Returns the updated inputs, then the outputs."""
        updated = {name: value for name, value in inputs.items() if name in self.updates}
        made = self._call(function, params, *inputs.values())
        if isinstance(made, dict):
            made = _named(made, function)
            if clash := [name for name in made if name in inputs and name not in updated]:
                raise ValueError(f"{function} returns the input '{clash[0]}', which UPDATES lacks")
            return {**updated, **made}
        own = [id(value) for value in updated.values() if value is not None]
        outputs = [
            each for each in (() if made is None else _as_tuple(made)) if id(each) not in own
        ]
        names = (name for k in itertools.count() if (name := f"out{k or ''}") not in inputs)
        return {**updated, **dict(zip(names, outputs))}

    def _run_reference(
        self, params: Params, case: Description, inputs: list[Array]
    ) -> tuple[list[WireTensor], list[Array]]:
        # An update through reshape(-1) would be lost on an array in any other order.
        inputs = [
            np.array(x, order="C", subok=True) if spec.updated else x
            for spec, x in zip(tensors.present(case.inputs), inputs)
        ]
        results = self._results("reference", params, tensors.unflatten(case.inputs, inputs))
        names = dict.fromkeys(spec.name for spec in case.results)
        if names.keys() == results.keys():  # `outputs` may have them in another order
            results = {name: results[name] for name in names}
        found, arrays = tensors.flatten(results)
        return found, [np.asarray(array, order="C") for array in arrays]

    def _require_an_update(
        self, case: Description, inputs: list[Array], results: list[Array]
    ) -> None:
        """A reference that computes the new values but stores none would make a kernel that does
        nothing right. Outputs of other shapes show an operator whose update is optional."""
        initial = [x for spec, x in zip(tensors.present(case.inputs), inputs) if spec.updated]
        shapes = [x.shape for x in initial]
        unchanged = all(np.array_equal(floats.widened(x), y) for x, y in zip(initial, results))
        if (
            unchanged
            and any(x.size for x in initial)
            and [y.shape for y in results[len(initial) :]] in ([], shapes)
        ):
            raise ValueError(
                f"reference changed nothing in {', '.join(self.updates)}; it must write in place, "
                "as in `x[...] = value`, or return the new values in a dict, by name"
            )

    def _outputs_by_reference(self, params: Params, case: Description, inputs: list[Array]) -> None:
        """Float outputs have the precision of the case's dtype, or else of a float input."""
        results, expected = self._run_reference(params, case, [*map(floats.widened, inputs)])
        dtypes = [np.dtype(params.get("dtype", bool)), *(x.dtype for x in inputs), np.dtype(float)]
        real = floats.real_dtype(next(filter(floats.is_float, dtypes)))
        for spec, array in zip(tensors.present(results), expected):
            spec.dtype = floats.like(array.dtype, real).name
        case.outputs = [spec for spec in results if spec.name not in self.updates]
        self._require_an_update(case, inputs, expected)
        if not self._has("bytes_moved"):
            note_touched(case, lambda x: self.reference(params, case, x), inputs, expected)

    def describe(self, params: Params) -> Description:
        if "bfloat16" in params.values() and numpy_dtype("bfloat16") == np.uint16:
            raise ValueError("bfloat16 needs `pip install ml_dtypes`")
        if self._has("outputs") and not self._has("inputs"):
            blank = self._in_order(tensor_params.placeholders(params))
            specs, inputs = self._flat_inputs(blank, keep_strides=True)
        else:
            specs, inputs = self._inputs(params, np.random.default_rng(0))
        case, arguments = Description(specs, []), tensors.unflatten(specs, inputs)
        if self._has("outputs"):
            results, _ = tensors.flatten(
                self._results("outputs", params, arguments), keep_strides=True
            )
            case.outputs = [spec for spec in results if spec.name not in self.updates]
        else:
            self._outputs_by_reference(params, case, inputs)
        if not case.results:
            raise ValueError(
                "reference returned no output; if it updates inputs in place, list them in UPDATES"
            )

        def figure(function: str) -> float | None:
            if not self._has(function):
                return None
            value = self._call(function, params, *arguments.values())
            with contextlib.suppress(TypeError, ValueError):
                if 0 <= float(value) < float("inf"):
                    return float(value)
            raise ValueError(f"{function} returned {value!r}, but must return a count")

        flops_dtype = getattr(self.module, "FLOPS_DTYPE", None)
        given = tensor_params.given_in(params)
        return dataclasses.replace(
            case,
            bytes=figure("bytes_moved"),
            flops=figure("flops"),
            flops_dtype=None if flops_dtype is None else str(flops_dtype),
            bounded={name for name, value in given.items() if tensor_params.is_bounded(value)},
        )

    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        specs, arrays = self._inputs(params, rng)
        if specs != [dataclasses.replace(spec, touched=0) for spec in case.inputs]:
            raise ValueError(
                "inputs must give the same shapes, dtypes and strides whatever it draws"
            )
        return arrays

    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        found, arrays = self._run_reference(params, case, inputs)
        if [(s.absent, s.shape) for s in found] != [(s.absent, s.shape) for s in case.results]:
            raise ValueError(
                "reference must give the same shapes whatever the inputs' values, and those that "
                f"`outputs` gives; it gave {_shapes(found)}, not {_shapes(case.results)}"
            )
        return arrays

    def used_by_reference(self, params: Params) -> Params:
        return user_files.named_by(self.module.reference, params)

    def check(self, params: Params, case: Description, found: Comparison) -> str | None:
        results = tensors.unflatten(case.results, found.results)
        expected = tuple(tensors.unflatten(case.results, found.expected).values())
        owners = [list(results).index(spec.name) for spec in tensors.present(case.results)]

        def matches(number: int) -> bool:
            wanted = range(len(results))[number]
            return all(found.matches(k) for k, owner in enumerate(owners) if owner == wanted)

        arguments = [*tensors.unflatten(case.inputs, found.inputs).values(), *results.values()]
        try:
            answer = self._call(
                "check", {"expected": expected, "matches": matches, **params}, *arguments
            )
        except AssertionError as error:
            answer = str(error).strip() or False
        if isinstance(answer, str):
            return f"the file's check says: {answer}"
        return None if answer is None or np.all(answer) else "the file's check refuses it"


def load(path: str) -> OperatorFile:
    numpy_dtype("bfloat16")  # from here on NumPy knows that name, in the user's code too
    return OperatorFile(user_files.load(path))
