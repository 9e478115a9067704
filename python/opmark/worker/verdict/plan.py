"""What an operator knows about a case, beyond its reference. Every field is optional."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple, Optional

import numpy as np

from .floats import Array

Reference = Callable[..., list[Array]]  # takes a list of inputs, and changed constants as keywords
# Takes the reference, the inputs and a backend's results, and says why those are wrong.
OtherCheck = Callable[[Reference, list[Array], list[Array]], Optional[str]]
# Takes the inputs, a backend's results and the reference's. It returns the backend's, with the
# reference's choice wherever the backend has made another one that is right too.
Settle = Callable[[list[Array], list[Array], list[Array]], list[Array]]


class Axes(NamedTuple):
    """One axis of each input and result that is present, or None. Their lengths are multiples of
    the shortest, as the heads of grouped-query attention are."""

    inputs: Sequence[int | None]
    results: Sequence[int | None]


@dataclass
class Plan:
    # The reference in the case's own dtypes. It takes the inputs as they are, and changes none.
    # Errors of the reference itself then count as noise only up to half of a dtype's digits.
    native: Reference | None = None
    exact: bool = False  # the operator rounds nothing, so the results must equal those of `native`
    lenient: bool = False  # a kernel may round as often as `native` does, in 16 bits too
    trusts_native: bool = False  # it defines what is right, so its errors count however large

    counts: Collection[int] = ()  # float inputs that hold whole numbers, which no kernel rounds
    terms: Sequence[float] = ()  # for each result, the length of its sums
    # A slice of the results along these axes depends only on that slice of the inputs.
    slices: Axes | None = None
    costly: bool = False  # the reference takes far longer than reading its inputs does
    # Combining the slices of the inputs along these axes combines those of the results likewise.
    linear: Axes | None = None

    settle: Settle | None = None
    unspecified: Collection[int] = ()  # results whose contents mean nothing
    random: Collection[int] = ()  # results that must only be finite, if the reference's are
    may_be_constant: bool = False  # results whose elements are all equal are what it is for

    instead: OtherCheck | None = None  # for results that cannot be compared by value
    checked: str = ""  # for the row: what is checked, if not all results are compared by value
    caveat: Callable[[], str] = str  # the same, for what is known only once the reference has run
    may_be_random: bool = False  # a reference that turns out random gets chance.by_size

    constant_inputs: Collection[int] = ()  # these two are set from the case's description
    tf32: bool = False

    @property
    def ignored(self) -> set[int]:
        return {*self.unspecified, *self.random}

    def without_ignored(self, reference: Reference) -> Reference:
        """Results that are not compared come back empty."""

        def run(inputs: list[Array], **constants: Any) -> list[Array]:
            results = enumerate(reference(inputs, **constants))
            return [np.empty(0, y.dtype) if k in ignored else y for k, y in results]

        ignored = self.ignored
        return run if ignored else reference
