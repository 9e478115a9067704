from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, overload

from ._typing import Array, Input, Out

_Sides: TypeAlias = int | Sequence[int]

@overload
def max_pool2d(
    input: Input,
    kernel_size: _Sides,
    stride: _Sides | None = None,
    padding: _Sides = 0,
    dilation: _Sides = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
    *,
    out: None = None,
) -> Array: ...
@overload
def max_pool2d(
    input: Input,
    kernel_size: _Sides,
    stride: _Sides | None = None,
    padding: _Sides = 0,
    dilation: _Sides = 1,
    ceil_mode: bool = False,
    return_indices: Literal[False] = False,
    *,
    out: Out,
) -> Out: ...
@overload
def max_pool2d(
    input: Input,
    kernel_size: _Sides,
    stride: _Sides | None = None,
    padding: _Sides = 0,
    dilation: _Sides = 1,
    ceil_mode: bool = False,
    *,
    return_indices: Literal[True],
    out: None = None,
) -> tuple[Array, Array]: ...
@overload
def max_pool2d(
    input: Input,
    kernel_size: _Sides,
    stride: _Sides | None = None,
    padding: _Sides = 0,
    dilation: _Sides = 1,
    ceil_mode: bool = False,
    *,
    return_indices: Literal[True],
    out: tuple[Input | None, Input | None],
) -> tuple[Any, Any]: ...
@overload
def max_pool2d(
    input: Input,
    kernel_size: _Sides,
    stride: _Sides | None = None,
    padding: _Sides = 0,
    dilation: _Sides = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    out: Any = None,
) -> Any: ...
