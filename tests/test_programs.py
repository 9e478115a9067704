"""Runs the cmocka programs, so that one command runs every test."""

import functools
import re
import subprocess

import pytest
from support import BUILD, ROOT

SOURCES = sorted(ROOT.glob("tests/*/test_*.c"))
TESTS = [
    (path.stem, test)
    for path in SOURCES
    for test in re.findall(
        r"(?:cmocka_unit_test\w*|SEEDED|ON_A_TREE)\((?!test\b)(\w+)", path.read_text()
    )
]
TIMEOUT_S = 1200  # the slowest program takes minutes under a sanitizer


@functools.cache
def outcome(program):
    """Each program runs once. Gives whether it succeeded, and all that it printed."""
    try:
        done = subprocess.run(
            BUILD / "tests" / program,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired as late:
        return False, f"{(late.stdout or b'').decode()}\nStopped after {TIMEOUT_S} s"
    return done.returncode == 0, done.stdout.decode(errors="replace")


@pytest.mark.parametrize("program", [path.stem for path in SOURCES])
def test_program(program):
    succeeded, printed = outcome(program)
    assert succeeded, printed
    assert "PASSED" in printed


@pytest.mark.parametrize(("program", "test"), TESTS)
def test_in_program(program, test):
    _, printed = outcome(program)
    if f"[  SKIPPED ] {test}\n" in printed:
        pytest.skip(printed.partition(f"] {test}\n")[2].partition("[  SKIPPED ]")[0])
    assert f"[       OK ] {test}\n" in printed, printed


def bench(*arguments):
    command = [BUILD / "tests/bench_kernels", "--time", "0.0001", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=TIMEOUT_S)


def test_every_kernel_can_be_timed():
    """The program fails if a case cannot run a method that is listed for it."""
    done = bench()
    assert done.returncode == 0, done.stderr
    assert re.search(r"^transpose-square +tiles\+cached +[0-9.]+ ", done.stdout, re.M)


def test_the_kernel_timer_names_what_is_wrong():
    assert "would use 'tiles+cached'" in bench("--method", "runs", "transpose-square").stderr
    assert "the forced method is 'bogus'" in bench("--method", "bogus", "transpose-square").stderr
    assert "no case matches 'sqare'" in bench("sqare").stderr
    assert "--elements must be" in bench("--elements", "many").stderr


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
