from collections.abc import Sequence
from typing import overload

from ._typing import Array, Input, Out

@overload
def softmax(x: Input, dim: int = -1, *, axis: int = -1, out: None = None) -> Array: ...
@overload
def softmax(x: Input, dim: int = -1, *, axis: int = -1, out: Out) -> Out: ...
@overload
def log_softmax(x: Input, dim: int = -1, *, axis: int = -1, out: None = None) -> Array: ...
@overload
def log_softmax(x: Input, dim: int = -1, *, axis: int = -1, out: Out) -> Out: ...
@overload
def layer_norm(
    x: Input,
    normalized_shape: int | Sequence[int],
    weight: Input | None = None,
    bias: Input | None = None,
    eps: float = 1e-05,
    *,
    out: None = None,
) -> Array: ...
@overload
def layer_norm(
    x: Input,
    normalized_shape: int | Sequence[int],
    weight: Input | None = None,
    bias: Input | None = None,
    eps: float = 1e-05,
    *,
    out: Out,
) -> Out: ...
@overload
def rms_norm(
    x: Input,
    normalized_shape: int | Sequence[int],
    weight: Input | None = None,
    eps: float | None = None,
    *,
    out: None = None,
) -> Array: ...
@overload
def rms_norm(
    x: Input,
    normalized_shape: int | Sequence[int],
    weight: Input | None = None,
    eps: float | None = None,
    *,
    out: Out,
) -> Out: ...
