"""Makes the inputs of a user's operator and judges its outputs, apart from any implementation."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from . import floats, user_files, variants, verdict
from .buffers import address, numpy_dtype
from .floats import Array, DType
from .noise import Noise
from .operator_file import OperatorFile
from .session import frozen

Params = dict[str, Any]
Form = tuple[DType, tuple[int, ...]]


@dataclass
class Description:
    """What one run of a case's reference shows."""

    inputs: list[Form]
    outputs: list[Form]
    figures: dict[str, float]
    finite: bool
    other_inputs: list[Params]


def _forms(arrays: list[Array]) -> list[Form]:
    return [(array.dtype, array.shape) for array in arrays]


def _all_finite(outputs: list[Array], dtypes: list[DType]) -> bool:
    pairs = zip(outputs, dtypes)
    return all(np.isfinite(y.astype(dtype)).all() for y, dtype in pairs if floats.is_float(dtype))


class Trial:
    """One set of inputs of a case, on which any number of backends are judged."""

    def __init__(self, file: OperatorFile, params: Params, known: Description, seed: int) -> None:
        self.file, self.params, self.known = file, params, known
        rng = np.random.default_rng(seed)
        drawn = file.inputs(params, rng)
        if _forms(drawn) != known.inputs:
            raise ValueError("inputs must give the same shapes and dtypes whatever it draws")
        self.inputs = variants.changed(drawn, params, rng)
        self.unscaled = drawn if variants.SCALE in params else None
        self.outputs = [np.empty(shape, dtype) for dtype, shape in known.outputs]

    @functools.cached_property
    def noise(self) -> Noise:
        file, params = self.file, self.params

        def reference(inputs: list[Array], **constants: Any) -> list[Array]:
            return file.reference({**params, **constants}, inputs)

        dtypes = [y.dtype for y in self.outputs]
        return Noise(reference, self.inputs, dtypes, file.real_parameters(params), self.unscaled)

    def _by_rule(self, outputs: list[Array], number: int) -> str | None:
        return verdict.mismatch(self.noise, number, outputs[number], self.file.tolerance)

    def _by_check(self, outputs: list[Array]) -> str | None:
        expected = tuple(output.expected.copy() for output in self.noise.outputs)
        helps = {"expected": expected, "matches": lambda k: not self._by_rule(outputs, k)}
        arrays = [floats.widened(array) for array in self.inputs + outputs]
        try:
            answer = self.file.call("check", {**helps, **self.params}, *arrays)
        except AssertionError as error:
            answer = str(error).strip() or False
        if isinstance(answer, str):
            return f"the file's check says: {answer}"
        return None if answer is None or np.all(answer) else "the file's check refuses it"

    def _mismatch(self) -> str | None:
        if not self.file.has_check:
            faults = (self._by_rule(self.outputs, k) for k in range(len(self.outputs)))
            return next(filter(None, faults), None)
        try:
            fault = self._by_check(self.outputs)
        except Exception as error:  # on an index that is out of range, for instance
            fault = f"the file's check raised {type(error).__name__}: {error}"
        own = [output.expected.astype(output.dtype) for output in self.noise.outputs]
        if fault and (refusal := self._by_check(own)):
            raise ValueError(f"the reference's own outputs are refused: {refusal}")
        return fault

    def judge(self) -> dict[str, object]:
        """The `error` of `outputs` and, if they are wrong, the `mismatch`."""
        fault, known = self._mismatch(), self.noise.outputs
        if fault and (variants.SCALE in self.params or variants.SIGNED in self.params):
            finite = _all_finite([y.expected for y in known], [y.dtype for y in known])
            if self.noise.overflows or (self.known.finite and not finite):
                raise ValueError("the reference does not stay finite on these inputs")
        error = max(map(verdict.error_of, self.outputs, known))
        return {"error": error, **({"mismatch": fault} if fault else {})}


class Referee:
    def __init__(self, source: str | ModuleType) -> None:
        numpy_dtype("bfloat16")  # from here on NumPy knows that name, in the user's code too
        self.file = OperatorFile(user_files.load(source) if isinstance(source, str) else source)
        self.described: dict[str, Description] = {}
        self.trial: Trial | None = None

    def greeting(self) -> dict[str, object]:
        return {"operators": [], **self.file.declaration()}

    def _describe(self, params: Params) -> Description:
        file = self.file
        if "bfloat16" in params.values() and numpy_dtype("bfloat16") == np.uint16:
            raise ValueError("bfloat16 needs `pip install ml_dtypes`")
        inputs = file.inputs(params, np.random.default_rng(0))
        expected = file.reference(params, [floats.widened(x) for x in inputs])
        dtypes = file.output_dtypes(params, inputs, expected)
        figures = {"bytes": "bytes_moved", "flops": "flops"}
        values = {key: file.call(name, params, *inputs) for key, name in figures.items()}
        return Description(
            _forms(inputs),
            [(dtype, y.shape) for dtype, y in zip(dtypes, expected)],
            {key: float(value) for key, value in values.items() if value is not None},
            _all_finite(expected, dtypes),
            [
                *(variants.scales(inputs) if "scale" in file.variant_kinds else ()),
                *(variants.signs(inputs) if "sign" in file.variant_kinds else ()),
            ],
        )

    def describe(self, params: Params) -> Description:
        own = {k: v for k, v in params.items() if k not in (variants.SCALE, variants.SIGNED, "out")}
        key = repr(sorted(own.items()))
        if key not in self.described:
            self.described[key] = self._describe(own)
        return self.described[key]

    def variants(self, params: Params) -> list[Params]:
        """A parameter's change counts if the reference takes it and the tensors keep their form."""
        known = self.describe(params)
        found = list(known.other_inputs)
        wanted = "parameters" in self.file.variant_kinds
        for changes in self.file.other_parameters(params) if wanted else ():
            with contextlib.suppress(Exception):
                other = self.describe({**params, **changes})
                same_forms = (other.inputs, other.outputs) == (known.inputs, known.outputs)
                if same_forms and other.finite >= known.finite:
                    found.append(changes)
        return found

    def answer(self, request: dict[str, Any]) -> dict[str, object]:
        params = {name: frozen(value) for name, value in request["params"].items()}
        with np.errstate(all="ignore"):
            if request["do"] == "check" and self.trial:
                return self.trial.judge()
            if request["do"] == "variants":
                return {"variants": [variants.as_text(each) for each in self.variants(params)]}
            self.trial, known = None, self.describe(params)
            if request["do"] == "fill":
                self.trial = Trial(self.file, params, known, request["seed"])
                return {
                    "inputs": [address(array) for array in self.trial.inputs],
                    "outputs": [address(array) for array in self.trial.outputs],
                }
        return {
            "inputs": [{"dtype": dtype.name, "shape": shape} for dtype, shape in known.inputs],
            "outputs": [{"dtype": dtype.name, "shape": shape} for dtype, shape in known.outputs],
            **known.figures,
        }
