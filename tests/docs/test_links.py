"""Every link and every path in the docs leads to a file, and the README leads to every page."""

import re

import pytest
from pages import ALL_PAGES, DOCS, README, anchors, code_spans, links, name_of
from support import ROOT

SOURCE_FOLDERS = "backends|cmake|docs|examples|include|lib|python|scripts|suites|tests|tool"


def broken_links(page):
    broken = []
    for path, anchor in links(page):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}" if anchor else path)
    return broken


def missing_paths(page):
    """Paths from the repository's root, written as code. One with NAME in it is a placeholder."""
    pattern = rf"(?:{SOURCE_FOLDERS})/[\w./*-]+"
    paths = [span for span in code_spans(page) if re.fullmatch(pattern, span)]
    return [path for path in paths if "NAME" not in path and not any(ROOT.glob(path))]


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_paths_exist(page):
    assert missing_paths(page) == []


def test_the_readme_links_every_page():
    linked = {ROOT / link.path for link in links(README)}
    expected = [*DOCS, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
    assert [name_of(page) for page in expected if page not in linked] == []


def test_broken_links_and_paths_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `top`\n"
        "[a](#the-top) [b](page.md#the-top) [c](page.md#bottom) [d](other.md) `table[k](x)`\n"
        "`tests/docs/*.py` `tool/ops/NAME.c` `tool/gone.c`\n"
    )
    assert broken_links(page) == ["page.md#bottom", "other.md"]
    assert missing_paths(page) == ["tool/gone.c"]
