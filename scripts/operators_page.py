"""Prints docs/reference/operators.md, or with --write refreshes it: operators_page.py [--write]

Everything on the page comes from `opmark operators`, and so from the declarations in tool/ops and
in the backends. A backend that cannot start on this machine keeps the operators that the page
gives it. OPMARK_BUILD names another build folder than `build`.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/operators.md"
OPMARK = ROOT / os.environ.get("OPMARK_BUILD", "build") / "opmark"

Entry = dict[str, Any]

INTRODUCTION = """\
# Operators

<!-- Written by scripts/operators_page.py from the declarations in tool/ops. Do not edit. -->

These are the built-in operators. `opmark operators` lists them, `opmark operators cumsum` describes
one, and with `-b` it says which operators those backends have. A [case id](suites.md#case-ids)
gives an operator its parameters. To time an operator that is not here, write
[an operator file](../guide/plugins.md), or
[add a built-in one](../internals/adding-an-operator.md).

A signature is that of a [Python plug-in](../guide/plugins.md): the inputs, then the outputs, and
after the `*` the parameters that it receives. A name in brackets is passed only in some cases. A C
plug-in gets the tensors in the same order. Outputs are row-major.

A backward pass is timed as a case of its own, right after each case of its forward pass.
"""

TRACES = """\
## Calls in a trace

In a [recording or a trace](recordings.md), these calls become built-in cases, because the case does
exactly what the call did. Any other call becomes an [ATen case](aten.md), and so does one with a
dtype or a value that the operator does not take. Calls on quantized tensors become cases only from
a trace, which [lacks their scales](recordings.md#what-a-trace-has-to-guess).
"""

BACKENDS = """\
## Which backend has what

A [backend](backends.md) that has an operator may still decline some of its cases.
"""


def opmark(*arguments: str) -> str:
    done = subprocess.run([OPMARK, *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(heads: list[str], rows: Iterable[Iterable[str | None]]) -> str:
    lines = [[(cell or "").replace("|", "\\|") for cell in row] for row in [heads, *rows]]
    texts = [re.sub(" +", " ", f"| {' | '.join(line)} |") for line in lines]
    return "\n".join([texts[0], "|---" * len(heads) + "|", *texts[1:]]) + "\n"


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False) + "\n"


def parameter_row(parameter: Entry) -> list[str]:
    default = parameter["default"]
    return [
        code([parameter["name"]]),
        code(parameter["choices"]) or parameter["kind"],
        code([default]) if default else "optional" if parameter["optional"] else "required",
        parameter["meaning"],
    ]


def families(operators: dict[str, Entry]) -> Iterator[list[str]]:
    """Neighbours that differ only in their names and summaries share a section."""

    def shared(name: str) -> object:
        entry = operators[name]
        return entry["parameters"], entry["definition"], entry["signature"].removeprefix(name)

    for _, names in itertools.groupby(operators, shared):
        yield list(names)


def section(names: list[str], operators: dict[str, Entry]) -> Iterator[str]:
    entry = operators[names[0]]
    yield f"### {', '.join(names)}\n"
    yield paragraph(entry["definition"])
    yield f"- Signature: `{entry['signature']}`\n- Example: `{entry['examples'][0]}`\n"
    yield table(
        ["Parameter", "Values", "Default", "Meaning"], map(parameter_row, entry["parameters"])
    )


def trace_rows(operators: dict[str, Entry]) -> Iterator[list[str | None]]:
    """Neighbours with the same remarks share a row."""
    pairs = [(name, mapping) for name, entry in operators.items() for mapping in entry["aten"]]
    remarks = ("comes_from", "not_covered")
    for texts, group in itertools.groupby(pairs, lambda pair: [pair[1][key] for key in remarks]):
        names, events = zip(*((name, mapping["event"]) for name, mapping in group), strict=True)
        yield [code(dict.fromkeys(events)), code(dict.fromkeys(names)), *texts]


def operators_on_page(backend: str) -> set[str]:
    """What the page says so far that a backend has."""
    text = PAGE.read_text() if PAGE.exists() else ""
    every = set(re.findall(r"^\| \[`(\S+)`\]", text, re.M))
    rows = dict(re.findall(r"^\| `(\S+)` \| (.*) \|$", text.partition(BACKENDS)[2], re.M))
    if backend not in rows:
        sys.exit(f"{backend} cannot start here, so add its row to {PAGE} yourself")
    named = set(re.findall(r"`(\S+?)`", rows[backend]))
    return every - named if rows[backend].startswith("All") else named


def backend_row(operators: dict[str, Entry], backend: str) -> list[str]:
    answers = {name: entry["backends"][backend] for name, entry in operators.items()}
    if None in answers.values():
        on_page = operators_on_page(backend)
        answers = {name: name in on_page for name in operators}
    has = [name for name in operators if answers[name]]
    lacks = [name for name in operators if not answers[name]]
    if len(has) <= len(lacks):
        return [code([backend]), code(has)]
    return [code([backend]), f"All but {code(lacks)}" if lacks else "All"]


def describe(backends: list[str], device: str) -> dict[str, Entry]:
    flags = [f"--backend={backend}" for backend in backends]
    found: dict[str, Entry] = json.loads(
        opmark("operators", "--format=json", f"--device={device}", *flags)
    )
    return found


def page() -> str:
    backends = opmark("backends", "--names").split()
    operators = describe(backends, "cpu")
    first = next(iter(operators.values()))
    not_started = [backend for backend in backends if first["backends"][backend] is None]
    for name, entry in describe(not_started, "cuda").items():
        operators[name]["backends"].update(entry.get("backends", {}))

    grouped = list(families(operators))
    anchors = {name: "-".join(names).lower() for names in grouped for name in names}
    index = [[f"[`{name}`](#{anchors[name]})", operators[name]["summary"]] for name in operators]
    trace_heads = ["Event (`aten::`)", "Case", "Comes from", "Stays an ATen case"]
    return "\n".join(
        [
            INTRODUCTION,
            table(["Operator", "What it computes"], index),
            "## Parameters and tensors\n",
            *(part for names in grouped for part in section(names, operators)),
            TRACES,
            table(trace_heads, trace_rows(operators)),
            BACKENDS,
            table(["Backend", "Operators"], (backend_row(operators, name) for name in backends)),
        ]
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(page())
    elif sys.argv[1:]:
        sys.exit(__doc__)
    else:
        print(page(), end="")
