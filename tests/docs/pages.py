"""Lists the Markdown pages, and splits a page into its examples, prose and links."""

import re
import textwrap
from typing import NamedTuple

from support import ROOT

README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/**/*.md"))
# The pages whose examples must run.
MANUAL = [README, ROOT / "CONTRIBUTING.md", *DOCS]
# The others show diagrams, fragments of kernels and past releases.
ALL_PAGES = sorted({*MANUAL, *ROOT.glob("*.md"), *ROOT.glob("lib/**/*.md")})
FENCED = re.compile(r"^ *(?:```|~~~)(.*?)\n(.*?)^ *(?:```|~~~)$", re.M | re.S)
CODE_SPAN = re.compile("`([^`]+)`")


class Block(NamedTuple):
    kind: str
    text: str
    line: int


class Link(NamedTuple):
    path: str
    anchor: str


def name_of(page):
    """The whole path, because pages in different folders share a file name."""
    return str(page.relative_to(ROOT))


def blocks(page):
    text = page.read_text()
    return [
        Block(found[1], textwrap.dedent(found[2]), text.count("\n", 0, found.start()) + 1)
        for found in FENCED.finditer(text)
    ]


def prose(page):
    return FENCED.sub("", page.read_text())


def code_spans(page):
    return [" ".join(span.split()) for span in CODE_SPAN.findall(prose(page))]


def links(page):
    """The links to files of the repository. A link within the page has an empty path."""
    pattern = r"\]\((?!https?:)([^)#]*)#?([^)]*)\)"
    return [Link(*found) for found in re.findall(pattern, CODE_SPAN.sub("", prose(page)))]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall("^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
