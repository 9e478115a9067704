"""Makes the inputs of a user's operator and judges its outputs, apart from any implementation."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from . import user_files
from .buffers import address
from .session import frozen

Array = np.ndarray[Any, Any]

DEFAULT_TOLERANCE = 64  # roundings
_NUDGES = 6
_SCALARS = {bool: "bool", int: "int", float: "real"}


def _checked_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        raise ValueError(f"{what} is {name!r}, but must be letters, digits, '_' and '-'")
    return name


def _declare(name: str, value: Any) -> dict[str, object]:
    """A value is the default and gives the kind; a type gives only the kind; a list, choices."""
    spec: dict[str, object] = {"name": _checked_name(name, "a key of PARAMETERS")}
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


def _widened(array: Array) -> Array:
    return array.astype({"f": np.float64, "c": np.complex128}.get(array.dtype.kind, array.dtype))


def _forms(arrays: list[Array]) -> list[dict[str, object]]:
    return [{"dtype": array.dtype.name, "shape": array.shape} for array in arrays]


class Referee:
    def __init__(self, path: str) -> None:
        self.module = user_files.load(path)
        for name in ("PARAMETERS", "CASES", "inputs", "reference"):
            if not hasattr(self.module, name):
                raise ValueError(f"an operator file must define {name}; a plug-in goes after -b")
        self.tolerance = float(getattr(self.module, "TOLERANCE", DEFAULT_TOLERANCE))
        self.described: dict[str, dict[str, object]] = {}
        self.inputs: list[Array] = []
        self.outputs: list[Array] = []  # where the command puts a backend's
        self.expected: list[Array] | None = None

    def greeting(self) -> dict[str, object]:
        name = _checked_name(user_files.operator_name(self.module), "OPERATOR, or the file's name,")
        if isinstance(self.module.CASES, str) or not self.module.CASES:
            raise ValueError("CASES must be a list of strings such as 'shape=128x1000/axis=0'")
        return {
            "operators": [],
            "name": name,
            "params": [_declare(*item) for item in self.module.PARAMETERS.items()],
            "cases": [f"{name}/{case.removeprefix(name + '/')}" for case in self.module.CASES],
            "implementations": [
                _checked_name(each, "an implementation's name")
                for each in user_files.implementations(self.module)
            ],
        }

    def _call(self, name: str, params: dict[str, Any], *arguments: object) -> Any:
        function = getattr(self.module, name, None)
        return function and function(*arguments, **user_files.named_by(function, params))

    def _make_inputs(self, params: dict[str, Any], seed: int) -> list[Array]:
        return _arrays(self._call("inputs", params, np.random.default_rng(seed)))

    def _reference(self, params: dict[str, Any], inputs: list[Array]) -> list[Array]:
        return _arrays(self._call("reference", params, *(_widened(np.asarray(x)) for x in inputs)))

    def _describe(self, params: dict[str, Any]) -> dict[str, object]:
        """Float outputs have the precision of the case's dtype, or else of a float input."""
        inputs = self._make_inputs(params, 0)
        dtypes = [np.dtype(params.get("dtype", bool))] + [array.dtype for array in inputs]
        real = next((np.finfo(each).dtype for each in dtypes if each.kind in "fc"), np.dtype(float))
        narrow = {"f": real, "c": np.result_type(real, np.complex64)}
        outputs = [
            np.broadcast_to(np.zeros((), narrow.get(each.dtype.kind, each.dtype)), each.shape)
            for each in self._reference(params, inputs)
        ]
        if not outputs:
            raise ValueError("reference returned no output")
        figures = {
            key: self._call(name, params, *inputs)
            for key, name in (("bytes", "bytes_moved"), ("flops", "flops"))
        }
        return {
            "inputs": _forms(inputs),
            "outputs": _forms(outputs),
            **{key: float(value) for key, value in figures.items() if value is not None},
        }

    def _fill(self, params: dict[str, Any], seed: int, described: Any) -> dict[str, object]:
        self.inputs, self.expected = self._make_inputs(params, seed), None
        if _forms(self.inputs) != described["inputs"]:
            raise ValueError("inputs must give the same shapes and dtypes whatever it draws")
        self.outputs = [np.empty(form["shape"], form["dtype"]) for form in described["outputs"]]
        return {
            "inputs": [address(array) for array in self.inputs],
            "outputs": [address(array) for array in self.outputs],
        }

    def _compare(self, got: Array, expected: Array, drift: Any = 0) -> tuple[Array, float]:
        """Which elements are wrong, and the largest error relative to the largest value."""
        if got.dtype.kind not in "fc":
            wrong = (got.view(np.uint8) if got.dtype == bool else got) != expected
            return wrong, float(np.mean(wrong)) if got.size else 0
        finite = np.isfinite(expected.astype(got.dtype))
        size = np.abs(expected, where=finite, out=np.zeros(got.shape))
        error = np.where(finite, np.abs(got - expected), 0)
        limits = np.finfo(got.dtype)
        scale = size + (size.mean() if got.size else 0) + float(limits.smallest_normal)
        same = (got == expected.astype(got.dtype)) | (np.isnan(got) & np.isnan(expected))
        wrong = ~np.where(
            finite, error <= self.tolerance * (float(limits.eps) / 2 * scale + drift), same
        )
        return wrong, float(np.nan_to_num(error.max(initial=0) / (size.max(initial=0) or 1)))

    def _drift(self, params: dict[str, Any], number: int, expected: Array) -> Any:
        """How far one rounding of each input moves an output, which matters where sums cancel."""
        rng, squares = np.random.default_rng(0), np.zeros(expected.shape)
        for _ in range(_NUDGES):
            nudged = [
                _widened(x) * (1 + rng.choice([-1, 1], x.shape) * float(np.finfo(x.dtype).eps))
                if x.dtype.kind in "fc"
                else x
                for x in self.inputs
            ]
            squares += np.abs(self._reference(params, nudged)[number] - expected) ** 2
        return np.nan_to_num(np.sqrt(squares / _NUDGES) / 2, posinf=0)

    def _check(self, params: dict[str, Any]) -> dict[str, object]:
        if self.expected is None:
            self.expected = self._reference(params, self.inputs)
        if [each.shape for each in self.expected] != [each.shape for each in self.outputs]:
            raise ValueError("reference must give the same shapes whatever the inputs' values")
        largest = 0.0
        for number, (got, expected) in enumerate(zip(self.outputs, self.expected)):
            with np.errstate(all="ignore"):
                wrong, error = self._compare(got, expected)
                if wrong.any() and got.dtype.kind in "fc":
                    wrong, _ = self._compare(got, expected, self._drift(params, number, expected))
            largest = max(largest, error)
            if wrong.any():
                at = tuple(int(index) for index in np.unravel_index(wrong.argmax(), got.shape))
                name = f"output {number}" if number else "out"
                mismatch = f"{name}{list(at)} is {got[at]}, but should be {expected[at]}"
                return {"error": largest, "mismatch": mismatch}
        return {"error": largest}

    def answer(self, request: dict[str, Any]) -> dict[str, object]:
        params = {name: frozen(value) for name, value in request["params"].items()}
        key = repr(sorted(params.items()))
        if key not in self.described:
            self.described[key] = self._describe(params)
        if request["do"] == "fill":
            return self._fill(params, request["seed"], self.described[key])
        return self._check(params) if request["do"] == "check" else self.described[key]
