"""The base of the operators whose reference is a program."""

from __future__ import annotations

import contextlib
import functools
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch

from ..operators.aten.arrays import to_torch
from ..operators.definition import Description, Operator, Params
from ..protocol import Json
from ..verdict import chance, floats
from ..verdict.floats import Array
from ..verdict.plan import Plan
from .plain import point_at
from .program import Program, seed, tensors_in
from .survey import Survey, array_of
from .widening import widened_to

_CHANGED_ELEMENTS, _TRIES = 2, 8  # of the search for inputs that keep the results' shapes
_DISTINCT = 64  # values in a random result, which then never repeats by chance
_NOISE_SHARE = 1e-3  # of the results' size, that is left of it in float64


class Reference:
    """A program that runs on the arrays of a case."""

    def __init__(self, program: Program) -> None:
        self.survey = Survey(program)
        self.is_random = bool(self.survey.results) and self.survey.random >= set(
            self.survey.results
        )
        self.widens = not self.is_random  # what random_() draws depends on the dtype

    def _bind(self, arrays: list[Array]) -> None:
        """In the program's own layouts, on which as_strided and view depend."""
        self.survey.state.restore()
        for (name, tensor), spec, x in zip(self.survey.inputs.items(), self.survey.specs, arrays):
            values = to_torch(np.array(x, order="C"))
            if list(values.stride()) != spec.strides or name in self.survey.state.resized:
                values = _laid_out(values, spec.strides, tensor.device)
            point_at(tensor, values.to(tensor.device))

    def _run(self, arrays: list[Array], context: Any) -> list[Array]:
        self._bind(arrays)
        if not self.is_random:  # the results that are random must not pass for noise
            seed(0)
        with context:
            results = self.survey.results_now()
        if _shapes(results) != _shapes(self.survey.results):
            raise ValueError("the shapes of the results depend on the values of the inputs")
        return list(map(array_of, results.values()))

    def native(self, arrays: list[Array]) -> list[Array]:
        """In the program's own dtypes."""
        dtypes = (floats.dtype_named(spec.dtype) for spec in self.survey.specs)
        own = [
            x if x.dtype == dtype else floats.narrowed(x, dtype) for x, dtype in zip(arrays, dtypes)
        ]
        return self._run(own, contextlib.nullcontext())

    def wide(self, arrays: list[Array]) -> list[Array]:
        """In the precision of the arrays, unless the program has no such kernels."""
        if self.widens:
            is_single = any(x.dtype in (np.float32, np.complex64) for x in arrays)
            with contextlib.suppress(Exception):
                return self._run(arrays, widened_to(torch.float32 if is_single else torch.float64))
        results = self.native(arrays)
        self.widens = False  # only now: had `native` failed too, the inputs would be to blame
        return results

    @functools.cached_property
    def is_all_noise(self) -> bool:
        """Whether the terms of the results cancel, as in the gradient of a normalised sum, so that
        the program's own are nothing but rounding errors."""
        exact = self.wide([floats.widened(x) for x in self.survey.values])
        own = (floats.numbers(array_of(each)) for each in self.survey.results.values())
        pairs = [(np.abs(x).sum(), np.abs(y).sum()) for x, y in zip(exact, own)]
        return any(y for _, y in pairs) and all(x <= _NOISE_SHARE * y for x, y in pairs)

    def keeps_shapes(self, arrays: list[Array]) -> bool:
        with contextlib.suppress(Exception):
            self.native(arrays)
            return True
        return False

    def with_arguments(self, arguments: dict[str, Any]) -> list[Array]:
        """The inputs with the values of other arguments, where those have the same form."""
        drawn, arrays = tensors_in(arguments), []
        for name, own in zip(self.survey.inputs, self.survey.values):
            new = array_of(drawn[name]) if name in drawn else own
            arrays.append(new if (new.dtype, new.shape) == (own.dtype, own.shape) else own)
        return arrays


