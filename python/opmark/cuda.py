"""Arrays on a GPU. Every opmark function takes CUDA tensors through DLPack, queues its work on the
current stream, and returns an `Array`, which `torch.from_dlpack` and the like take without a copy.
"""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import _cuda
from ._transpose import transpose

__all__ = ["Array", "asarray", "device_count", "empty", "stream", "synchronize", "zeros"]

_DL_CUDA = 2
_DEFAULT_STREAM, _LEGACY_STREAM, _ALL_STREAMS, _NO_STREAM = 0, 1, 3, -1


def device_count() -> int:
    """How many GPUs there are. Raises ValueError, which says what is missing, if there are none."""
    return _cuda.device_count()


def synchronize(device: int = 0) -> None:
    """Waits for a GPU. Raises ValueError if a kernel failed, or a sampler met a bad value."""
    _cuda.synchronize(device)


@contextlib.contextmanager
def stream(handle: int) -> Iterator[None]:
    """Puts this thread's calls on a stream, such as `torch.cuda.current_stream().cuda_stream`."""
    before = _cuda.get_stream()
    _cuda.set_stream(_DEFAULT_STREAM if handle == _LEGACY_STREAM else handle)
    try:
        yield
    finally:
        _cuda.set_stream(before)


def _follow(device: int, later: int, earlier: set[int]) -> None:
    """Only the default stream is sure to exist still, so no other one's handle is used."""
    if others := earlier - {later}:
        only_default = others == {_DEFAULT_STREAM}
        _cuda.order_streams(device, later, _DEFAULT_STREAM if only_default else _ALL_STREAMS)


class _Memory:
    """It is freed on the default stream, which first waits for every other that has used it."""

    def __init__(self, device: int, size: int, clears: bool) -> None:
        self.address = 0
        self.device, self.streams = device, {_cuda.get_stream()}
        self.address = _cuda.allocate(device, size, clears)

    def __del__(self) -> None:
        with contextlib.suppress(ValueError):
            _follow(self.device, _DEFAULT_STREAM, self.streams if self.address else set())
        _cuda.release(self.device, self.address)


class Array:
    """A strided view of GPU memory. `dtype` is a name, and `strides` count elements."""

    def __init__(
        self,
        owner: object,
        address: int,
        device: int,
        dtype: str,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> None:
        self._owner, self.address, self.device = owner, address, device
        self.dtype, self.shape, self.strides, self.ndim = dtype, shape, strides, len(shape)
        self._streams = owner.streams if isinstance(owner, _Memory) else {_cuda.get_stream()}

    def __repr__(self) -> str:
        return f"opmark.cuda.Array({self.dtype} {self.shape} on GPU {self.device})"

    def __eq__(self, other: object) -> bool:
        """Refused, because Python's comparison by identity would pass for one of elements."""
        if other is None:
            return False
        raise TypeError("an opmark.cuda.Array has no comparisons; compare its numpy() instead")

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        raise TypeError("an opmark.cuda.Array has no truth value; test its numpy() instead")

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DL_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The consumer's stream waits for every other one that the array has been given to."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("an opmark.cuda.Array is only shared, on its own GPU; see numpy()")
        if stream != _NO_STREAM:
            consumer = _DEFAULT_STREAM if stream is None or stream == _LEGACY_STREAM else stream
            _follow(self.device, consumer, self._streams)
            self._streams.add(consumer)
        form = (self.address, self.device, self.dtype, self.shape, self.strides)
        return _cuda.export(self, *form, max_version is not None and max_version[0] >= 1)

    def corner(self, shape: Iterable[int]) -> Array:
        """The view of the first elements along each axis, up to `shape`."""
        lengths = tuple(max(min(pair), 0) for pair in zip(self.shape, shape, strict=True))
        view = Array(self._owner, self.address, self.device, self.dtype, lengths, self.strides)
        view._streams = self._streams
        return view

    def numpy(self) -> np.ndarray[Any, Any]:
        """A copy on the host, once the work on the array is done. bfloat16 comes as uint16."""
        dense = transpose(self, range(self.ndim), out=empty(self.shape, self.dtype, self.device))
        result = np.empty(self.shape, _host_dtype(self.dtype))
        _cuda.copy(self.device, result.ctypes.data, dense.address, result.nbytes)
        return result


def _host_dtype(name: str) -> np.dtype[Any]:
    return np.dtype("uint16" if name == "bfloat16" else name)


def _new(shape: Iterable[int] | int, dtype: Any, device: int, clears: bool) -> Array:
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))
    name = dtype if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype).name
    size = math.prod(lengths) * _host_dtype(name).itemsize
    if min(lengths, default=0) < 0 or size >= 1 << 60:
        raise ValueError(f"the shape {lengths} is negative or too large")
    strides = tuple(math.prod(max(n, 1) for n in lengths[k + 1 :]) for k in range(len(lengths)))
    memory = _Memory(device, size, clears)
    return Array(memory, memory.address, device, name, lengths, strides)


def empty(shape: Iterable[int] | int, dtype: Any = "float32", device: int = 0) -> Array:
    """A new array, such as a sampler needs for `out`."""
    return _new(shape, dtype, device, False)


def zeros(shape: Iterable[int] | int, dtype: Any = "float32", device: int = 0) -> Array:
    return _new(shape, dtype, device, True)


def is_on_gpu(x: Any) -> bool:
    return hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] == _DL_CUDA


def asarray(x: Any, device: int = 0) -> Array:
    """A view of what is on a GPU already, and otherwise a copy on `device`."""
    if is_on_gpu(x):
        return x if isinstance(x, Array) else Array(*_cuda.describe(x))
    source = np.asarray(x)
    source = np.asarray(source, source.dtype.newbyteorder("="), order="C")
    result = empty(source.shape, source.dtype, device)
    _cuda.copy(device, result.address, source.ctypes.data, source.nbytes)
    return result
