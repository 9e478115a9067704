"""Finds the dtypes, shapes and strides of a call's results, by the cheapest way that is exact.

1. The call runs on `meta` tensors, in C++ alone. That is enough for a large case, if it works.
   Convolutions and attention get an empty batch for this.
2. A small case then runs for real, which also shows what only the CPU's kernel refuses.
3. Where C++ has no rule, a case of medium size runs on zeros, and a large one on fake tensors.
   Their rules are in Python, and cost a second of imports.
4. If the shapes depend on the values, the call runs on drawn inputs whatever its size.
"""

from __future__ import annotations

import contextlib
import functools
import math
import re
import resource
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable

import numpy as np
import torch

from ...aten_torch import as_tensor, dtype_name, from_numpy
from ...buffers import span_of
from ...protocol import WireTensor
from .. import tensors
from ..definition import BadCaseError
from . import empty_batch
from .call import MOST_TENSORS, Call
from .canonical import FOR_BACKWARD
from .schema import DTYPES

Draw = Callable[[Call, np.random.Generator], list[Any]]
Outcome = tuple[list[torch.Tensor], Any]  # the inputs after the call, and what it returned

_SMALL, _MEDIUM, _LARGEST_RUN = 1 << 14, 1 << 22, 1 << 28  # elements
_MEDIUM_BYTES = 1 << 30  # that a run may allocate, apart from those that large inputs need
# They read one row of a table of zeros, however large. The rules for fake bags are not exact.
_LOOK_UPS = re.compile(r"embedding|_?embedding_bag(_forward_only)?")
_MODES = ("approximate", "rounding_mode", "reduce", "side")  # texts that shapes do not affect
_PRODUCTS = re.compile(r"(add|badd)?b?m[mv]_?|matmul|linear|_?conv.*|v?dot")

# Operators whose shapes depend on values, though they lack the tag for that.
_DYNAMIC = re.compile(
    r"argwhere|nonzero_numpy|one_hot|unique.*|_unique.*|_pack_padded_sequence|masked_select|nms"
)
_PYTORCH_ERRORS = (
    MemoryError,
    RuntimeError,
    IndexError,
    ValueError,
    TypeError,
    AssertionError,
    OverflowError,
)


@functools.cache
def _use_rules_in_cpp() -> None:
    """PyTorch replaces many of its C++ rules for `meta` tensors by rules in Python, which import
    SymPy and Dynamo and have other messages. Fake tensors still find those."""
    rules = getattr(torch._meta_registrations, "_meta_lib_dont_use_me_use_register_meta", None)
    if rules is not None:
        rules._destroy()


def _blank(call: Call, device: str) -> list[torch.Tensor]:
    def blank(spec: WireTensor) -> torch.Tensor:
        dtype = getattr(torch, spec.dtype)
        return torch.empty_strided(spec.shape, spec.strides, dtype=dtype, device=device)

    return [blank(spec) for spec in tensors.present(call.inputs)]


def _run(call: Call, inputs: list[torch.Tensor], device: str = "cpu") -> Outcome:
    return inputs, call.invoke(call.arguments(inputs), device)


def on_meta(call: Call) -> Outcome:
    _use_rules_in_cpp()
    inputs = _blank(call, "meta")
    returned = empty_batch.returned_by(call, inputs)
    return _run(call, inputs, "meta") if returned is None else (inputs, returned)


def _on_fakes(call: Call) -> Outcome:
    from torch._subclasses.fake_tensor import FakeTensorMode

    with FakeTensorMode(allow_fallback_kernels=False), torch._C._EnablePythonDispatcher():
        return _run(call, _blank(call, "cpu"))


def _on_arrays(call: Call, arrays: list[Any]) -> Outcome:
    specs = tensors.present(call.inputs)
    return _run(call, [from_numpy(x, spec.dtype) for spec, x in zip(specs, arrays)])


def _on_zeros(call: Call) -> Outcome:
    zeros = list(map(tensors.zeros, tensors.present(call.inputs)))
    with _at_most(_MEDIUM_BYTES):
        return _on_arrays(call, zeros)


def _on_draws(call: Call, draw: Draw) -> Outcome:
    drawn = draw(call, np.random.default_rng(0))
    return _on_arrays(call, list(map(tensors.laid_out, tensors.present(call.inputs), drawn)))


