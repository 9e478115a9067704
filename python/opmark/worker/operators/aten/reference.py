"""The right results of a call."""

from __future__ import annotations

from ...aten_torch import from_numpy
from ...verdict.floats import Array
from .call import Call


def compute(call: Call, inputs: list[Array]) -> list[Array]:
    """As `Operator.reference`."""
    results = call.run([from_numpy(x, x.dtype.name) for x in inputs])
    wide = (y.double() if y.is_floating_point() else y for y in results)
    return [y.resolve_conj().contiguous().numpy() for y in wide]
