"""Draws the inputs of a call."""

from __future__ import annotations

import numpy as np

from ...verdict.floats import Array
from .. import tensor_params, tensors
from .call import Call


def draw(call: Call, rng: np.random.Generator) -> list[Array]:
    """One array per input that is present, in its own dtype and in any layout."""
    specs = tensors.present(call.inputs)
    given = {
        str(k): {**facts, "dtype": spec.dtype}
        for k, (spec, facts) in enumerate(zip(specs, call.facts))
    }
    return list(tensor_params.draw(given, rng).values())
