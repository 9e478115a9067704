from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, final, overload

from numpy.typing import DTypeLike

from ._typing import Array, Input, Out

_Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_DType: TypeAlias = DTypeLike | None

@final
class Generator:
    def __new__(
        cls,
        seed: SupportsIndex | None = None,
        stream: SupportsIndex = 0,
        position: SupportsIndex = 0,
    ) -> Generator: ...
    @property
    def seed(self) -> int: ...
    @property
    def stream(self) -> int: ...
    @property
    def position(self) -> int: ...
    @overload
    def bits(self, size: _Size = None, dtype: _DType = None, *, out: None = None) -> Array: ...
    @overload
    def bits(self, size: _Size = None, dtype: _DType = None, *, out: Out) -> Out: ...
    @overload
    def randint(
        self,
        low: Input,
        high: Input | None = None,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: None = None,
    ) -> Array: ...
    @overload
    def randint(
        self,
        low: Input,
        high: Input | None = None,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: Out,
    ) -> Out: ...
    @overload
    def uniform(
        self,
        low: Input = 0.0,
        high: Input = 1.0,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: None = None,
    ) -> Array: ...
    @overload
    def uniform(
        self,
        low: Input = 0.0,
        high: Input = 1.0,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: Out,
    ) -> Out: ...
    @overload
    def normal(
        self,
        loc: Input = 0.0,
        scale: Input = 1.0,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: None = None,
    ) -> Array: ...
    @overload
    def normal(
        self,
        loc: Input = 0.0,
        scale: Input = 1.0,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: Out,
    ) -> Out: ...
    @overload
    def exponential(
        self, scale: Input = 1.0, size: _Size = None, dtype: _DType = None, *, out: None = None
    ) -> Array: ...
    @overload
    def exponential(
        self, scale: Input = 1.0, size: _Size = None, dtype: _DType = None, *, out: Out
    ) -> Out: ...
    @overload
    def gamma(
        self,
        shape: Input,
        scale: Input = 1.0,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: None = None,
    ) -> Array: ...
    @overload
    def gamma(
        self,
        shape: Input,
        scale: Input = 1.0,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: Out,
    ) -> Out: ...
    @overload
    def poisson(
        self, lam: Input = 1.0, size: _Size = None, dtype: _DType = None, *, out: None = None
    ) -> Array: ...
    @overload
    def poisson(
        self, lam: Input = 1.0, size: _Size = None, dtype: _DType = None, *, out: Out
    ) -> Out: ...
    @overload
    def negative_binomial(
        self, k: Input, p: Input, size: _Size = None, dtype: _DType = None, *, out: None = None
    ) -> Array: ...
    @overload
    def negative_binomial(
        self, k: Input, p: Input, size: _Size = None, dtype: _DType = None, *, out: Out
    ) -> Out: ...
    @overload
    def generalized_negative_binomial(
        self, mu: Input, alpha: Input, size: _Size = None, dtype: _DType = None, *, out: None = None
    ) -> Array: ...
    @overload
    def generalized_negative_binomial(
        self, mu: Input, alpha: Input, size: _Size = None, dtype: _DType = None, *, out: Out
    ) -> Out: ...
    @overload
    def categorical(
        self,
        probs: Input,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: None = None,
        log_prob: Literal[False] = False,
    ) -> Array: ...
    @overload
    def categorical(
        self,
        probs: Input,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: Out,
        log_prob: Literal[False] = False,
    ) -> Out: ...
    @overload
    def categorical(
        self,
        probs: Input,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: None = None,
        log_prob: Literal[True],
        log_prob_out: None = None,
    ) -> tuple[Array, Array]: ...
    @overload
    def categorical(
        self,
        probs: Input,
        size: _Size = None,
        dtype: _DType = None,
        *,
        out: Input | None = None,
        log_prob: Literal[True],
        log_prob_out: Input | None = None,
    ) -> tuple[Any, Any]: ...

@overload
def categorical_backward(grad: Input, probs: Input, draws: Input, *, out: None = None) -> Array: ...
@overload
def categorical_backward(grad: Input, probs: Input, draws: Input, *, out: Out) -> Out: ...
