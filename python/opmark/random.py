"""Random numbers that are the same at any thread count and on every instruction set."""

from ._random import Generator, categorical_backward

__all__ = ["Generator", "categorical_backward"]
