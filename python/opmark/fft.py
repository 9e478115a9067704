"""Fourier transforms with the signatures of `scipy.fft`, plus `out=`.

The module is also a SciPy backend: `with scipy.fft.set_backend(opmark.fft): ...`.
"""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from . import cuda
from ._fft import as_array, check_overwrite_x, clear_cache, transform
from ._transpose import transpose

if TYPE_CHECKING:
    from ._typing import Array, Input

__all__ = [
    "clear_cache",
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Integers: TypeAlias = Iterable[int] | int | None

# As in opmark/fft.h.
_COMPLEX, _REAL_TO_FULL, _REAL_TO_HALF, _HALF_TO_REAL = range(4)
_FORWARD, _INVERSE = 1, 2
_NORMS = {None: 0, "backward": 0, "ortho": 1, "forward": 2}


class _Family(NamedTuple):
    kind: int
    direction: int
    summary: str


class _AxisError(ValueError, IndexError):
    """Both errors at once, because SciPy raises one or the other, depending on the function."""


def _as_floats(x: Any) -> Any:
    """On the CPU, integers and objects become float64, and 16-bit floats float32."""
    if type(x) is not np.ndarray:
        if cuda.is_on_gpu(x):
            return cuda.asarray(x)
        x = np.asarray(as_array(x) if hasattr(x, "__dlpack__") else x)
    array: Array = x
    if array.dtype.char in "fdFD":
        return array
    if array.dtype.char in "gG":
        raise TypeError(f"x has the unsupported type {array.dtype}")
    return array.astype(np.float32 if array.dtype.name in ("float16", "bfloat16") else np.float64)


def _integers(values: Any, name: str) -> list[int]:
    try:
        return [operator.index(v) for v in (values if np.iterable(values) else [values])]
    except TypeError:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from None


def _checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise _AxisError(f"axes exceeds dimensionality of input: axis {axis}, rank {rank}")
    return axis % rank


def _axes_and_lengths(x: Array, s: Integers, axes: Integers) -> tuple[list[int], list[int] | None]:
    lengths = None if s is None else _integers(s, "shape")
    if axes is None:
        count = x.ndim if lengths is None else len(lengths)
        if count > x.ndim:
            raise ValueError("shape requires more axes than are present")
        listed = list(range(x.ndim - count, x.ndim))
    else:
        listed = [_checked_axis(axis, x.ndim) for axis in _integers(axes, "axes")]
        if len(set(listed)) < len(listed):
            raise ValueError(f"all axes must be unique, but they are {listed}")
    if lengths is None:
        return listed, None
    if len(lengths) != len(listed):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    return listed, [x.shape[a] if n == -1 else n for a, n in zip(listed, lengths, strict=True)]


def _resized_on_gpu(x: cuda.Array, shape: list[int]) -> cuda.Array:
    x = x.corner(shape)
    if list(x.shape) == shape:
        return x
    padded = cuda.zeros(shape, x.dtype, x.device)
    transpose(x, range(x.ndim), out=padded.corner(x.shape))
    return padded


def _resized(x: Array, shape: list[int]) -> Array:
    """Cuts each axis, as a view, or pads it with zeros, as a copy."""
    common = tuple(slice(min(pair)) for pair in zip(x.shape, shape, strict=True))
    x = x[common]
    if list(x.shape) == shape:
        return x
    padded = np.zeros(shape, x.dtype)
    padded[common] = x
    return padded


def _thread_limit(workers: int) -> int:
    cpus = os.cpu_count() or 1
    if workers == 0:
        raise ValueError("workers must not be zero")
    if workers < -cpus:
        raise ValueError(
            f"workers value out of range; got {workers}, must not be less than {-cpus}"
        )
    return workers if workers > 0 else workers + cpus + 1


def _run(
    family: _Family,
    x: Any,
    axes: list[int],
    lengths: list[int] | None,
    norm: Norm,
    workers: int | None,
    plan: None,
    out: Any,
) -> Array:
    kind, direction, _ = family
    if plan is not None:
        raise NotImplementedError("plan must be None: plans are made and cached automatically")
    if norm not in _NORMS:
        raise ValueError(f'Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"')
    on_gpu = isinstance(x, cuda.Array)
    if x.dtype.startswith("complex") if on_gpu else x.dtype.kind == "c":
        if kind == _REAL_TO_HALF:
            raise TypeError("x must be a real sequence")
    elif kind == _COMPLEX:
        kind = _REAL_TO_FULL
    elif kind == _HALF_TO_REAL and not on_gpu:
        x = x.astype(np.result_type(x.dtype, np.complex64))

    shape, last = list(x.shape), axes[-1]
    if lengths is not None:
        for axis, length in zip(axes, lengths, strict=True):
            shape[axis] = length
    elif kind == _HALF_TO_REAL:
        shape[last] = 2 * (shape[last] - 1)
    for axis in axes:
        if shape[axis] < 1:
            raise ValueError(
                f"invalid number of data points ({[shape[a] for a in axes]}) specified"
            )
    half = shape.copy()
    half[last] = shape[last] // 2 + 1
    if lengths is not None:
        x = (_resized_on_gpu if on_gpu else _resized)(x, half if kind == _HALF_TO_REAL else shape)
    threads = 0 if workers is None else _thread_limit(workers)
    result_shape = half if kind == _REAL_TO_HALF else shape
    return transform(x, result_shape, axes, kind, direction, _NORMS[norm], threads, out)


class _OneAxis(Protocol):
    def __call__(
        self,
        x: Input,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
    ) -> Array: ...


class _ManyAxes(Protocol):
    def __call__(
        self,
        x: Input,
        s: Integers = None,
        axes: Integers = ...,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
    ) -> Array: ...


_PARAMETERS = """

    {lengths} of the full signal; the input is cut or padded with zeros to fit.
    `norm` is "backward" (the default), "ortho" or "forward". `workers` lowers the thread count for
    this call. `overwrite_x` has no effect: x stays intact unless it is also `out`.
    """


def _describe(function: Callable[..., Array], name: str, summary: str, lengths: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary + _PARAMETERS.format(lengths=lengths)


def _one_axis(name: str, family: _Family) -> _OneAxis:
    def function(
        x: Input,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
    ) -> Array:
        check_overwrite_x(overwrite_x)
        array = _as_floats(x)
        axes = [_checked_axis(operator.index(axis), array.ndim)]
        lengths = None if n is None else [operator.index(n)]
        return _run(family, array, axes, lengths, norm, workers, plan, out)

    _describe(function, name, f"{family.summary}, along one axis.", "`n` is the length")
    return function


def _many_axes(name: str, family: _Family, default_axes: Integers) -> _ManyAxes:
    def function(
        x: Input,
        s: Integers = None,
        axes: Integers = default_axes,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
        out: Any = None,
    ) -> Array:
        check_overwrite_x(overwrite_x)
        array = _as_floats(x)
        listed, lengths = _axes_and_lengths(array, s, axes)
        if listed:
            return _run(family, array, listed, lengths, norm, workers, plan, out)
        if family.kind != _COMPLEX or out is not None:
            raise ValueError("at least 1 axis must be transformed")
        return transpose(array, range(array.ndim))

    _describe(function, name, f"{family.summary}, along several axes.", "`s` holds the lengths")
    return function


def _functions(name: str, family: _Family) -> tuple[_OneAxis, _ManyAxes, _ManyAxes]:
    return (
        _one_axis(name, family),
        _many_axes(name + "2", family, (-2, -1)),
        _many_axes(name + "n", family, None),
    )


fft, fft2, fftn = _functions("fft", _Family(_COMPLEX, _FORWARD, "The Fourier transform"))
ifft, ifft2, ifftn = _functions(
    "ifft", _Family(_COMPLEX, _INVERSE, "The inverse Fourier transform")
)
rfft, rfft2, rfftn = _functions(
    "rfft", _Family(_REAL_TO_HALF, _FORWARD, "The half spectrum of a real signal")
)
irfft, irfft2, irfftn = _functions(
    "irfft", _Family(_HALF_TO_REAL, _INVERSE, "The real signal of a half spectrum")
)
hfft, hfft2, hfftn = _functions(
    "hfft", _Family(_HALF_TO_REAL, _FORWARD, "The real spectrum of half a Hermitian signal")
)
ihfft, ihfft2, ihfftn = _functions(
    "ihfft", _Family(_REAL_TO_HALF, _INVERSE, "Half the Hermitian signal of a real spectrum")
)

__ua_domain__ = "numpy.scipy.fft"


@functools.cache
def _keep_scipy_in_reserve() -> None:
    """`set_global_backend` displaces SciPy's own backend, but a registered one is still tried."""
    import scipy.fft

    scipy.fft.register_backend("scipy")


def _serves(x: Any) -> bool:
    if isinstance(x, np.ndarray):
        return not hasattr(x, "mask") and x.dtype.char not in "gGO"
    return not hasattr(x, "__dlpack__") and np.asarray(x).dtype.char not in "gGO"


def __ua_function__(
    method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Passes other transforms, long doubles and other libraries' arrays to the next backend."""
    import scipy.fft

    x = args[0] if args else kwargs.get("x")
    if method.__name__ not in __all__ or kwargs.get("plan") is not None or not _serves(x):
        _keep_scipy_in_reserve()
        return NotImplemented
    # SciPy takes any value for overwrite_x, which has no effect here.
    options = {**dict(zip(("overwrite_x", "workers"), args[4:], strict=False)), **kwargs}
    options["overwrite_x"] = False
    if options.get("workers") is None:
        options["workers"] = scipy.fft.get_workers()
    return globals()[method.__name__](*args[:4], **options)
