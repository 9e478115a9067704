"""A stand-in for CuPy, on NumPy and the emulator's memory.

Like CuPy, it refuses the host's arrays as operands, converts to them only in `get`, and has fewer
methods and keywords on its ufuncs. It has only names that CuPy 13 has too.
"""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np

__version__ = "13.0.0"
_OPERATORS = """getitem setitem add radd iadd sub rsub mul rmul truediv rtruediv mod matmul neg
    abs and eq ne lt le gt ge"""
_FUNCTIONS = """abs add arange argmax argmin argpartition argsort ascontiguousarray bitwise_and
    bitwise_or bitwise_xor broadcast_to ceil clip concatenate copyto cos cumsum divide
    empty equal exp expm1 flip floor floor_divide full greater greater_equal invert
    isinf isnan less less_equal log log1p logical_and logical_not logical_or
    logical_xor matmul max maximum mean min minimum multiply negative not_equal power
    reciprocal remainder reshape rint searchsorted sign sin sqrt square subtract
    take_along_axis tanh where zeros zeros_like"""


def _inner(x):
    if isinstance(x, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(x, (tuple, list)):
        return type(x)(map(_inner, x))
    return x.values if isinstance(x, ndarray) else x


def _outer(x):
    if not isinstance(x, (np.ndarray, np.generic)):
        return x
    array = object.__new__(ndarray)
    array.values = np.asarray(x)
    return array


def _lifted(function):
    def call(*args, **kwargs):
        return _outer(function(*_inner(args), **{k: _inner(v) for k, v in kwargs.items()}))

    return call


class ndarray:
    __array_ufunc__ = None

    def __init__(self, shape, dtype, memptr, strides):
        memory, offset = memptr
        self.values = np.ndarray(shape, dtype, memory, offset, strides)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def get(self):
        return self.values.copy()


for _name in ["shape", "strides", "dtype", "ndim", "size"]:
    setattr(ndarray, _name, property(lambda self, name=_name: getattr(self.values, name)))
for _name in ["astype", "clip", "copy", "reshape", "sum", "take", "transpose"]:
    setattr(ndarray, _name, _lifted(getattr(np.ndarray, _name)))
for _name in _OPERATORS.split():
    setattr(ndarray, f"__{_name}__", _lifted(getattr(np.ndarray, f"__{_name}__")))


def _not_supported(*_, **__):
    raise AssertionError("CuPy has this method only on add and multiply")


class ufunc:
    def __init__(self, function):
        self.function = _lifted(function)
        self.reduce = self.accumulate = self.at = _not_supported
        if function in (np.add, np.multiply):
            self.reduce, self.accumulate = _lifted(function.reduce), _lifted(function.accumulate)
            self.at = _lifted(function.at)

    def __call__(self, *args, out=None):
        return self.function(*args, out=out)


for _name in _FUNCTIONS.split():
    _own = getattr(np, _name)
    globals()[_name] = (ufunc if isinstance(_own, np.ufunc) and _name != "matmul" else _lifted)(
        _own
    )


def asarray(array):
    return _outer(np.array(array))


def fuse(kernel_name):
    assert kernel_name.isidentifier()
    return lambda function: function


def _generator(seed):
    rng = np.random.default_rng(seed)
    methods = {
        "random_sample": rng.random,
        "standard_normal": rng.standard_normal,
        "standard_exponential": rng.standard_exponential,
        "standard_gamma": lambda shape, size, dtype: rng.standard_gamma(shape, size).astype(dtype),
        "poisson": rng.poisson,
        "integers": rng.integers,
    }
    return SimpleNamespace(**{name: _lifted(method) for name, method in methods.items()})


def _unowned(pointer, size, owner, device):
    memory = (ctypes.c_char * size).from_address(pointer)
    memory.owner = owner
    return memory


def _erf(x, out=None):
    from scipy.special import erf

    return _lifted(erf)(x, out=out)


def get_default_memory_pool():
    return SimpleNamespace(free_all_blocks=lambda: None)


_core = SimpleNamespace(set_compute_type=lambda dtype, kind: None)
cuda = SimpleNamespace(
    Device=lambda index: SimpleNamespace(use=lambda: None),
    UnownedMemory=_unowned,
    MemoryPointer=lambda memory, offset: (memory, offset),
)
fft = SimpleNamespace(
    config=SimpleNamespace(get_plan_cache=dict),
    **{name: _lifted(getattr(np.fft, name)) for name in ("fftn", "ifftn", "rfftn", "irfftn")},
)
lib = SimpleNamespace(
    stride_tricks=SimpleNamespace(as_strided=_lifted(np.lib.stride_tricks.as_strided))
)
random = SimpleNamespace(RandomState=_generator, default_rng=_generator)
sys.modules["cupyx"] = sys.modules["cupyx.scipy"] = SimpleNamespace()
sys.modules["cupyx.scipy.special"] = SimpleNamespace(erf=_erf)
np.seterr(all="ignore")
