"""Makes a call from within a dispatch mode as the model would have made it."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ..aten_torch import OpOverload
from ..operators.aten.model_calls import Arguments, has_kernel
from ..operators.aten.schema import schema_of

_KEY = torch._C.DispatchKey
# A mode switches these off, but kernels rely on them when they call other operators.
_LAZY_KEYS = (_KEY.Conjugate, _KEY.Negative, _KEY.ZeroTensor)
_AUTOCAST_KEYS = (_KEY.AutocastCPU, _KEY.AutocastCUDA)
_FILLS = ("zero_", "fill_", "uniform_", "normal_", "random_", "bernoulli_", "exponential_")
_GATHERS = (
    "embedding",
    "_embedding_bag",
    "_embedding_bag_forward_only",
    "index_select",
    "gather",
    "index",
)


class Traits:
    """What the recorder needs to know about an operator."""

    def __init__(self, op: OpOverload) -> None:
        schema = schema_of(op)
        name, arguments = schema.short_name, schema.arguments
        self.names = [each.name for each in arguments]
        self.is_aten = schema.namespace == "aten"
        # Autograd calls `detach` only because a mode is active, and the others do no work.
        self.is_ignored = schema.namespace in ("prim", "profiler") or (
            self.is_aten and name in ("detach", "lift_fresh", "record_stream", "is_pinned")
        )
        self.reshapes_self = schema.reshapes_self
        self.written = {
            each.name for each in arguments if each.is_written and not self.reshapes_self
        }
        self.moves_no_data = (
            op.is_view or self.reshapes_self or name == "_unsafe_view" or "empty" in name
        )
        self.gathers = name in _GATHERS
        takes_tensors = any(each.is_tensor for each in arguments)
        self.makes_data = not takes_tensors or name in _FILLS or name.endswith("_like")
        self.is_simple = (
            self.makes_data
            or self.moves_no_data
            or torch.Tag.pointwise in op.tags
            or name in ("_to_copy", "copy_")
        )
        self.is_random = torch.Tag.nondeterministic_seeded in op.tags

    def writes(self, name: str, given: Arguments) -> bool:
        """The schemas of batch norm do not say that training updates its statistics."""
        return name in self.written or (
            name.startswith("running_") and given.get("training", "train" not in given)
        )

    def can_repeat(self, given: Arguments) -> bool:
        """Whether a second call would change nothing that the script can see."""
        draws = self.is_random and ("dropout_p" not in self.names or given.get("dropout_p"))
        return self.is_aten and not draws and not any(self.writes(name, given) for name in given)


@functools.cache
def traits_of(op: OpOverload) -> Traits:
    return Traits(op)


def models_keys(op: OpOverload, may_autocast: bool) -> Any:
    """A context in which the calls within `op` behave as they do without a mode. Autocast applies
    to them too, unless it has applied to `op` itself."""
    core: Any = torch._C
    keys = list(_LAZY_KEYS)
    if may_autocast:
        with core._RestorePythonTLSSnapshot():
            active = [
                k for k in _AUTOCAST_KEYS if not core._dispatch_tls_is_dispatch_key_excluded(k)
            ]
        keys += [key for key in active if not has_kernel(op, key.name)]
    excluded = core._dispatch_tls_local_exclude_set()
    for key in keys:
        excluded = excluded.remove(key)
    return core._ForceDispatchKeyGuard(core._dispatch_tls_local_include_set(), excluded)
