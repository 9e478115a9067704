from typing import Literal, Protocol, SupportsFloat, SupportsIndex, TypeAlias, final, overload

import numpy as np
from numpy.typing import NDArray

from ._typing import Array, Input, Out

_CodeType: TypeAlias = Literal["quint8", "qint8", "qint32"]

@final
class QTensor:
    def __new__(cls, values: Input, scale: SupportsFloat, zero_point: SupportsIndex) -> QTensor: ...
    @property
    def values(self) -> Array: ...
    @property
    def scale(self) -> float: ...
    @property
    def zero_point(self) -> int: ...
    @property
    def dtype(self) -> _CodeType: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __eq__(self, other: QTensor | SupportsFloat, /) -> NDArray[np.bool_]: ...  # type: ignore[override]
    def __ne__(self, other: QTensor | SupportsFloat, /) -> NDArray[np.bool_]: ...  # type: ignore[override]
    def __lt__(self, other: QTensor | SupportsFloat, /) -> NDArray[np.bool_]: ...
    def __le__(self, other: QTensor | SupportsFloat, /) -> NDArray[np.bool_]: ...
    def __gt__(self, other: QTensor | SupportsFloat, /) -> NDArray[np.bool_]: ...
    def __ge__(self, other: QTensor | SupportsFloat, /) -> NDArray[np.bool_]: ...
    def __bool__(self) -> bool: ...
    def __hash__(self) -> int: ...

def quantize(
    x: Input,
    scale: SupportsFloat,
    zero_point: SupportsIndex,
    dtype: _CodeType,
    *,
    out: Input | None = None,
) -> QTensor: ...
@overload
def dequantize(q: QTensor, *, out: None = None) -> NDArray[np.float32]: ...
@overload
def dequantize(q: QTensor, *, out: Out) -> Out: ...

class _Comparison(Protocol):
    @overload
    def __call__(
        self, a: QTensor, b: QTensor | SupportsFloat, *, out: None = None
    ) -> NDArray[np.bool_]: ...
    @overload
    def __call__(self, a: QTensor, b: QTensor | SupportsFloat, *, out: Out) -> Out: ...

eq: _Comparison
ne: _Comparison
lt: _Comparison
gt: _Comparison
le: _Comparison
ge: _Comparison
