"""Dispatch modes, which see each ATen call that PyTorch code makes."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .plain import has_plain_form, plain


class Mode(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or the first call would import Dynamo, which takes seconds."""
        return False


def by_name(op: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    """The arguments that a call gives, under the names in its schema."""
    return {**dict(zip((each.name for each in op._schema.arguments), args)), **kwargs}


def tensors_among(values: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


class Unallocated(Mode):
    """New tensors of more than `most` elements get a shape but no memory: they are on the meta
    device, as is all that is computed from them. Smaller ones stay real, for code that reads them.
    With a negative `most`, no call computes anything. With `pretends`, a call that the meta device
    lacks, such as one that quantizes, returns its first tensor."""

    def __init__(self, most: int, pretends: bool = False) -> None:
        super().__init__()
        self.most, self.pretends = most, pretends

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, tensors = dict(kwargs or {}), tensors_among((args, kwargs))
        size = math.prod(by_name(op, args, kwargs).get("size", ()))
        is_large = self.most < 0 or ("device" in kwargs and size > self.most)
        if is_large or any(each.is_meta for each in tensors):
            args, kwargs = tree_map_only(torch.Tensor, lambda x: x.to("meta"), (args, kwargs))
            kwargs.update({"device": torch.device("meta")} if "device" in kwargs else {})
        try:
            return op(*args, **kwargs)
        except NotImplementedError:
            if self.pretends and tensors and tensors[0].is_meta:
                return tensors[0].clone()
            raise


class Initialised(Mode):
    """Fills what torch.empty and its relatives return. A quantized layer packs such a tensor as its
    weight, which would then differ from process to process."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if "empty" in op.overloadpacket.__name__.split("_") and has_plain_form(result):
            values = plain(result)
            values.copy_(torch.arange(values.numel()).remainder_(13).view(values.shape))
        return result
