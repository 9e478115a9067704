"""Convolutions under all their names, and their backward pass."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Union

from .._graph.values import Value, reduce, select, wide, with_rank
from .._graph.windows import Window
from .table import LOWERINGS, Call, lowers, per_axis

Lengths = Union[int, Sequence[int]]


def _window(weight: Value, stride: Lengths, padding: Lengths | str, dilation: Lengths) -> Window:
    kernel, count = weight.shape[2:], weight.ndim - 2
    window = Window(kernel, per_axis(stride, count), ((0, 0),) * count, per_axis(dilation, count))
    if padding == "same":
        return window._replace(pads=tuple(((span - 1) // 2, span // 2) for span in window.spans))
    if isinstance(padding, str):
        return window
    return window._replace(pads=tuple((n, n) for n in per_axis(padding, count)))


@lowers("convolution", "_convolution", "mkldnn_convolution", "conv1d", "conv2d", "conv3d")
@lowers("_slow_conv2d_forward", "thnn_conv2d", "slow_conv_dilated2d", "slow_conv3d_forward")
def convolution(
    call: Call,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Lengths,
    padding: Lengths | str,
    dilation: Lengths = 1,
    groups: int = 1,
    transposed: bool = False,
    kernel_size: Any = None,
    output_padding: Any = None,
) -> Value:
    """The weight's shape gives `kernel_size`, and the result's shape gives `output_padding`."""
    window = _window(weight, stride, padding, dilation)
    x, weight = call.ops.factors(with_rank(x, weight.ndim), weight)
    operands = x, weight, bias and wide(bias), window, groups
    if transposed:
        return call.ops.convolve_transposed(*operands, call.shape[2 - weight.ndim :])
    return call.ops.convolve(*operands)


for _name in ("conv_transpose1d", "conv_transpose2d", "conv_transpose3d", "slow_conv_transpose2d"):
    LOWERINGS[_name] = functools.partial(convolution, transposed=True)


@lowers("convolution_backward")
def convolution_backward(
    call: Call,
    grad_output: Value,
    x: Value,
    weight: Value,
    stride: Lengths,
    padding: Lengths,
    dilation: Lengths,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> tuple[Value | None, ...]:
    ops, window = call.ops, _window(weight, stride, padding, dilation)
    grad, x, weight = ops.factors(grad_output, x, weight)
    for_input = for_weight = None
    if call.needed[0] and transposed:
        for_input = ops.convolve(grad, weight, None, window, groups)
        for_input = select(for_input, dict(enumerate(map(range, x.shape))))
    elif call.needed[0]:
        for_input = ops.convolve_transposed(grad, weight, None, window, groups, x.shape[2:])
    if call.needed[1]:
        for_weight = ops.kernel_gradient(*((grad, x) if transposed else (x, grad)), window, groups)
    return for_input, for_weight, reduce("sum", wide(grad), [0, *range(2, grad.ndim)])
