"""The source has the layers that docs/internals/architecture.md describes, and no cycles."""

import ast
import graphlib
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support import BUILD, ROOT

SEARCHED = ["lib", "tool", "backends", "backends/modules", "include"]
SOURCES = [
    path.relative_to(ROOT)
    for top in ("lib", "tool", "backends", "include")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in (".c", ".h", ".cu", ".cuh")
]
SHARED = {"core", "cpu", "simd", "cuda"}


def includes():
    for source in SOURCES:
        text = (ROOT / source).read_text()
        for quote, name in re.findall(r'^ *# *include (["<])(.+)[">]', text, re.M):
            places = (Path(folder, name) for folder in [source.parent] * (quote == '"') + SEARCHED)
            found = next((path for path in places if (ROOT / path).is_file()), None)
            if found:
                yield source, found


def references():
    """Pairs of sources, the first of which uses a function or variable of the second."""
    homes, uses = {}, []
    for top in ("lib", "tool"):
        for built in (BUILD / top).glob("CMakeFiles/*.dir/**/*.c.o"):
            inner = built.relative_to(BUILD / top).parts[2:]
            source = Path(top, *inner).with_suffix("")
            if source not in SOURCES:
                continue
            for line in subprocess.check_output(["nm", "-gP", built], text=True).splitlines():
                name, kind = line.split()[:2]
                if kind == "U":
                    uses.append((source, name))
                else:
                    homes[name] = source
    return [(source, homes[name]) for source, name in uses if name in homes]


@pytest.fixture(scope="module")
def edges():
    found = [*includes(), *references()]
    assert (Path("tool/cli/run.c"), Path("tool/measure/run.c")) in found
    return found


def cycle_in(pairs):
    graph = defaultdict(set)
    for user, used in pairs:
        if user != used:
            graph[user].add(used)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(map(str, reversed(error.args[1])))
    return None


def test_a_cycle_is_found():
    assert cycle_in([(1, 2), (2, 3), (3, 3)]) is None
    assert cycle_in([(1, 2), (2, 1)]) in ("1 -> 2 -> 1", "2 -> 1 -> 2")


def test_no_cycle_between_files(edges):
    assert cycle_in(edges) is None


def folder_of(path):
    """A family of the library is one unit, and so is a folder with its kernels."""
    if path.parts[0] == "lib":
        return Path(*path.parts[:2])
    return path.parent.parent if path.parent.name == "kernels" else path.parent


def test_no_cycle_between_folders(edges):
    inner = [(user, used) for user, used in edges if user.parts[0] != "backends"]
    assert cycle_in((folder_of(user), folder_of(used)) for user, used in inner) is None
    assert cycle_in((Path(*user.parts[:2]), Path(*used.parts[:2])) for user, used in inner) is None


def test_the_library_and_the_backends_know_nothing_of_the_command(edges):
    assert [
        edge for edge in edges if edge[0].parts[0] != "tool" and edge[1].parts[0] == "tool"
    ] == []


def test_the_shared_parts_of_the_library_use_no_family(edges):
    inside = [edge for edge in edges if edge[0].parts[0] == edge[1].parts[0] == "lib"]
    assert [(a, b) for a, b in inside if a.parts[1] in SHARED and b.parts[1] not in SHARED] == []


def python_imports():
    top = ROOT / "python"
    for path in (top / "opmark").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                for alias in node.names:
                    for module in (base / alias.name, base):
                        found = [module.with_suffix(".py"), module / "__init__.py"]
                        if found := [file for file in found if file.is_file()]:
                            yield path.relative_to(top), found[0].relative_to(top)
                            break


def test_no_cycle_between_python_modules():
    imports = [pair for pair in python_imports() if "worker" in pair[0].parts]
    assert len(imports) > 20
    assert cycle_in(imports) is None
