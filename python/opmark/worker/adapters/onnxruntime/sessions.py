"""Sessions, and calls that work in the worker's own memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Callable

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as native

from ...buffers import address
from ...hosted import UnsupportedError
from .._types import Array

_FATAL_ONLY = 4  # every other error arrives as an exception too


def element_type(dtype: Any) -> int:
    """ONNX's number for a NumPy dtype."""
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def new_session(
    model: bytes | str, weights: Mapping[str, Array] | None = None, arena: bool = True
) -> Any:
    """A session for a serialised model or the path of one, with every graph optimisation.

    `weights` are the row-major values of initializers that the model marks as external. They
    bypass protobuf's copies and its limit of 2 GB, and must outlive the session. Without `arena`,
    intermediate results come from malloc, so that many sessions do not each hold their own.
    """
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.use_per_session_threads = False
    options.enable_cpu_mem_arena = arena
    options.log_severity_level = _FATAL_ONLY
    # Or it would take QuantizeLinear for part of a quantized model, and add more of them.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    wrap = ort.OrtValue.ortvalue_from_numpy_with_onnx_type
    values = [wrap(array, element_type(array.dtype)) for array in (weights or {}).values()]
    if weights:
        options.add_external_initializers(list(weights), values)
    try:
        return ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    except (native.NotImplemented, native.InvalidGraph) as error:
        raise UnsupportedError(
            f"no kernel suits the dtypes: {str(error).split(' : ', 3)[-1]}"
        ) from None


def _binding(session: Any, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> Any:
    binding = session.io_binding()
    for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
        for name, array in arrays.items():
            bind(name, "cpu", 0, element_type(array.dtype), array.shape, address(array))
    return binding


def bound_call(
    session: Any, inputs: Mapping[str, Array], outputs: Mapping[str, Array]
) -> Callable[[], None]:
    """A call that reads and writes these row-major arrays, with no copy. They must outlive it."""
    return partial(session.run_with_iobinding, _binding(session, inputs, outputs))


def allocating_call(
    session: Any, inputs: Mapping[str, Array], outputs: Mapping[str, Array], like: Sequence[Array]
) -> Callable[[], tuple[Array, ...]]:
    """The same, but it returns new arrays like these. `outputs` says how the graph sees them."""
    binding = _binding(session, inputs, {})
    forms = [(name, "cpu", 0, element_type(out.dtype), out.shape) for name, out in outputs.items()]

    def call() -> tuple[Array, ...]:
        arrays = tuple(map(np.empty_like, like))
        for form, array in zip(forms, arrays):
            binding.bind_output(*form, address(array))
        session.run_with_iobinding(binding)
        return arrays

    return call
