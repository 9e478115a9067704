from collections.abc import Sequence
from typing import SupportsIndex, overload

from ._typing import Array, Input, Out

@overload
def transpose(
    x: Input, perm: Sequence[SupportsIndex] | None = None, *, out: None = None
) -> Array: ...
@overload
def transpose(x: Input, perm: Sequence[SupportsIndex] | None = None, *, out: Out) -> Out: ...
