from collections.abc import Sequence
from typing import Literal, TypeAlias, TypeVar, overload

from typing_extensions import Buffer

from ._typing import Array, Input, Out, SupportsDLPack

_Padding: TypeAlias = Literal["zeros", "border", "reflection"]
_SecondOut = TypeVar("_SecondOut", bound=SupportsDLPack | Buffer)

@overload
def affine_grid(
    theta: Input, size: Sequence[int], align_corners: bool = True, *, out: None = None
) -> Array: ...
@overload
def affine_grid(
    theta: Input, size: Sequence[int], align_corners: bool = True, *, out: Out
) -> Out: ...
@overload
def affine_grid_backward(grad: Input, align_corners: bool = True, *, out: None = None) -> Array: ...
@overload
def affine_grid_backward(grad: Input, align_corners: bool = True, *, out: Out) -> Out: ...
@overload
def warp_grid(flow: Input, align_corners: bool = True, *, out: None = None) -> Array: ...
@overload
def warp_grid(flow: Input, align_corners: bool = True, *, out: Out) -> Out: ...
@overload
def warp_grid_backward(grad: Input, align_corners: bool = True, *, out: None = None) -> Array: ...
@overload
def warp_grid_backward(grad: Input, align_corners: bool = True, *, out: Out) -> Out: ...
@overload
def bilinear_sample(
    x: Input,
    grid: Input,
    padding: _Padding = "zeros",
    align_corners: bool = True,
    *,
    out: None = None,
) -> Array: ...
@overload
def bilinear_sample(
    x: Input, grid: Input, padding: _Padding = "zeros", align_corners: bool = True, *, out: Out
) -> Out: ...
@overload
def bilinear_sample_backward(
    grad: Input,
    x: Input,
    grid: Input,
    padding: _Padding = "zeros",
    align_corners: bool = True,
    *,
    out: None = None,
) -> tuple[Array, Array]: ...
@overload
def bilinear_sample_backward(
    grad: Input,
    x: Input,
    grid: Input,
    padding: _Padding = "zeros",
    align_corners: bool = True,
    *,
    out: tuple[Out, _SecondOut],
) -> tuple[Out, _SecondOut]: ...
