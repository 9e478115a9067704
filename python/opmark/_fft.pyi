from collections.abc import Sequence

from ._typing import Array, Input

def transform(
    x: Input,
    shape: Sequence[int],
    axes: Sequence[int],
    kind: int,
    direction: int,
    norm: int,
    threads: int,
    out: object,
) -> Array: ...
def as_array(x: Input, /) -> Array: ...
def check_overwrite_x(flag: object, /) -> None: ...
def clear_cache() -> None: ...
