"""What the adapters share about the Fourier transforms."""

from __future__ import annotations

from typing import Any

from ..hosted import Case

FFTS = ("fftn", "ifftn", "rfftn", "irfftn")


def fft_arguments(case: Case) -> tuple[Any, ...]:
    """s, axes and norm, as every framework takes them."""
    axes = case.params["axes"]
    is_odd = case.op == "irfftn" and case.params["odd"]
    lengths = [case.outputs[0].shape[axis] for axis in axes] if is_odd else None
    return lengths, axes, case.params["norm"]
