"""The docs name the whole public interface, and the case ids that they show are valid."""

import re

from pages import DOCS, MANUAL, code_spans
from support import ROOT, listed, opmark

RELEASED = (ROOT / "tests/released.txt").read_text()
REFERENCE = ROOT / "docs/reference"


def words_of(*pages):
    return set(re.findall(r"[\w-]+", "".join(page.read_text() for page in pages)))


def test_every_c_function_is_on_the_librarys_page():
    functions = set(re.findall(r"^c .*?\b(om_\w+) \(", RELEASED, re.M))
    assert "om_cumsum" in functions
    assert functions - words_of(REFERENCE / "library.md") == set()


def test_every_python_name_is_on_the_librarys_page():
    names = set(
        re.findall(r"^python (?:\w+\.)+((?:__version__|[a-zA-Z]\w*))(?:\(|$)", RELEASED, re.M)
    )
    assert names >= {"cumsum", "irfft2", "gamma"}
    assert names - words_of(REFERENCE / "library.md") == set()


def test_every_flag_is_on_a_page_for_users():
    flags = set(re.findall(r"^opmark \w+ (-\S+)", RELEASED, re.M))
    assert "--threads" in flags
    assert flags - words_of(*(page for page in DOCS if page.parent.name != "internals")) == set()


def test_every_backend_is_on_its_page():
    backends = set(opmark("backends", "--names").stdout.split())
    assert backends - words_of(REFERENCE / "backends.md") == set()


def test_case_ids_are_valid():
    of_files = ("problem", "add", "add_backward")  # these operators are defined by benchmark files
    ids = [span for page in MANUAL for span in code_spans(page) if re.match(r"\w+/\w+=\S+$", span)]
    assert len(listed(*(each for each in ids if each.partition("/")[0] not in of_files))) > 5
