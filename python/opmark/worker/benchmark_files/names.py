"""Names and values from users' files, as parts of case ids."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from urllib.parse import quote

from ..operators.definition import Params
from ..protocol import WireParam


def folded(name: str) -> str:
    """The command takes names that differ only in this way for one."""
    return name.lower().replace("-", "_")


def word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).lstrip("-") or "_"


def unused(choices: list[str], taken: Collection[str]) -> str:
    """The first choice whose folded form is not taken, or else the last with a number."""
    numbered = (f"{choices[-1]}_{k}" for k in itertools.count(2))
    return next(each for each in itertools.chain(choices, numbered) if folded(each) not in taken)


def parameter(name: str, reserved: str) -> str:
    """`out` is opmark's own, so a file's is `out_`, as in an ATen case."""
    return f"{word(name)}_" if name in ("out", reserved) else word(name)


def text_param(name: str) -> WireParam:
    return WireParam(name, "text", optional=True, of_schema=True)


def case_id(operator: str, params: list[WireParam], texts: Params) -> str:
    """As the command writes it."""
    given = [param.name for param in params if param.name in texts]
    parts = (f"/{name}={quote(texts[name], ',').replace('~', '%7E')}" for name in given)
    return operator + "".join(parts)
