"""The ranges of indices and masks, as closely as their time needs, and no closer: an index may be
a user's token."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import torch

from ..aten_torch import OpOverload
from ..operators.aten.model_calls import holds_indices

_LEAST_ELEMENTS = 16  # the range of fewer would tell too much about each
_SIGNIFICANT_BITS = 3
# These are quicker on sorted indices, and allow an index to repeat.
_LIKE_SORTED = ("aten::index_select", "aten::index_add", "aten::embedding")


class Range(NamedTuple):
    least: int
    most: int
    is_sorted: bool

    def joined(self, other: Range | None) -> Range:
        other = other or self
        ordered = self.is_sorted and other.is_sorted
        return Range(min(self.least, other.least), max(self.most, other.most), ordered)

    def rounded(self, lengths: Iterable[int]) -> tuple[int, int]:
        """Outwards, from the first to below the second. The axis that is indexed is among
        `lengths`, so none of those is crossed."""
        step = 1 << max(self.most.bit_length() - _SIGNIFICANT_BITS, 1)
        end = self.most // step * step + step
        return self.least // step * step, min([end, *(n for n in lengths if n > self.most)])


def range_of(op: OpOverload, name: str, tensor: torch.Tensor) -> Range | None:
    if tensor.dtype == torch.bool:
        is_wanted = "attention" not in op.name()  # its time does not depend on the mask
    else:
        is_wanted = tensor.dtype in (torch.int32, torch.int64) and holds_indices(op, name)
    if not is_wanted or tensor.numel() < _LEAST_ELEMENTS:
        return None
    least, most = (int(bound) for bound in torch.aminmax(tensor))
    may_be_sorted = tensor.dim() == 1 and least < most and op.name().startswith(_LIKE_SORTED)
    return Range(least, most, may_be_sorted and bool((tensor[1:] >= tensor[:-1]).all()))
