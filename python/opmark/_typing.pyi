from typing import Any, Protocol, TypeAlias, TypeVar

from numpy.typing import ArrayLike, NDArray
from typing_extensions import Buffer

class SupportsDLPack(Protocol):
    @property
    def __dlpack__(self) -> Any: ...

Array: TypeAlias = NDArray[Any]
Input: TypeAlias = ArrayLike | SupportsDLPack | Buffer
Out = TypeVar("Out", bound=SupportsDLPack | Buffer)  # noqa: PYI001
