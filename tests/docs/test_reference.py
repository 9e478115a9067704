"""The docs name the whole interface, and their links and case ids are real."""

import re

import pytest
from pages import PAGES, code_spans, prose
from support import ROOT, listed, opmark

RELEASED = (ROOT / "tests/released.txt").read_text()


def words_of(*names):
    text = "".join(page.read_text() for page in PAGES if page.name in names)
    return set(re.findall(r"[\w-]+", text))


def test_every_c_function_is_on_the_librarys_page():
    functions = set(re.findall(r"^c .*?\b(om_\w+) \(", RELEASED, re.M))
    assert "om_cumsum" in functions
    assert functions - words_of("library.md") == set()


def test_every_python_name_is_on_the_librarys_page():
    names = set(
        re.findall(r"^python (?:\w+\.)+((?:__version__|[a-zA-Z]\w*))(?:\(|$)", RELEASED, re.M)
    )
    assert names >= {"cumsum", "irfft2", "gamma"}
    assert names - words_of("library.md") == set()


def test_every_flag_is_on_a_page():
    flags = set(re.findall(r"^opmark \w+ (-\S+)", RELEASED, re.M))
    assert "--threads" in flags
    assert flags - words_of(*(page.name for page in PAGES[1:])) == set()


def test_every_backend_is_on_its_page():
    assert set(opmark("backends", "--names").stdout.split()) - words_of("backends.md") == set()


def test_case_ids_are_valid():
    ids = [span for page in PAGES for span in code_spans(page) if re.match(r"\w+/\w+=\S+$", span)]
    assert len(listed(*ids)) > 5


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
