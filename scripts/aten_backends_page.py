"""Prints docs/reference/aten-backends.md, or with --write refreshes it.

The page comes from the table of lowerings in python/opmark/worker/adapters/_aten, which the
backends declare their operators from. It needs only NumPy.
"""

from __future__ import annotations

import collections
import importlib
import re
import sys
from collections.abc import Iterator

from operators_page import ROOT, code, table

PAGE = ROOT / "docs/reference/aten-backends.md"

INTRODUCTION = """\
# Which backend has which ATen operator

<!-- Written by scripts/aten_backends_page.py. Do not edit. -->

`torch`, `torch-compile` and `torch-opmark` run every [ATen operator](aten.md). The other frameworks
run those on this page, in all their usual overloads. A name that ends in `[_]` also has its form in
place. A backend may still [decline some cases](aten-on-frameworks.md#unsupported-cases).

## libopmark

`opmark` and `opmark-py` run these on the CPU, in float32, bfloat16 and float16. Their products have
no `alpha` or `beta`, and their attention has no dropout.

"""

sys.path.append(str(ROOT / "python/opmark"))
aten = importlib.import_module("worker.adapters._aten")


def libopmarks() -> str:
    names = re.findall(r'ATEN_OP\("(\w+)"', (ROOT / "backends/opmark_aten/aten.h").read_text())
    return code(name + "[_]" * (name + "_" in names) for name in names if name[-1] != "_") + "\n"


def sections() -> Iterator[str]:
    """One for each file of lowerings. The operators that the same backends have share a row."""
    has = {backend: aten.aten_operators(backend) for backend in aten.LACKING}
    files: dict[str, dict[str, list[str]]] = collections.defaultdict(dict)
    for name, lowering in sorted(aten.LOWERINGS.items(), key=lambda entry: entry[0].strip("_")):
        if not (name.endswith("_") and name[:-1] in aten.LOWERINGS):
            backends = code(backend for backend in has if f"aten.{name}" in has[backend])
            rows = files[getattr(lowering, "func", lowering).__module__]
            rows.setdefault(backends, []).append(name + "[_]" * (name + "_" in aten.LOWERINGS))
    for module, rows in sorted(files.items()):
        yield f"## {module.rpartition('.')[2].capitalize()}\n"
        lines = ([code(rows[backends]), backends] for backends in sorted(rows, reverse=True))
        yield table(["Operators", "Backends"], lines)


if __name__ == "__main__":
    page = "\n".join([INTRODUCTION + libopmarks(), *sections()])
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(page)
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        print(page, end="")
