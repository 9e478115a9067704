"""Lists the public interface, one promise a line. Run it to record additions in released.txt."""

import ast
import re
import subprocess
import tempfile
from pathlib import Path

from support import BUILD, ROOT, opmark

RELEASED = ROOT / "tests/released.txt"
HEADERS = sorted((ROOT / "include/opmark").glob("*.h"))


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def c_promises():
    text = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.S)
    figures = [
        name
        for body in re.findall(r"\benum\b[\w ]*\{(.*?)\}", text, re.S)
        for name in re.findall(r"(?:^|,)\s*(OM_\w+)", body)
        if not name.endswith("_COUNT")
    ]
    for body, name in re.findall(r"typedef struct \w* ?\{(.*?)\} (\w+);", text, re.S):
        fields = re.findall(r"(\w+)(?:\[\w+\])?[,;]", re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body))
        figures += [f"sizeof({name})", *(f"offsetof({name}, {field})" for field in fields)]
    source = "".join(f'#include "{path}"\n' for path in ("stddef.h", "stdio.h", *HEADERS))
    prints = "".join(f'printf("c {figure} = %ld\\n", (long){figure});' for figure in figures)
    exported = output_of("nm", "-D", "--defined-only", BUILD / "lib/libopmark.so").split()[2::3]
    with tempfile.TemporaryDirectory() as folder:
        program, main, prototypes = (Path(folder, name) for name in ("main", "main.c", "list"))
        main.write_text(f"{source}int main(void) {{ {prints} }}")
        output_of("gcc", f"-I{ROOT}/include", main, "-o", program, "-aux-info", prototypes)
        yield from output_of(program).splitlines()
        for prototype, name in re.findall(r"extern (.*?\b(om_\w+) \(.*);", prototypes.read_text()):
            if name in exported:
                yield f"c {prototype}"


def signature_promises(name, arguments):
    """Only a parameter with a default may be added, so each of those has a line of its own."""
    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    places = [*map(str, range(len(positional))), *["keyword"] * len(arguments.kwonlyargs)]
    required = []
    for place, parameter, default in zip(
        places, positional + arguments.kwonlyargs, defaults + arguments.kw_defaults, strict=True
    ):
        if default is None:
            required.append(parameter.arg)
        else:
            yield f"python {name} {place}: {parameter.arg}={ast.unparse(default)}"
    yield f"python {name}({', '.join(required)})"


def python_promises(prefix, body):
    for node in body:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or re.match("_[a-zA-Z]", node.name):
            continue
        if isinstance(node, ast.ClassDef):
            yield from python_promises(f"{prefix}.{node.name}", node.body)
        else:
            yield from signature_promises(f"{prefix}.{node.name}", node.args)


def package_promises():
    import opmark as package

    sources = [*(ROOT / "python/opmark").glob("*.pyi"), *(ROOT / "python/opmark").glob("*.py")]
    bodies = {path.stem: ast.parse(path.read_text()).body for path in sources}
    for module in (package, package.fft, package.random, package.cuda):
        for name in module.__all__:
            yield f"python {module.__name__}.{name}"
            home = getattr(getattr(module, name), "__module__", "").rpartition(".")[2]
            body = bodies.get(home, []) + bodies.get(f"_{home}", [])
            nodes = [node for node in body if getattr(node, "name", None) == name]
            yield from python_promises(module.__name__, nodes)


def command_promises():
    for command in re.findall(r"^  opmark (\w+) +(?:\[|[A-Z]| )", opmark("--help").stdout, re.M):
        for line in opmark(command, "--help").stdout.splitlines():
            if found := re.match(r" +(?:(-\w), )?(--[\w-]+)", line):
                yield from (f"opmark {command} {flag}" for flag in found.groups() if flag)


def promises():
    return {*c_promises(), *package_promises(), *command_promises()}


if __name__ == "__main__":
    lines = promises() | set(RELEASED.read_text().splitlines())
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(lines)))
