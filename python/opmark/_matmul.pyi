from typing import overload

from ._typing import Array, Input, Out

@overload
def matmul(a: Input, b: Input, bias: Input | None = None, *, out: None = None) -> Array: ...
@overload
def matmul(a: Input, b: Input, bias: Input | None = None, *, out: Out) -> Out: ...
