"""One input of a call, and the ways to draw its values."""

from __future__ import annotations

import math
from typing import Any, Callable

import torch

from ...buffers import span_of
from ...protocol import Json, WireTensor
from .. import tensors
from ..definition import BadCaseError
from .call import Call

Arguments = dict[str, Any]  # by the schema's names, with an Input in each tensor's place
Recipe = Callable[["Input", Arguments], torch.Tensor]

# A larger tensor is pieced together from random stretches of so many values, which is fast.
_POOL = 1 << 17


class Input:
    """Its recipe runs when `values` is first read, so one recipe can use the values of another."""

    def __init__(self, spec: WireTensor, facts: Json) -> None:
        self.spec, self.facts, self.name = spec, facts, spec.name
        self.shape, self.rank = tuple(spec.shape), len(spec.shape)
        self.size, self.dtype = math.prod(spec.shape), getattr(torch, spec.dtype)
        self.is_float: bool = self.dtype.is_floating_point or self.dtype.is_complex
        self.generator = torch.default_generator
        self.make: Callable[[], torch.Tensor] = self.normal
        self._values: torch.Tensor | None = None

    @property
    def values(self) -> torch.Tensor:
        if self._values is None:
            self._values = self.laid_out(self.make())
        return self._values

    def laid_out(self, values: torch.Tensor) -> torch.Tensor:
        """In its own dtype and strides. Gaps get other values of the same kind."""
        spec, values = self.spec, values.reshape(self.shape).to(self.dtype)
        if list(values.stride()) == spec.strides:
            return values
        span = span_of(spec.shape, spec.strides)
        buffer = values.new_empty(span)
        if span > self.size:
            buffer = values.flatten().flip(0).repeat(-(-span // self.size))[:span]
        once = tuple(slice(None if stride else 1) for stride in spec.strides)
        laid = buffer.as_strided(spec.shape, spec.strides)
        laid[once] = values[once]
        return laid

    def extent(self, axis: int) -> int:
        """PyTorch lets a tensor without axes have the axis 0."""
        return self.shape[axis] if self.rank else 1

    def randn(self, *shape: int) -> torch.Tensor:
        wide = torch.promote_types(self.dtype, torch.float32)
        return torch.randn(shape, generator=self.generator, dtype=wide)

    def rand(self, *shape: int) -> torch.Tensor:
        wide = torch.float64 if self.dtype == torch.float64 else torch.float32
        return torch.rand(shape, generator=self.generator, dtype=wide)

    def randint(self, low: int, high: int, *shape: int) -> torch.Tensor:
        return torch.randint(low, max(high, low + 1), shape, generator=self.generator)

    def filled(self, make: Callable[[int], torch.Tensor]) -> torch.Tensor:
        """`make` gives a number of independent values."""
        span = span_of(self.spec.shape, self.spec.strides)
        if span <= 2 * _POOL or self.spec.varied:
            flat = make(span).to(self.dtype)
        else:
            pool, stretch = make(_POOL).to(self.dtype), _POOL // 2 - 1
            starts = self.randint(0, _POOL - stretch, span // stretch + 1).tolist()
            flat = torch.cat([pool[start : start + stretch] for start in starts])
        return flat.as_strided(self.spec.shape, self.spec.strides)

    def normal(self, deviation: float = 1) -> torch.Tensor:
        return self.filled(lambda count: self.randn(count).mul_(deviation))

    def uniform(self, low: float, high: float) -> torch.Tensor:
        def make(count: int) -> torch.Tensor:
            def part() -> torch.Tensor:
                share = self.rand(count)
                return (1 - share) * low + share * high

            return torch.complex(part(), part()) if self.dtype.is_complex else part()

        return self.filled(make)

    def integers(self, low: int, high: int) -> torch.Tensor:
        """From `low` to below `high`."""
        return self.filled(lambda count: self.randint(low, high, count))

    def distinct(self, low: int, high: int, length: int) -> torch.Tensor:
        """Rows of `length` integers, which repeat a value only if the range has too few."""
        rows, choices = self.size // max(length, 1), max(high - low, 1)
        if rows * choices <= 16 * self.size + 4096:
            order = self.rand(rows, choices).argsort(-1)
            return low + order[:, torch.arange(length) % choices]
        # Sorted draws from a range that is shorter by the length, moved apart, and then shuffled.
        spread = self.randint(0, choices - length + 1, rows, length).sort(-1).values
        return low + (spread + torch.arange(length)).gather(-1, self.rand(rows, length).argsort(-1))

    def range_within(self, least: int, end: int, usual: int = 0) -> tuple[int, int]:
        """The id's range, which must lie in least..end; by default, usual..end."""
        low, high = map(math.ceil, self.facts.get("range", (usual, end)))
        if self.size and "range" in self.facts and not least <= low < high <= end:
            raise BadCaseError(
                f"{self.name} has the range {low}..{high}, but its values must be from {least} to "
                f"below {end}"
            )
        return low, high


def inputs_of(call: Call) -> tuple[list[Input], Arguments]:
    """Those that are present, and all the arguments."""
    inputs = list(map(Input, tensors.present(call.inputs), call.facts))
    return inputs, call.arguments(inputs)
