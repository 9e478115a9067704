"""Looks up what is known about an operator, in tables whose keys are patterns of names."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import TypeVar

Entry = TypeVar("Entry")

_DECORATION = re.compile(r"^_foreach_|^_*(special_|linalg_|native_|unsafe_)?|_+$")
_DIRECTION = re.compile(r"_(forward(_only)?|backward(_data)?)$")


@functools.cache
def stem(short_name: str) -> str:
    """Without what its in-place, private and list forms add: "sqrt" for _foreach_sqrt_."""
    return _DECORATION.sub("", short_name)


@functools.cache
def family(short_name: str) -> str:
    """The same for the forward and the backward operator: "nll_loss" for nll_loss_backward."""
    return _DIRECTION.sub("", stem(short_name))


@functools.cache
def matches(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, name, re.VERBOSE) is not None


def entry_for(table: Mapping[str, Entry], name: str) -> Entry | None:
    return next((entry for pattern, entry in table.items() if matches(pattern, name)), None)
