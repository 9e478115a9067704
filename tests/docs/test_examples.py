"""Runs every example of the manual, page by page, in a folder that looks like a reader's checkout.

The word after a block's opening fence selects its check from CHECKS. stand_ins.py and short_run.py
make the shell commands finish quickly.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pages import MANUAL, blocks, code_spans, name_of
from shell import run
from short_run import flags_of
from stand_ins import ENOUGH, STAND_INS, TORCH
from support import BUILD, ENVIRONMENT, ROOT, listed, opmark

USERS_PLUGINS = ("old.so", "new.so", "kernel.so", "../base/kernel.so")
# A folder with a model's name takes the place of its download.
SMALL_BERT = """
import transformers
sizes = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2)
model = transformers.BertForSequenceClassification(transformers.BertConfig(**sizes))
model.save_pretrained("google-bert/bert-base-uncased")
"""


class Reader:
    """A built checkout, with the files that the docs assume a reader has written."""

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
        """Runs a command that must succeed, and returns all that it printed."""
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, cwd=self.folder, env=self.env, timeout=300, **merged)
        assert done.returncode in (0, ENOUGH), done.stdout[-3000:]
        return done.stdout


def check_shell(reader, text):
    # Under -e alone, a failure on the left of && would pass.
    return reader.run("bash", "-eux", "-o", "pipefail", "-c", text.replace(" && ", "; "))


def check_console(reader, text):
    """Runs the lines after `$ `. They must print the others, except `...` and measured figures."""
    lines = text.splitlines()
    printed = check_shell(reader, "\n".join(line[2:] for line in lines if line.startswith("$ ")))
    for line in lines:
        parts = re.split(r"\.\.\.|[\d.]+(?:%| ms)", line)
        assert line.startswith("$ ") or re.search(".*".join(map(re.escape, parts)), printed), line


def check_python(reader, text):
    """Runs the code. If a line's comment ends in a list, the line must have that value.

    The code is saved as mine.py, so that a later command can use it as a plug-in.
    """
    asserted = r'assert __import__("numpy").asarray(\1).tolist() == \2'
    source = re.sub(r"^(\S.*?)  # (?:.*: )?(\[.*\])$", asserted, text, flags=re.M)
    reader.run(TORCH if "import torch" in text else sys.executable, reader.write("mine.py", source))


def check_c(reader, text):
    """Compiles the code as the body of `main`, and runs it. No call of the library may fail."""
    includes = "".join(re.findall("^#include.*\n", text, re.M))
    body = re.sub("^#include.*\n", "", text, flags=re.M)
    program = f"#include <stdio.h>\n{includes}int main(void) {{\n{body}\nputs(om_last_error());}}"
    flags = ("-std=c11", "-Wall", "-Werror", "-Wno-unused", "-Iinclude", "-Lbuild/lib", "-lopmark")
    reader.run("cc", reader.write("example.c", program), *flags, "-o", "example")
    assert reader.run("./example") == "\n"


def check_yaml(reader, text):
    """A suite must list its cases. Of the steps of a CI job, those that call opmark are run."""
    if not text.startswith("- run:"):
        assert listed(reader.write("suite.yaml", text))
        return
    steps = [" ".join(step.lstrip(" >").split()) for step in text.split("- run:")]
    ours = [step for step in steps if step.startswith("opmark ")]
    assert ours
    check_shell(reader, "\n".join(ours))


def check_synopsis(lines):
    """Each command must have the flags that its line shows."""
    for line in lines:
        assert set(re.findall(r"(?<!\w)-[\w-]+", line)) <= set(flags_of(line.split()[1]))


def check_table(lines):
    """A run of the table's cases must print the same column headings and case headings."""
    headings = [line for line in lines if not line.startswith(" ")]
    assert headings
    table = opmark("run", *(line.split()[0] for line in headings), "-b", "opmark", "-r", 1).stdout
    assert {lines[0], *headings} <= set(table.splitlines())


def check_text(_reader, text):
    """Text that is neither a synopsis nor a table of results is a formula or a diagram."""
    if re.match(r"opmark \w+ ", text):
        check_synopsis(text.splitlines())
    elif re.search(r"vs fastest|^\w+/\w+=\S+ .* thread", text, re.M):
        check_table(text.splitlines())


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
    """The opmark commands inside sentences that have arguments, but no placeholder in capitals."""
    spans = [span for span in code_spans(page) if re.match(r"(build/)?opmark [a-z]+ ", span)]
    return [span for span in spans if not re.search(r"[ =][A-Z]+\b", span)]


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_the_examples_run(page, tmp_path, shared):
    text = page.read_text()
    if (
        re.search(r"import torch|examples/profile_model.py\n|opmark .*(aten\.|record|models)", text)
        and not TORCH.exists()
    ):
        pytest.skip("needs `make peers`")
    if re.search("--device cuda", text) and not (BUILD / "emulated").exists():
        pytest.skip("the emulator is for x86-64")
    reader = Reader(tmp_path / "checkout", shared)
    if "examples/bert.py" in text:
        reader.run(TORCH, "-c", SMALL_BERT)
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
        ("text", "  time  vs fastest"),
        ("text", "  other columns\ncumsum/dtype=float32/shape=4  32 B, 1 thread"),
    ],
)
def test_an_example_that_has_drifted_fails(tmp_path, shared, kind, text):
    with pytest.raises(AssertionError):
        CHECKS[kind](Reader(tmp_path / "checkout", shared), text)
