"""Pickles what torch.compile returns, as a call that compiles it again.

PyTorch cannot pickle a compiled function. It pickles a compiled module without `dynamic` and
`fullgraph`, and one that was compiled in place as an eager one.
"""

import functools
import inspect
import pickle
import sys
from types import FunctionType
from typing import Any


def reduced(value: Any) -> tuple[Any, ...] | None:
    """None for any other value."""
    frames = sys.modules.get("torch._dynamo.eval_frame")
    if not frames:
        return None
    if isinstance(value, frames.OptimizeContext):
        backend = value.callback
        while hasattr(backend, "_torchdynamo_orig_backend"):
            backend = backend._torchdynamo_orig_backend
        settings = {"nopython": getattr(value, "fullgraph", False), "dynamic": value._dynamic}
        return functools.partial(frames.optimize, backend, **settings), ()
    if isinstance(value, frames.OptimizedModule):
        return value.dynamo_ctx, (value._orig_mod,)
    if isinstance(value, FunctionType) and value.__globals__ is vars(frames):
        context = inspect.getclosurevars(value).nonlocals.get("self")
        original = getattr(value, "_torchdynamo_orig_callable", None)
        return (context, (original,)) if context and original else None
    if isinstance(value, sys.modules["torch"].nn.Module) and value._compiled_call_impl:
        make, arguments, state, *rest = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return make, arguments, {**state, "_compiled_call_impl": value._compiled_call_impl}, *rest
    return None