def _has_dynamic_shapes(call: Call) -> bool:
    schema = call.schema
    if schema.short_name in ("index", "_unsafe_index"):
        return any(s.dtype in ("bool", "uint8") for s in tensors.present(call.inputs)[1:])
    return (
        torch.Tag.dynamic_output_shape in schema.op.tags
        or bool(_DYNAMIC.fullmatch(schema.short_name))
        or schema.name == "aten.where"
    )


def _input_elements(call: Call) -> int:
    specs = tensors.present(call.inputs)
    return sum(max(math.prod(s.shape), span_of(s.shape, s.strides)) for s in specs)


def _output_elements(call: Call, outcome: Outcome) -> int:
    return sum(y.numel() for y in call.plain.outputs(outcome[1]) if isinstance(y, torch.Tensor))


def _cannot_tell(error: Exception) -> bool:
    """Whether an error is about tensors without values, and not about the case."""
    return isinstance(error, NotImplementedError) or bool(
        re.search(
            r"meta|fake|data.?dependent|data pointer|DynamicOutput|UnsupportedOp", repr(error), re.I
        )
    )


def _lacks_dtype(error: Exception) -> bool:
    """Such a case is valid. Its reference is in float64, and another backend may have the dtype."""
    return bool(re.search(r"not implemented for '|[Uu]nsupported dtype", str(error)))


def _lacks_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(re.search(r"allocate|bad_alloc", str(error)))


