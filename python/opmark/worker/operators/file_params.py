"""Reads the PARAMETERS of an operator file."""

from __future__ import annotations

import re
import typing
from typing import Any

import numpy as np

from ..protocol import WireParam

_SCALARS = {bool: "bool", int: "int", float: "real"}


def checked_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        raise ValueError(f"{what} is {name!r}, but must be letters, digits, '_' and '-'")
    return name


def _tensor(name: str, value: Any) -> WireParam | None:
    if value is np.ndarray:
        return WireParam(name, "tensor")
    if typing.get_origin(value) is list and typing.get_args(value) == (np.ndarray,):
        return WireParam(name, "tensors")
    if set(typing.get_args(value)) == {np.ndarray, type(None)}:
        return WireParam(name, "tensor", "none")
    return None


def declare(name: str, value: Any) -> WireParam:
    """A value is the default and gives the kind; a type gives only the kind; a list, choices."""
    if checked_name(name, "a key of PARAMETERS") == "out":
        raise ValueError("PARAMETERS cannot have 'out', which is opmark's own")
    if tensor := _tensor(name, value):
        return tensor
    if isinstance(value, list) and value:
        choices = [checked_name(each, f"a choice for {name}") for each in value]
        kind = "dtype" if name.endswith("dtype") else "choice"
        return WireParam(name, kind, choices[0], choices, keyword=kind != "dtype")
    of = value if isinstance(value, type) else type(value)
    if of is tuple:
        entries = () if value is tuple else value
        kind = "reals" if any(isinstance(each, float) for each in entries) else "ints"
        kind = "shape" if name.endswith("shape") else kind
    elif of in _SCALARS:
        kind = _SCALARS[of]
    else:
        raise ValueError(
            f"PARAMETERS['{name}'] is {value!r}, but must be a bool, int, float or tuple, one of "
            "those types, a list of names, np.ndarray, Optional[np.ndarray] or list[np.ndarray]"
        )
    return WireParam(name, kind, None if value is of else str(value), keyword=kind != "shape")
