"""Runs the cmocka programs, so that one command runs every test."""

import re
import subprocess

import pytest
from support import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/*/test_*.c")))
def test_program(name):
    done = subprocess.run([BUILD / "tests" / name], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PASSED" in done.stderr


def test_the_shared_calls_reach_every_operator():
    """Or one would escape the tests of concurrency, forks and lack of memory."""
    headers = [path.read_text() for path in ROOT.glob("include/opmark/*.h") if path.stem != "cuda"]
    declared = set(re.findall(r"OM_API om_status (\w+)", "".join(headers)))
    called = set(re.findall(r"(om_\w+)\(", (ROOT / "tests/lib/calls.c").read_text()))
    assert declared - called == {"om_get_isa", "om_set_isa"}


def test_no_allocator_escapes_the_test_of_lack_of_memory():
    used = subprocess.check_output(["nm", "-u", BUILD / "lib/libopmark.a"], text=True)
    allocators = set(re.findall(r"U ((?!om_|_)\w*(?:alloc|memalign|mmap|dup|asprintf)\w*)", used))
    wrapped = re.findall(r"WRAP\((\w+)\);", (ROOT / "tests/lib/test_allocation.c").read_text())
    assert "malloc" in allocators
    assert allocators <= set(wrapped)


def test_every_global_symbol_has_the_librarys_prefix():
    """Or it could clash with a name in a program that links the static library."""
    listing = subprocess.check_output(
        ["nm", "-g", "--defined-only", BUILD / "lib/libopmark.a"], text=True
    )
    # AddressSanitizer adds a marker for each global variable.
    names = re.findall(r"^\w+ \w (?:__odr_asan[._](?:gen_)?)?(\S+)$", listing, re.M)
    assert "om_cumsum" in names
    assert [name for name in names if not name.startswith("om_")] == []
