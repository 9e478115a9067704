"""The flops and the touched bytes of a call."""

from __future__ import annotations

from ..definition import Description
from .call import Call


def add_cost(call: Call, case: Description) -> None:
    if call.plain.aliases:
        case.bytes = 0