class _RandomCheck:
    """Values cannot be compared, but the same ones for other inputs were not computed anew."""

    def __init__(self) -> None:
        self.inputs_of: dict[int, int] = {}  # hashes, by that of the results

    def __call__(self, reference: Any, inputs: list[Array], results: list[Array]) -> str | None:
        now, given = (hash(tuple(x.tobytes() for x in each)) for each in (results, inputs))
        heads = (floats.numbers(y).flat[: 16 * _DISTINCT] for y in results)
        is_varied = any(len(np.unique(head)) >= _DISTINCT for head in heads)
        if is_varied and self.inputs_of.setdefault(now, given) != given:
            return "it returned the very same values for other inputs"
        return chance.by_size(reference, inputs, results)


class ProgramOperator(Operator):
    outs = ("fresh",)
    variant_kinds: tuple[str, ...] = ()
    defines_results = (
        True  # so the program's own are never wrong; otherwise PyTorch is on trial too
    )
    # Programs can be large, so a process holds one at a time, whichever operator it belongs to.
    _latest: ClassVar[dict[tuple[str, str], Reference]] = {}

    @abstractmethod
    def build(self, params: Params) -> Program:
        """The same each time."""

    @abstractmethod
    def source(self, params: Params) -> Json:
        """From which a backend builds the program. It gets this as `case.call["source"]`."""

    def arguments_drawn(self, params: Params, number: int) -> dict[str, Any] | None:
        """Arguments with new values from this seed, or None to keep the program's own."""
        return None

    def reference_of(self, params: Params) -> Reference:
        key = self.name, repr(self.source(params))
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = Reference(self.build(params))
        return self._latest[key]

    def describe(self, params: Params) -> Description:
        reference = self.reference_of(params)
        survey = reference.survey
        case = survey.description(self.source(params))
        if not survey.results:
            case.checked = "only that it runs, as it returns no tensor"
        elif reference.is_random:
            case.checked = f"{chance.BY_SIZE}, as the reference is random"
        elif survey.random:
            case.checked = "shapes, and the values of the results that are not random"
        return case

    def draw(self, params: Params, case: Description, rng: np.random.Generator) -> list[Array]:
        reference = self.reference_of(params)
        arguments = self.arguments_drawn(params, int(rng.integers(2**32)))
        if arguments is None:
            return reference.survey.values
        drawn = reference.with_arguments(arguments)
        if not reference.survey.may_change_shapes or reference.keeps_shapes(drawn):
            return drawn
        # As with x[x > 0.5]. A few new values are still enough to show up a cached result.
        for _ in range(_TRIES):
            mixed = [_mixed(own, new, rng) for own, new in zip(reference.survey.values, drawn)]
            if reference.keeps_shapes(mixed):
                return mixed
        return reference.survey.values

    def reference(self, params: Params, case: Description, inputs: list[Array]) -> list[Array]:
        return self.reference_of(params).wide(inputs)

    def used_by_reference(self, params: Params) -> Params:
        return {}

    def plan(self, params: Params, case: Description) -> Plan:
        reference = self.reference_of(params)
        if reference.is_random:
            return Plan(instead=_RandomCheck(), checked=case.checked or "")
        names = reference.survey.results
        random = [k for k, name in enumerate(names) if name in reference.survey.random]
        is_noise = not random and reference.is_all_noise
        return Plan(
            reference.native,
            lenient=True,
            trusts_native=self.defines_results or is_noise,
            random=random,
            checked="only that it is as near to 0 as the reference is" if is_noise else "",
        )


def _mixed(own: Array, new: Array, rng: np.random.Generator) -> Array:
    if new is own or not own.size:
        return own
    mixed, places = own.copy(), rng.integers(own.size, size=_CHANGED_ELEMENTS)
    mixed.flat[places] = new.flat[places]
    return mixed


def _shapes(results: dict[str, torch.Tensor]) -> list[tuple[str, torch.Size]]:
    return [(name, each.shape) for name, each in results.items()]


def _laid_out(values: torch.Tensor, strides: list[int], device: torch.device) -> torch.Tensor:
    """In memory of PyTorch's own, which a call can resize. A broadcast axis is written once."""
    result = torch.empty_strided(values.shape, strides, dtype=values.dtype, device=device)
    once = tuple(slice(None) if stride else slice(1) for stride in strides)
    result[once] = values[once]
    return result
