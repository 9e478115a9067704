"""Chooses the kind of operators that a reference process serves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import functions

if TYPE_CHECKING:
    from .definition import Library


def load(name: str) -> Library:
    """`name` is "aten", "benchmark files", or the path of a user's file."""
    if name == "aten":
        import torch

        from .aten.library import AtenLibrary

        return AtenLibrary()
    if name == "benchmark files":
        import torch  # noqa: F401

        from ..benchmark_files.library import BenchmarkFiles

        return BenchmarkFiles()
    from . import definition, file

    if name.endswith(functions.SUFFIX):
        from ..functions.operator import FunctionOperator

        return definition.Library([FunctionOperator(name)])
    return definition.Library([file.load(name)])
