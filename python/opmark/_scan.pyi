from typing import overload

from numpy.typing import DTypeLike

from ._typing import Array, Input, Out

@overload
def cumsum(
    x: Input,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: DTypeLike | None = None,
    *,
    out: None = None,
) -> Array: ...
@overload
def cumsum(
    x: Input,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: DTypeLike | None = None,
    *,
    out: Out,
) -> Out: ...
