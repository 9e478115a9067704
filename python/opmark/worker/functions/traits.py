"""What the first function's results do not show, and watching a call of it does."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from ..verdict import floats
from ..verdict.floats import DType

_LIBRARIES = ("numpy", "torch", "scipy", __name__.partition(".")[0])
_STABLE = ("stable", "mergesort")


def _asks_for_stable(keywords: Mapping[str, Any]) -> bool:
    kind = keywords.get("kind")
    return keywords.get("stable") is True or (isinstance(kind, str) and kind in _STABLE)


class Traits:
    """Flops, bytes and dtypes are known only of what PyTorch does."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.called: set[str] = set()  # the names of functions
        self.sorts_stably = _asks_for_stable(keywords)
        self.flops = 0.0
        self.flops_dtype: str | None = None  # that of most of them
        self.read: dict[int, int] = {}  # elements, by the number of the slot
        self.held_bytes = 0  # that it reads of tensors other than its arguments, such as weights
        self.dtypes: set[DType] = set()  # the float ones that it computes in

    def _note_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call":
            self.called.add(function.__name__)
        elif event == "call":
            code = frame.f_code
            self.called.add(code.co_name)
            if "sort" in code.co_name:
                self.sorts_stably |= _asks_for_stable(frame.f_locals)
            # The keywords of a method that is written in C show only among the caller's constants.
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES:
                self.sorts_stably |= any(
                    isinstance(each, str) and each in _STABLE for each in code.co_consts
                )

    @contextlib.contextmanager
    def of_python(self) -> Iterator[None]:
        sys.setprofile(self._note_call)
        try:
            yield
        finally:
            sys.setprofile(None)

    @contextlib.contextmanager
    def of_torch(self, held: list[Any]) -> Iterator[None]:
        from ..aten_torch import dtype_name
        from .observer import FunctionObserver

        with FunctionObserver() as seen:
            yield
        self.flops, self.sorts_stably = seen.flops, self.sorts_stably or seen.sorts_stably
        for dtype, count in seen.flops_by_dtype.most_common(1):
            is_usual = count and dtype.is_floating_point and dtype.itemsize > 1
            self.flops_dtype = dtype_name(dtype) if is_usual else None
        self.read, self.held_bytes = seen.reads_of(held)
        self.dtypes = {floats.dtype_named(dtype_name(each)) for each in seen.dtypes}
