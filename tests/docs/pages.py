"""The README and the pages under docs/, taken apart."""

import re
import textwrap
from typing import NamedTuple

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^ *(?:```|~~~)(.*?)\n(.*?)^ *(?:```|~~~)$", re.M | re.S)


class Block(NamedTuple):
    kind: str
    text: str
    line: int


def blocks(page):
    text = page.read_text()
    return [
        Block(found[1], textwrap.dedent(found[2]), text.count("\n", 0, found.start()) + 1)
        for found in FENCED.finditer(text)
    ]


def prose(page):
    return FENCED.sub("", page.read_text())


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", prose(page))]
