"""A user's operator file: what it declares, and calls of its functions."""

from __future__ import annotations

import re
from types import ModuleType
from typing import Any

import numpy as np

from . import floats, user_files, variants
from .floats import Array

_SCALARS = {bool: "bool", int: "int", float: "real"}


def _checked_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        raise ValueError(f"{what} is {name!r}, but must be letters, digits, '_' and '-'")
    return name


def _declare(name: str, value: Any) -> dict[str, Any]:
    """A value is the default and gives the kind; a type gives only the kind; a list, choices."""
    spec: dict[str, Any] = {"name": _checked_name(name, "a key of PARAMETERS")}
    if name == "out":
        raise ValueError("PARAMETERS cannot have 'out', which is opmark's own")
    if isinstance(value, list) and value:
        choices = [_checked_name(each, f"a choice for {name}") for each in value]
        kind = "dtype" if name.endswith("dtype") else "choice"
        return {**spec, "kind": kind, "choices": choices, "default": choices[0]}
    of = value if isinstance(value, type) else type(value)
    if of is tuple:
        entries = () if value is tuple else value
        kind = "reals" if any(isinstance(each, float) for each in entries) else "ints"
        spec["kind"] = "shape" if name.endswith("shape") else kind
    elif of in _SCALARS:
        spec["kind"] = _SCALARS[of]
    else:
        raise ValueError(
            f"PARAMETERS['{name}'] is {value!r}, but must be a bool, int, float or tuple, "
            "one of those types, or a list of names"
        )
    return spec if value is of else {**spec, "default": str(value)}


def _arrays(made: Any) -> list[Array]:
    return [np.asarray(each, order="C") for each in (made if isinstance(made, tuple) else (made,))]


def _variant_kinds(setting: Any) -> tuple[str, ...]:
    if isinstance(setting, bool):
        return variants.KINDS if setting else ()
    if not isinstance(setting, (list, tuple)) or any(k not in variants.KINDS for k in setting):
        raise ValueError(
            f"VARIANTS is {setting!r}, but must be False or a list of: {', '.join(variants.KINDS)}"
        )
    return tuple(setting)


class OperatorFile:
    def __init__(self, module: ModuleType) -> None:
        self.module = module
        for name in ("PARAMETERS", "CASES", "inputs", "reference"):
            if not hasattr(module, name):
                raise ValueError(f"an operator file must define {name}; a plug-in goes after -b")
        self.name = _checked_name(user_files.operator_name(module), "OPERATOR, or the file's name,")
        self.params = [_declare(*item) for item in module.PARAMETERS.items()]
        self.tolerance = float(module.TOLERANCE) if hasattr(module, "TOLERANCE") else None
        self.variant_kinds = _variant_kinds(getattr(module, "VARIANTS", True))
        self.has_check = hasattr(module, "check")

    def declaration(self) -> dict[str, object]:
        name, cases = self.name, self.module.CASES
        if isinstance(cases, str) or not cases:
            raise ValueError("CASES must be a list of strings such as 'shape=128x1000/axis=0'")
        return {
            "name": name,
            "params": self.params + variants.PARAMS,
            "cases": [f"{name}/{case.removeprefix(name + '/')}" for case in cases],
            "implementations": [
                _checked_name(each, "an implementation's name")
                for each in user_files.implementations(self.module)
            ],
        }

    def call(self, name: str, params: dict[str, Any], *arguments: object) -> Any:
        """None if the file lacks the function."""
        function = getattr(self.module, name, None)
        return function and function(*arguments, **user_files.named_by(function, params))

    def inputs(self, params: dict[str, Any], rng: np.random.Generator) -> list[Array]:
        return _arrays(self.call("inputs", params, rng))

    def reference(self, params: dict[str, Any], inputs: list[Array]) -> list[Array]:
        made = self.call("reference", params, *inputs)
        if made is None or (isinstance(made, tuple) and not made):
            raise ValueError("reference returned no output")
        return _arrays(made)

    def output_dtypes(
        self, params: dict[str, Any], inputs: list[Array], expected: list[Array]
    ) -> list[floats.DType]:
        """Float outputs have the precision of the case's dtype, or else of a float input."""
        dtypes = [np.dtype(params.get("dtype", bool)), *(x.dtype for x in inputs), np.dtype(float)]
        real = floats.real_dtype(next(filter(floats.is_float, dtypes)))
        return [floats.like(each.dtype, real) for each in expected]

    def real_parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        reals = {spec["name"] for spec in self.params if spec["kind"] in ("real", "reals")}
        taken = user_files.named_by(self.module.reference, params)
        return {name: value for name, value in taken.items() if name in reals}

    def other_parameters(self, params: dict[str, Any]) -> list[dict[str, Any]]:
        """A change of each parameter that the reference takes, dtypes and shapes aside."""
        taken = user_files.named_by(self.module.reference, params)
        return [
            {name: other}
            for spec in self.params
            if (name := spec["name"]) in taken and spec["kind"] not in ("dtype", "shape")
            if (other := variants.other_value(taken[name], spec.get("choices"))) != taken[name]
        ]
