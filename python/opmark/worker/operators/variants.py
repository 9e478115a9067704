"""Other inputs and parameters for a case, on which a kernel must be right too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

import numpy as np

from ..protocol import WireParam, WireTensor
from ..verdict import floats
from ..verdict.floats import Array
from ..verdict.values import is_mask, sample_of
from . import tensors
from .definition import Description, Operator, Params

# These have one entry per input, where a list of tensors counts as one. No parameter of a user's
# has a dot in its name.
SCALE, SIGNED = "inputs.scale", "inputs.signed"
EDGE = "inputs.edge"  # an operator that has such variants declares this parameter itself
NAMES = (SCALE, SIGNED, EDGE)
PARAMS = [WireParam(SCALE, "reals", optional=True), WireParam(SIGNED, "ints", optional=True)]


def rescales(changes: Params) -> bool:
    """Whether the inputs are far from their usual size, so that only gross faults count."""
    return SCALE in changes or EDGE in changes


def is_measurement(array: Array) -> bool:
    """Masks and whole numbers, such as labels or indices, lose their meaning if they are scaled."""
    if not floats.is_float(array.dtype) or is_mask(array):
        return False
    values = floats.widened(sample_of(array))
    return bool(np.any(values != np.round(values)))


def _factors(array: Array) -> tuple[float, ...]:
    """Small enough for an epsilon to matter, and large enough for a bare exp to overflow."""
    return (0.002, 4) if array.dtype == np.float16 else (0.002, 1e-6, 40)


def _names(case: Description) -> list[str]:
    return list(dict.fromkeys(spec.name for spec in case.inputs))


def _changeable(case: Description, inputs: list[Array]) -> dict[str, list[Array]]:
    found: dict[str, list[Array]] = {}
    for spec, array in zip(tensors.present(case.inputs), inputs):
        if spec.name not in case.bounded and is_measurement(array):
            found.setdefault(spec.name, []).append(array)
    return found


def scales(case: Description, inputs: list[Array]) -> Iterator[Params]:
    """One input at a time, as scaling all of them cancels in ratios and multiplies in products."""
    for name, arrays in _changeable(case, inputs).items():
        for factor in min(map(_factors, arrays), key=max):
            yield {SCALE: tuple(factor if each == name else 1 for each in _names(case))}


def _lacks_signs(array: Array) -> bool:
    if array.dtype.kind == "c" or array.size < 2:
        return False
    values = floats.widened(array)
    is_sorted = values.shape[-1] > 1 and bool(np.all(np.diff(values) >= 0))
    return not is_sorted and not np.any(values < 0)


def signs(case: Description, inputs: list[Array]) -> Iterator[Params]:
    for name, arrays in _changeable(case, inputs).items():
        if all(map(_lacks_signs, arrays)):
            yield {SIGNED: tuple(int(each == name) for each in _names(case))}


def of_inputs(
    operator: Operator, params: Params, case: Description, draw: Callable[[], list[Array]]
) -> list[Params]:
    own, kinds = operator.input_variants(params, case), operator.variant_kinds
    inputs = draw() if {"scale", "sign"} & set(kinds) else []
    return [
        *(scales(case, inputs) if "scale" in kinds else ()),
        *(signs(case, inputs) if "sign" in kinds else ()),
        *own,
    ]


def changed(
    case: Description, inputs: list[Array], params: Params, rng: np.random.Generator
) -> list[Array]:
    names = _names(case)
    factors, signed = params.get(SCALE, [1] * len(names)), params.get(SIGNED, [0] * len(names))
    if len(factors) != len(names) or len(signed) != len(names):
        raise ValueError(f"{SCALE} and {SIGNED} need one entry for each of {len(names)} inputs")
    changes = dict(zip(names, zip(factors, signed)))

    def change(spec: WireTensor, x: Array) -> Array:
        factor, flips = changes[spec.name]
        if (factor == 1 and not flips) or (spec.in_list and not is_measurement(x)):
            return x
        chooser = np.random.default_rng(0) if spec.constant else rng
        sign = chooser.choice([-1, 1], x.shape) if flips else 1
        return floats.narrowed(np.asarray(floats.widened(x) * factor * sign), x.dtype)

    return list(map(change, tensors.present(case.inputs), inputs))


def of_parameters(operator: Operator, params: Params, case: Description) -> Iterator[Params]:
    """A change of each parameter that the reference takes, other than those of the tensors."""
    if "parameters" not in operator.variant_kinds:
        return
    yield from operator.parameter_variants(params, case)
    taken = operator.used_by_reference(params)
    for param in operator.params:
        if param.keyword and param.name in taken:
            other = other_value(taken[param.name], param.choices)
            if other != taken[param.name]:
                yield {param.name: other}


def other_value(value: Any, choices: list[str] | None = None) -> Any:
    """A value that is likely to be valid too: whole numbers stay whole, and fractions below 1."""
    if choices:
        return choices[(choices.index(value) + 1) % len(choices)]
    if isinstance(value, tuple):
        reals = any(isinstance(each, float) for each in value)
        return tuple(other_value(each) for each in value) if reals else value[::-1]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value // 2 if value > 0 else value + 1
    return (2 * value or 1.0) if value.is_integer() else value / 2


def as_text(changes: Params) -> str:
    """As in a case id."""

    def text(value: Any) -> str:
        if isinstance(value, tuple):
            return ",".join(map(text, value))
        if isinstance(value, dict):
            return f"number:{value['number']}"
        return str(value).lower() if isinstance(value, bool) else str(value)

    return "/".join(f"{name}={text(value)}" for name, value in changes.items())
