"""Every example in the README and the docs runs, page by page, in a folder like a reader's.

A block's kind, after its opening fence, chooses the check in CHECKS. stand_ins.py and short_run.py
keep the shell's commands short.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pages import PAGES, blocks, code_spans
from shell import run
from short_run import flags_of
from stand_ins import ENOUGH, STAND_INS, TORCH
from support import BUILD, ENVIRONMENT, ROOT, listed, opmark

USERS_PLUGINS = ("old.so", "new.so", "kernel.so", "../base/kernel.so")


class Reader:
    """Has a built checkout, and the files of their own that the docs speak of."""

    def __init__(self, folder, shared):
        self.folder = folder
        script = Path(__file__).with_name("stand_ins.py")
        path = "PYTHONPATH=" + shlex.quote(f"{BUILD}/python:{ROOT}/tests")
        for name in STAND_INS:
            call = shlex.join([sys.executable, "-S", str(script), name])
            self.write(name, f'#!/bin/sh\n{path} exec {call} "$@"\n').chmod(0o755)
        for name in ("examples", "include"):
            (folder / name).symlink_to(ROOT / name)
        for name in ("lib", "python", "cmake_install.cmake"):
            (folder / "build" / name).symlink_to(BUILD / name)
        (folder / "main").symlink_to(BUILD)
        for name in USERS_PLUGINS:
            shutil.copy(shared / "plugin.so", self.write(name, ""))
        self.write("cases.yaml", "- cumsum/shape=64\n")
        self.env = {
            **ENVIRONMENT,
            "HOME": str(folder),
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "PYTHONPATH": f"{BUILD}/python",
            "LD_LIBRARY_PATH": f"{BUILD}/emulated:{BUILD}/lib",
            "OMP_NUM_THREADS": "1",
            "EXAMPLE_PRODUCTS": str(shared),
            "GITHUB_STEP_SUMMARY": "summary.md",
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *command):
        """Returns all that it printed."""
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, cwd=self.folder, env=self.env, timeout=300, **merged)
        assert done.returncode in (0, ENOUGH), done.stdout[-3000:]
        return done.stdout


def check_shell(reader, text):
    # Under -e alone, a failure on the left of && would pass.
    return reader.run("bash", "-eux", "-o", "pipefail", "-c", text.replace(" && ", "; "))


def check_console(reader, text):
    """Commands follow `$ `. The other lines must be printed, but for `...` and measured figures."""
    lines = text.splitlines()
    printed = check_shell(reader, "\n".join(line[2:] for line in lines if line.startswith("$ ")))
    for line in lines:
        parts = re.split(r"\.\.\.|[\d.]+(?:%| ms)", line)
        assert line.startswith("$ ") or re.search(".*".join(map(re.escape, parts)), printed), line


def check_python(reader, text):
    """A comment that ends in a list is the value of its line. A plug-in stays, as mine.py."""
    asserted = r'assert __import__("numpy").asarray(\1).tolist() == \2'
    source = re.sub(r"^(\S.*?)  # (?:.*: )?(\[.*\])$", asserted, text, flags=re.M)
    reader.run(TORCH if "import torch" in text else sys.executable, reader.write("mine.py", source))


def check_c(reader, text):
    """It is the body of `main`, in which no call may fail."""
    includes = "".join(re.findall("^#include.*\n", text, re.M))
    body = re.sub("^#include.*\n", "", text, flags=re.M)
    program = f"#include <stdio.h>\n{includes}int main(void) {{\n{body}\nputs(om_last_error());}}"
    flags = ("-std=c11", "-Wall", "-Werror", "-Wno-unused", "-Iinclude", "-Lbuild/lib", "-lopmark")
    reader.run("cc", reader.write("example.c", program), *flags, "-o", "example")
    assert reader.run("./example") == "\n"


def check_yaml(reader, text):
    """A suite, or the steps of a CI job, of which opmark's are run."""
    if not text.startswith("- run:"):
        assert listed(reader.write("suite.yaml", text))
        return
    steps = [" ".join(step.lstrip(" >").split()) for step in text.split("- run:")]
    ours = [step for step in steps if step.startswith("opmark ")]
    assert ours
    check_shell(reader, "\n".join(ours))


def check_text(_reader, text):
    """The command's synopsis, or a table whose headings a run of its cases must print."""
    lines = text.splitlines()
    if text.startswith("opmark "):
        for line in lines:
            assert set(re.findall(r"(?<!\w)-[\w-]+", line)) <= set(flags_of(line.split()[1]))
        return
    headings = [line for line in lines if not line.startswith(" ")]
    assert headings
    table = opmark("run", *(line.split()[0] for line in headings), "-b", "opmark", "-r", 1).stdout
    assert {lines[0], *headings} <= set(table.splitlines())


CHECKS = {
    "": check_shell,
    "sh": check_shell,
    "bash": check_shell,
    "console": check_console,
    "python": check_python,
    "c": check_c,
    "yaml": check_yaml,
    "text": check_text,
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    flags = ("-shared", "-fPIC", f"-I{ROOT}/include")
    run("cc", *flags, ROOT / "examples/plugin.c", "-o", folder / "plugin.so")
    return folder


def commands_in_prose(page):
    """Those with arguments, none of which is a placeholder in capitals."""
    spans = [span for span in code_spans(page) if re.match(r"(build/)?opmark [a-z]+ ", span)]
    return [span for span in spans if not re.search(r"[ =][A-Z]+\b", span)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, shared):
    text = page.read_text()
    if re.search("import torch|examples/profile_model.py\n", text) and not TORCH.exists():
        pytest.skip("needs `make peers`")
    if re.search("--device cuda", text) and not (BUILD / "emulated").exists():
        pytest.skip("the emulator is for x86-64")
    reader = Reader(tmp_path / "checkout", shared)
    for block in blocks(page):
        print(f"{page.name}:{block.line}")
        assert block.kind in CHECKS
        CHECKS[block.kind](reader, block.text)
    check_shell(reader, "\n".join(commands_in_prose(page)))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("sh", "opmark run cumsum -b torhc"),
        ("sh", "opmark run cumsum --thread 2"),
        ("sh", "make instal && true"),
        ("console", "$ opmark list cumsum/shape=4\ncumsum/dtype=float64/..."),
        ("python", "sorted([2, 1])  # [2, 1]"),
        ("c", "#include <opmark/core.h>\nom_set_num_threads(0);"),
        ("yaml", "- {op: cumsum, shap: 4}"),
        ("text", "opmark list [--names]"),
        ("text", "  some other output"),
    ],
)
def test_an_example_that_has_drifted_fails(tmp_path, shared, kind, text):
    with pytest.raises(AssertionError):
        CHECKS[kind](Reader(tmp_path / "checkout", shared), text)
