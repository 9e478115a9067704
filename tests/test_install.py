"""What `cmake --install` gives works without the checkout."""

import os
import shlex

import pytest
from shell import run, run_paths
from support import BUILD, ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_pkg_config_serves_a_program(prefix, tmp_path):
    libraries = next(prefix.rglob("libopmark.so")).parent
    env = {**os.environ, "PKG_CONFIG_PATH": libraries / "pkgconfig", "LD_LIBRARY_PATH": libraries}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "opmark", env=env))
    run("cc", ROOT / "examples/cumsum.c", *flags, "-o", tmp_path / "example")
    assert run(tmp_path / "example", env=env) == "6 15\n"


def test_find_package_serves_a_program(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(example C)
        find_package(opmark 0.1 REQUIRED)
        add_executable(example "{ROOT}/examples/cumsum.c")
        target_link_libraries(example opmark::opmark)
        """)
    run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run(tmp_path / "build/example") == "6 15\n"


def test_the_library_exports_only_its_own_names(prefix):
    symbols = run("nm", "-D", "--defined-only", next(prefix.rglob("libopmark.so"))).split()[2::3]
    assert "om_cumsum" in symbols
    assert all(name.startswith("om_") for name in symbols)


def test_the_manual_has_each_commands_flags(prefix):
    page = (prefix / "share/man/man1/opmark.1").read_text()
    assert page.count(".SS opmark") == 9
    assert r"\-\-budget SECONDS" in page[page.index(".SS opmark cliffs") :]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("co", ["compare"]),
        ("compare --thr", ["--threads", "--threshold"]),
        ("run spectral-", ["spectral-extra"]),
        ("run -b opmark-", ["opmark-py"]),
        ("report spectral-", []),
    ],
)
def test_bash_completes(prefix, typed, offered):
    script = """source "$0/share/bash-completion/completions/opmark"
        COMP_WORDS=("$0/bin/opmark" "$@") COMP_CWORD=$#; _opmark; echo "${COMPREPLY[@]}" """
    assert sorted(run("bash", "-c", script, prefix, *typed.split()).split()) == offered


def test_the_library_has_a_soname_and_no_path_of_the_build(prefix):
    library = next(prefix.rglob("libopmark.so"))
    assert run("objdump", "-p", library).partition("SONAME")[2].split()[0] == "libopmark.so.0"
    assert library.with_name("libopmark.so.0").samefile(library)
    for file in (library, prefix / "bin/opmark"):
        assert all(folder.startswith("$ORIGIN") for folder in run_paths(file))
