"""One set of inputs of a case, on which any number of backends are judged."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ..buffers import numpy_dtype
from ..protocol import CheckReply
from ..verdict import floats, rule, update
from ..verdict.floats import Array, DType
from ..verdict.noise import Noise
from . import tensors, variants
from .definition import Comparison, Operator, Params


def _all_finite(outputs: list[Array], dtypes: list[DType]) -> bool:
    pairs = zip(outputs, dtypes)
    return all(np.isfinite(y.astype(dtype)).all() for y, dtype in pairs if floats.is_float(dtype))


class KnownCase:
    """A case's description, and what is learned about it only when it is needed."""

    def __init__(self, operator: Operator, params: Params) -> None:
        self.operator, self.params = operator, params
        self.description = operator.describe(params)

    @functools.cached_property
    def dtypes(self) -> list[DType]:
        """Of the results."""
        return [numpy_dtype(spec.dtype) for spec in tensors.present(self.description.results)]

    def sample_inputs(self) -> list[Array]:
        return self.operator.draw(self.params, self.description, np.random.default_rng(0))

    @functools.cached_property
    def is_finite(self) -> bool:
        """Whether the right results are, in their own dtypes."""
        inputs = [floats.widened(x) for x in self.sample_inputs()]
        expected = self.operator.reference(self.params, self.description, inputs)
        return _all_finite(expected, self.dtypes)


class Trial:
    """The command copies the inputs from `buffers`, and a backend's results into `outputs`."""

    def __init__(self, case: KnownCase, params: Params, seed: int) -> None:
        self.case, self.operator, self.params = case, case.operator, params
        rng, described = np.random.default_rng(seed), case.description
        specs = tensors.present(described.inputs)

        def dense(arrays: list[Array]) -> list[Array]:
            return [np.asarray(array, order="C") for array in arrays]

        drawn = dense(self.operator.draw(params, described, rng))
        changed = variants.changed(described, drawn, params, rng)
        self.buffers = list(map(tensors.laid_out, specs, changed))
        self.inputs = dense(self.buffers)  # elements that share memory now have one value
        self.unscaled = drawn if variants.SCALE in params else None
        self.outputs = list(map(tensors.zeros, tensors.present(described.results)))
        self.labels = tensors.labels(described.results)
        self.initial = [x for spec, x in zip(specs, self.inputs) if spec.updated]

    @functools.cached_property
    def noise(self) -> Noise:
        operator, params, described = self.operator, self.params, self.case.description

        def reference(inputs: list[Array], **constants: Any) -> list[Array]:
            return operator.reference({**params, **constants}, described, inputs)

        reals = {param.name for param in operator.params if param.kind in ("real", "reals")}
        constants = {k: v for k, v in operator.used_by_reference(params).items() if k in reals}
        return Noise(reference, self.inputs, self.case.dtypes, constants, self.unscaled)

    def _by_rule(self, outputs: list[Array], number: int) -> str | None:
        label, tolerance = self.labels[number], self.operator.tolerance
        fault = rule.mismatch(self.noise, number, label, outputs[number], tolerance)
        if number >= len(self.initial):
            return fault
        initial, expected = self.initial[number], self.noise.outputs[number].expected
        if fault and np.array_equal(floats.widened(initial), expected):
            return f"{fault}; the reference leaves {label} unchanged"
        if fault or tolerance is not None:
            return fault
        return update.mismatch(label, initial, outputs[number], expected)

    def _by_check(self, outputs: list[Array]) -> str | None:
        found = Comparison(
            [floats.widened(array) for array in self.inputs],
            [floats.widened(array) for array in outputs],
            [output.expected.copy() for output in self.noise.outputs],
            lambda number: not self._by_rule(outputs, number),
        )
        return self.operator.check(self.params, self.case.description, found)

    def _mismatch(self) -> str | None:
        if not self.operator.has_check:
            faults = (self._by_rule(self.outputs, k) for k in range(len(self.outputs)))
            return next(filter(None, faults), None)
        own = [output.expected.astype(output.dtype) for output in self.noise.outputs]
        try:
            fault = self._by_check(self.outputs)
        except Exception as error:  # on an index that is out of range, for instance
            fault = f"the file's check raised {type(error).__name__}: {error}"
        if fault and (refusal := self._by_check(own)):
            raise ValueError(f"the reference's own outputs are refused: {refusal}")
        return fault

    def judge(self) -> CheckReply:
        fault, known = self._mismatch(), self.noise.outputs
        if fault and (variants.SCALE in self.params or variants.SIGNED in self.params):
            finite = _all_finite([y.expected for y in known], self.case.dtypes)
            if self.noise.overflows or (not finite and self.case.is_finite):
                raise ValueError("the reference does not stay finite on these inputs")
        return CheckReply(max(map(rule.error_of, self.outputs, known), default=0), fault)