@contextlib.contextmanager
def _at_most(more_bytes: int) -> Iterator[None]:
    """Small inputs can have huge results, which must fail to be allocated rather than be made."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    if soft == resource.RLIM_INFINITY or soft > used + more_bytes:
        resource.setrlimit(resource.RLIMIT_AS, (used + more_bytes, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def _require_few_pieces(call: Call) -> None:
    """PyTorch would take hours to make a list of billions of views."""
    name, given = call.schema.short_name, call.arguments(_blank(call, "meta"))
    if not re.search("split|chunk|unbind", name) or not isinstance(given.get("self"), torch.Tensor):
        return
    length = max(given["self"].shape[given.get("dim", 0) :][:1], default=0)
    size = given.get("split_size", 1 if "unbind" in name else None)
    pieces = given.get("sections", min(given.get("chunks", 0), length))
    if (length / max(size, 1) if isinstance(size, int) else pieces) > MOST_TENSORS:
        raise BadCaseError(f"it has more than {MOST_TENSORS} outputs, the limit")


def _try_tiny(call: Call) -> None:
    """Some mistakes show only in a CPU's kernel: mixed dtypes in a product, and a text that names
    nothing. A case with lengths of 1 finds them. Its other errors mean nothing."""
    specs = tensors.present(call.inputs)
    texts = (a for a in call.plain.signature if a.kind == "text" and a.name in _MODES and a.value)
    signs = [rf"\b{re.escape(word)}\b" for each in texts for word in (each.name, each.value)]
    if len({spec.dtype for spec in specs}) > 1 and _PRODUCTS.fullmatch(call.schema.short_name):
        signs.append("type")
    if not signs:
        return
    try:
        with _at_most(_MEDIUM_BYTES):
            _run(
                call,
                [torch.zeros([1] * len(s.shape), dtype=getattr(torch, s.dtype)) for s in specs],
            )
    except _PYTORCH_ERRORS as error:
        if re.search("|".join(signs), str(error)) and not _lacks_dtype(error):
            raise


def _without_cpp_rule(call: Call, size: int) -> Outcome | None:
    """None if only a run on drawn values can tell."""
    if size <= _MEDIUM or _LOOK_UPS.fullmatch(call.schema.short_name):
        try:
            return _on_zeros(call)
        except _PYTORCH_ERRORS as error:
            if not _lacks_memory(error) and not _lacks_dtype(error):
                return None  # zeros are not always valid
    try:
        return _on_fakes(call)
    except _PYTORCH_ERRORS as error:
        if not _cannot_tell(error):
            raise
    return None


def _outcome(call: Call, draw: Draw) -> Outcome:
    size, known = _input_elements(call), None
    try:
        known = on_meta(call)
        if size + _output_elements(call, known) > _SMALL:
            _try_tiny(call)
            checks_bounds = call.schema.short_name == "as_strided" and size <= _LARGEST_RUN
            return _on_zeros(call) if checks_bounds else known
    except _PYTORCH_ERRORS as error:
        if size > _SMALL and not _cannot_tell(error):
            raise
    call.has_dynamic_shapes = not known and _has_dynamic_shapes(call)
    if size > _SMALL and not call.has_dynamic_shapes and (known := _without_cpp_rule(call, size)):
        return known
    if size > _LARGEST_RUN:
        raise BadCaseError(
            f"{call.schema.name} must run to show the shapes of its results, and its inputs have "
            "more than 2^28 elements, the limit for that"
        )
    try:
        with _at_most(_MEDIUM_BYTES + 64 * size):
            return _on_draws(call, draw)
    except _PYTORCH_ERRORS as error:
        if not _lacks_dtype(error) and not _lacks_memory(error):
            raise
        if known or (
            not call.has_dynamic_shapes and (known := _without_cpp_rule(call, _LARGEST_RUN))
        ):
            return known
        raise


def _output(name: str, value: Any, in_list: bool) -> WireTensor:
    if value is None:
        return WireTensor(name, absent=True, in_list=in_list)
    tensor = as_tensor(value)
    dtype, shape = dtype_name(tensor.dtype), list(tensor.shape)
    if tensor.layout != torch.strided or tensor.is_nested or dtype not in DTYPES:
        kind = dtype if dtype not in DTYPES else "nested" if tensor.is_nested else tensor.layout
        raise BadCaseError(f"its result is a {kind} tensor, which opmark cannot check")
    # The strides of an ordinary result; those of a view can overlap or leave gaps.
    order = sorted(range(len(shape)), key=lambda axis: -tensor.stride(axis))
    dense = dict(zip(order, tensors.dense_strides([shape[axis] for axis in order])))
    strides = [dense[axis] for axis in range(len(shape))]
    is_dense = all(n == 1 or own == its for n, own, its in zip(shape, strides, tensor.stride()))
    keeps_strides = is_dense and not tensor.is_contiguous()
    strides = strides if keeps_strides else tensors.dense_strides(shape)
    return WireTensor(name, dtype, shape, strides, in_list=in_list)


def _outputs(call: Call, returned: Any) -> list[WireTensor]:
    outputs = []
    for name, value in call.plain.results(returned).items():
        if not isinstance(value, (list, tuple)):
            outputs.append(spec := _output(name, value, False))
            is_saved = call.plain.returns.index(name) in call.schema.saved_results
            spec.optional = is_saved and not call.params.get(FOR_BACKWARD)
        elif len(value) > MOST_TENSORS:
            raise BadCaseError(f"it has more than {MOST_TENSORS} outputs, the limit")
        else:
            empty = [WireTensor(name, absent=True, empty_list=True)]
            outputs += [_output(name, each, True) for each in value] or empty
    return outputs


def _message(error: Exception) -> str:
    """PyTorch's own, without its trace of C++ frames and its list of backends."""
    text = re.split(r"\nException raised from|\. This could be because", str(error))[0]
    return " ".join(text.split())[:1000] or type(error).__name__


def find_outputs(call: Call, draw: Draw) -> None:
    """Sets the call's `outputs`, `has_dynamic_shapes` and `plain.aliases`."""
    try:
        _require_few_pieces(call)
        inputs, returned = _outcome(call, draw)
    except _PYTORCH_ERRORS as error:
        raise BadCaseError(f"PyTorch refuses it: {_message(error)}") from None
    for spec, tensor in zip(tensors.present(call.inputs), inputs):
        if list(tensor.shape) != spec.shape:
            wanted = "x".join(map(str, tensor.shape)) or "scalar"
            raise BadCaseError(f"{spec.name} must have the result's shape, {wanted}")
    call.outputs = _outputs(call, returned)
    if not tensors.present(call.outputs) and not any(spec.updated for spec in call.inputs):
        raise BadCaseError("it has no result")
    storages = {x.untyped_storage()._cdata for x in inputs}
    results = [y for y in call.plain.outputs(returned) if isinstance(y, torch.Tensor)]
    call.plain.aliases = any(y.untyped_storage()._cdata in storages for y in results)
