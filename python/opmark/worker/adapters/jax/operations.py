"""The canonical operations in JAX."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import lax

from .._graph.operations import UFUNCS, affine, product_shape, turned, with_bias
from .._graph.values import Shape, Value, step, wide_dtype
from .._graph.windows import Window
from .._graph.xla import XlaOperations, channels_first, channels_last, outputs_last, row_per_output
from .._types import Function

_IN_BOUNDS = "promise_in_bounds"  # or every index would be checked


def _convolve(x: Any, kernel: Any, **options: Any) -> Any:
    axes = "DHW"[-(x.ndim - 2) :]
    layouts = (f"N{axes}C", f"{axes}IO", f"N{axes}C")
    return lax.conv_general_dilated(x, kernel, dimension_numbers=layouts, **options)


class JaxOperations(XlaOperations):
    FUNCTIONS: ClassVar[dict[str, Function]] = {
        **{name: getattr(jnp, name) for name in (*UFUNCS, "clip", "flip")},
        "erf": lax.erf,  # jax.nn.gelu goes through erfc, which takes longer
        "rsqrt": lax.rsqrt,
        "sigmoid": lax.logistic,
        "cast": lambda x, dtype: jnp.astype(x, dtype),
        "copy": jnp.copy,
        "materialize": lambda x: x,
        "transpose": lambda x, perm: lax.transpose(x, perm),
        "reshape": lambda x, lengths: lax.reshape(x, lengths),
        "broadcast": lambda x, lengths: jnp.broadcast_to(x, lengths),
        "slice": lambda x, key: lax.slice(x, *zip(*((k.start, k.stop, k.step) for k in key))),
        "pad": lambda x, fill, widths: lax.pad(x, fill, [(*width, 0) for width in widths]),
        "concatenate": lambda *parts, axis: lax.concatenate(parts, axis),
        "take": lambda x, index, axis: x.at[(*[slice(None)] * axis, index)].get(mode=_IN_BOUNDS),
        "take_along": partial(jnp.take_along_axis, mode=_IN_BOUNDS),
        "sum_into": lambda rows, at, count: jax.ops.segment_sum(rows, at, count, mode=_IN_BOUNDS),
        "sum": partial(jnp.sum, keepdims=True, promote_integers=False),
        "prod": partial(jnp.prod, keepdims=True, promote_integers=False),
        **{
            name: partial(getattr(jnp, name), keepdims=True)
            for name in ("mean", "max", "min", "argmax", "argmin")
        },
        "cumsum": lax.cumsum,
        "top_k": lax.top_k,
    }

    def matmul(self, a: Value, b: Value, bias: Value | None = None) -> Value:
        """16-bit floats go in as they are, and are added up in float32."""
        dtype = wide_dtype(a.dtype)
        multiply = partial(jnp.matmul, preferred_element_type=dtype)
        return affine(
            Value(multiply, (a, row_per_output(b)), product_shape(a, b), dtype), None, bias
        )

    def convolve_channels_last(
        self, x: Value, kernel: Value, window: Window, groups: int, shape: Shape
    ) -> Value:
        return step(
            _convolve,
            x,
            kernel,
            shape=shape,
            window_strides=window.strides,
            padding=window.pads,
            rhs_dilation=window.dilations,
            feature_group_count=groups,
        )

    def convolve_transposed(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int, to: Shape
    ) -> Value:
        if groups > 1:
            return super().convolve_transposed(x, kernel, bias, window, groups, to)
        out = step(
            _convolve,
            channels_last(x),
            outputs_last(turned(kernel, 1)),
            shape=(x.shape[0], *to, kernel.shape[1]),
            window_strides=(1,) * len(to),
            padding=window.transposed_pads(x.shape, to),
            lhs_dilation=window.strides,
            rhs_dilation=window.dilations,
        )
        return with_bias(channels_first(out), bias)
