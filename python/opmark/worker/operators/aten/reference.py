"""The right results of a call: PyTorch's own, in float64."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, Callable

import torch

from ...aten_torch import dtype_name
from ...verdict.floats import Array
from .. import tensors
from .arrays import to_array, to_torch
from .call import Call
from .families import entry_for, stem

Arguments = dict[str, Any]


def _like(dtype: torch.dtype, real: torch.dtype) -> torch.dtype:
    if dtype.is_complex:
        return torch.promote_types(real, torch.complex64)
    return real if dtype.is_floating_point else dtype


@contextlib.contextmanager
def _default_dtype(real: torch.dtype) -> Iterator[None]:
    """It decides the results of factories, and those of float functions of integers."""
    torch.set_default_dtype(real)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def _lstm_layer(a: Arguments) -> tuple[torch.Tensor, ...]:
    """oneDNN's layer has no float64 kernel, but PyTorch's own LSTM has one."""
    weights = [a[f"weight{k}"] for k in range(4 if a["has_biases"] else 2)]
    steps = a["input"].flip(0) if a["reverse"] else a["input"]
    state = a["hx_"].reshape(1, *a["hx_"].shape[-2:]), a["cx_"].reshape(1, *a["cx_"].shape[-2:])
    output, hy, cy = torch.lstm(steps, state, weights, a["has_biases"], 1, 0.0, False, False, False)
    output = output.flip(0) if a["reverse"] else output
    return output, hy.reshape(a["hx_"].shape), cy.reshape(a["cx_"].shape), torch.empty(0)


_IN_FLOAT64: dict[str, Callable[[Arguments], Any]] = {
    "mkldnn_rnn_layer": _lstm_layer,
    "weight_int8pack_mm": lambda a: a["self"] @ a["mat2"].to(a["self"].dtype).T * a["scales"],
}


class Reference:
    def __init__(self, call: Call) -> None:
        self.call, self.specs = call, tensors.present(call.inputs)
        # With p = inf, these look for the difference that equals the saved, and rounded, distance.
        self.knows_widest = (
            call.schema.short_name.endswith("dist_backward") and call.params["p"] == "inf"
        )
        # None stands for the case's own dtypes.
        self.widest: torch.dtype | None = None if self.knows_widest else torch.float64

    def _arguments(self, inputs: list[torch.Tensor], real: torch.dtype) -> Arguments:
        arguments = self.call.arguments(inputs)
        for each in self.call.plain.signature:
            if each.kind == "dtype" and each.value:
                arguments[each.name] = dtype_name(_like(getattr(torch, each.value), real))
        if "rms_norm" in self.call.schema.short_name and arguments.get("eps", 0) is None:
            own = torch.promote_types(getattr(torch, self.specs[0].dtype), torch.float32)
            arguments["eps"] = torch.finfo(own).eps
        return arguments

    def _in(self, real: torch.dtype | None, given: list[torch.Tensor]) -> list[torch.Tensor]:
        if real is None:
            own = [x.to(getattr(torch, spec.dtype)) for spec, x in zip(self.specs, given)]
            return self.call.run(own)
        inputs = [x.to(_like(x.dtype, real)).contiguous() for x in given]
        arguments = self._arguments(inputs, real)
        function = entry_for(_IN_FLOAT64, stem(self.call.schema.short_name)) or self.call.invoke
        with _default_dtype(real):
            return self.call.results(inputs, function(arguments))

    def _first_run(self, given: list[torch.Tensor]) -> list[torch.Tensor]:
        """Finds the widest dtype for which PyTorch has a kernel."""
        for self.widest in (torch.float64, torch.float32):
            with contextlib.suppress(RuntimeError):
                return self._in(self.widest, given)
        self.widest = None
        return self._in(None, given)

    def __call__(self, inputs: list[Array]) -> list[Array]:
        """As `Operator.reference`."""
        given = list(map(to_torch, inputs))
        if not self.knows_widest:
            results, self.knows_widest = self._first_run(given), True
        else:
            is_narrow = any(x.dtype in (torch.float32, torch.complex64) for x in given)
            results = self._in(torch.float32 if is_narrow and self.widest else self.widest, given)
        return list(map(to_array, results))

    def native(self, inputs: list[Array]) -> list[Array]:
        """As `Plan.native`."""
        given = zip(self.specs, map(to_torch, inputs))
        results = self.call.run([x.clone() if spec.updated else x for spec, x in given])
        return list(map(to_array, results))

    def caveat(self) -> str:
        """For the row, if the reference is not in float64."""
        if self.widest == torch.float64:
            return ""
        return f"values, against PyTorch's {'float32' if self.widest else 'own'} results"
