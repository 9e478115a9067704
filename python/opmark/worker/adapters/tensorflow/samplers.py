"""The kernels under tf.random, without its extra passes.

TensorFlow keeps one kernel per pair of seeds, which continues its stream from call to call.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import tensorflow as tf

from ...hosted import Case, Kernel
from .._declare import implements
from .._distributions import Distributions
from .._samplers import ROW_SAMPLERS, SCALAR_SAMPLERS, row_counts, scalars
from .._types import Function
from .calls import eager_kernel
from .device import on_host


def _seeded(case: Case, kernel: Function, stream: int = 1, **options: Any) -> Function:
    return partial(kernel, seed=case.seed, seed2=stream, **options)


def _cast(x: Any, dtype: Any) -> Any:
    return x if x.dtype == dtype else tf.cast(x, dtype)


class _Distributions(Distributions):
    def __init__(self, case: Case) -> None:
        super().__init__(case, tf)
        self.form = {"shape": on_host(self.shape, tf.int64), "dtype": tf.as_dtype(self.wide)}

    def standard_uniform(self) -> Any:
        return _seeded(self.case, tf.raw_ops.RandomUniform)(**self.form)

    def standard_normal(self) -> Any:
        return _seeded(self.case, tf.raw_ops.RandomStandardNormal)(**self.form)

    def standard_exponential(self) -> Any:
        return -tf.math.log(1 - self.standard_uniform())

    def _draws_for_each(self, kernel: Function, name: str, parameter: Any) -> Any:
        """These kernels put the parameter's axes last, and are faster than on a broadcast one."""
        parameter = tf.convert_to_tensor(parameter, self.form["dtype"])
        if parameter.shape.rank == 0:
            return kernel(shape=self.form["shape"], **{name: parameter})
        if parameter.shape == self.shape:
            return kernel(shape=on_host((), tf.int64), **{name: parameter})
        draws = kernel(shape=[math.prod(self.shape[1:])], **{name: tf.reshape(parameter, [-1])})
        return tf.reshape(tf.transpose(draws), self.form["shape"])

    def standard_gamma(self, alpha: Any) -> Any:
        return self._draws_for_each(_seeded(self.case, tf.raw_ops.RandomGamma), "alpha", alpha)

    def poisson(self, lam: Any) -> Any:
        kernel = _seeded(self.case, tf.raw_ops.RandomPoissonV2, 2, dtype=self.form["dtype"])
        return self._draws_for_each(kernel, "rate", lam)


@implements(*SCALAR_SAMPLERS, *ROW_SAMPLERS)
def distribution(case: Case) -> Kernel:
    distributions, dtype = _Distributions(case), tf.as_dtype(case.outputs[0].dtype)
    return eager_kernel(case, lambda *rows: _cast(distributions.draw(*rows), dtype))


@implements("random_randint")
def randint(case: Case) -> Kernel:
    out, (low, high) = case.outputs[0], scalars(case)
    dtype = tf.as_dtype(out.dtype)
    wide = dtype if high <= dtype.max else tf.int64
    bounds = {"minval": on_host(low, wide), "maxval": on_host(high, wide)}
    shape = on_host(out.shape, tf.int64)
    draw = _seeded(case, tf.raw_ops.RandomUniformInt, shape=shape, **bounds)
    return eager_kernel(case, lambda: _cast(draw(), dtype))


@implements("sample_multinomial")
def multinomial(case: Case) -> Kernel:
    (rows, classes, length), out = row_counts(case), case.outputs[0]
    dtype = tf.as_dtype(out.dtype)
    labels = tf.int64 if dtype == tf.int64 or case.gpu else tf.int32
    draw = _seeded(case, tf.raw_ops.Multinomial, num_samples=length, output_dtype=labels)

    def call(probs: Any) -> Any:
        logits = tf.math.log(tf.reshape(probs, (rows, classes)))
        draws = draw(logits=logits)
        logs = [tf.gather(logits, draws, batch_dims=1)] if case.params["get_prob"] else []
        return tuple(tf.reshape(result, out.shape) for result in (_cast(draws, dtype), *logs))

    return eager_kernel(case, call)


@implements("sample_multinomial_backward")
def multinomial_backward(case: Case) -> Kernel:
    rows, classes, length = row_counts(case)
    starts = tf.range(rows, dtype=tf.int64)[:, None] * classes

    def call(grad: Any, probs: Any, draws: Any) -> Any:
        places = tf.reshape(_cast(draws, tf.int64), (rows, length)) + starts
        sums = tf.math.unsorted_segment_sum(
            tf.reshape(grad, (rows, length)), places, rows * classes
        )
        return tf.math.divide_no_nan(tf.reshape(sums, probs.shape), probs)

    return eager_kernel(case, call)
