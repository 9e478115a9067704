"""What suits XLA, which compiles for both JAX and TensorFlow."""

from __future__ import annotations

import functools
import math
import operator

from ...gpu import wanted_index
from .inputs import frozen, is_constant
from .operations import Operations, per_channel, with_bias
from .values import Value, concatenate, inverse, reduce, reshape, select, swap, transpose
from .windows import Window, taps

# On the CPU, XLA's grouped convolution is slow on narrow groups. Up to these sizes, shifted images
# take its place: their weighted sum for one channel per group, or their product with the kernel.
_MOST_TAPS = 64
_NARROW_GROUP = 8


def channels_last(images: Value) -> Value:
    return transpose(images, (0, *range(2, images.ndim), 1))


def channels_first(images: Value) -> Value:
    return transpose(images, inverse((0, *range(2, images.ndim), 1)))


def outputs_last(kernel: Value) -> Value:
    """(*lengths, inputs, outputs), which is prepared beforehand if the kernel is constant."""
    return frozen(transpose(kernel, (*range(2, kernel.ndim), 1, 0)))


def row_per_output(b: Value) -> Value:
    """The right operand of a product. A weight is stored as PyTorch's linear layers store theirs,
    which is the faster order when the left operand has few rows."""
    return swap(frozen(swap(b))) if is_constant(b) else b


class XlaOperations(Operations):
    on_gpu = wanted_index() is not None

    def _shifts(self, window: Window, groups: int) -> bool:
        return groups > 1 and math.prod(window.kernel) <= _MOST_TAPS and not self.on_gpu

    def convolve_channels_last(
        self, x: Value, kernel: Value, window: Window, groups: int, shape: tuple[int, ...]
    ) -> Value:
        raise NotImplementedError

    def convolve(
        self, x: Value, kernel: Value, bias: Value | None, window: Window, groups: int
    ) -> Value:
        if self._shifts(window, groups) and x.shape[1] == kernel.shape[0] == groups:
            rows = frozen(swap(reshape(kernel, (groups, -1))))
            factors = (
                per_channel(select(rows, {0: range(k, k + 1)}), x) for k in range(rows.shape[0])
            )
            terms = map(operator.mul, taps(x, window, 0), factors)
            return with_bias(functools.reduce(operator.add, terms), bias)
        if self._shifts(window, groups) and kernel.shape[1] <= _NARROW_GROUP:
            return with_bias(self._convolve_by_product(x, kernel, window, groups), bias)
        shape = (x.shape[0], *window.places(x.shape), kernel.shape[0])
        out = self.convolve_channels_last(
            channels_last(x), outputs_last(kernel), window, groups, shape
        )
        return with_bias(channels_first(out), bias)

    def _convolve_by_product(self, x: Value, kernel: Value, window: Window, groups: int) -> Value:
        places = window.places(x.shape)
        shifted = [reshape(tap, (*x.shape[:2], 1, *places)) for tap in taps(x, window, 0)]
        patches = reshape(concatenate(shifted, 2), (x.shape[0], groups, -1, math.prod(places)))
        rows = frozen(reshape(kernel, (1, groups, -1, patches.shape[2])))
        return reshape(self.matmul(rows, patches), (x.shape[0], -1, *places))

    def kernel_gradient(self, x: Value, grad: Value, window: Window, groups: int) -> Value:
        if not (self._shifts(window, groups) and x.shape[1] == grad.shape[1] == groups):
            return super().kernel_gradient(x, grad, window, groups)
        used, others = dict(enumerate(map(range, grad.shape))), [0, *range(2, x.ndim)]
        sums = [reduce("sum", select(tap, used) * grad, others) for tap in taps(x, window, 0)]
        return reshape(concatenate(sums, 2), (groups, 1, *window.kernel))
