"""Runs libFuzzer targets: run.py BUILD SECONDS [TARGET]...

Seeds are made from the repository's files. They, the corpus and any finding stay in BUILD."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def lines_of(*values: object) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def case_seeds(opmark: Path) -> list[str]:
    return subprocess.check_output(
        [opmark, "list", "every-operator", "quick"], text=True
    ).splitlines()


def suite_seeds(_: Path) -> Iterator[str]:
    """Whole files expand slowly, so their entries are seeds too."""
    for path in [*ROOT.glob("suites/*.yaml"), ROOT / "examples/suite.yaml"]:
        yield path.read_text()
        yield from re.findall(r"^ *- .*\n(?: +[^- ].*\n)*", path.read_text(), re.MULTILINE)


def event(name: str, start: int, arguments: list[Any]) -> dict[str, object]:
    """An argument is a scalar's text, or a tensor's type, lengths and strides."""
    rows = [("Scalar", [], [], a) if isinstance(a, str) else (*a, "") for a in arguments]
    keys = ["Input type", "Input Dims", "Input Strides", "Concrete Inputs"]
    columns = dict(zip(keys, zip(*rows, strict=True), strict=True))
    head = {"ph": "X", "cat": "cpu_op", "name": f"aten::{name}", "pid": 1, "tid": 1}
    return {**head, "ts": start, "dur": 9.5, "args": columns}


def trace_seeds(opmark: Path) -> Iterator[str]:
    """Each operator that has a mapping, with the arguments of each family."""
    x, turned = ("float", [2, 3], [3, 1]), ("float", [2, 3], [1, 2])
    codes, spectrum = ("c10::quint8", [2, 3], [3, 1]), ("c10::complex<float>", [2, 3], [3, 1])
    images = ("float", [1, 2, 2, 2], [8, 4, 2, 1])
    forms = [
        [x, turned, "1"],
        [x, "1", "2", "13", ""],
        [spectrum, "[1]", "0", "4"],
        [x, "[0, 1]", "0", "True"],
        [images, images, "0", "1", "True"],
        [images, images, images, "0", "1", "True", "[True, True]"],
        [("float", [1, 2, 3], [6, 3, 1]), "[1, 2, 2, 2]", "True"],
        [images, "[1, 2, 2, 2]", "True"],
        [("long int", [4], [1]), "1", "9", ""],
        [codes, codes],
    ]
    declared = json.loads(subprocess.check_output([opmark, "operators", "--format", "json"]))
    for name in sorted({each["event"] for entry in declared.values() for each in entry["aten"]}):
        for form in forms:
            yield lines_of({"traceEvents": [event("mm", 0, [x]), event(name, 5, form)]})


def results_seeds(opmark: Path) -> Iterator[str]:
    """The stored file, and its lines with other cases and with the members that it lacks."""
    text = (ROOT / "tests/command/format-1.jsonl").read_text()
    yield text
    run, first, second = map(json.loads, text.splitlines()[:3])
    uncovered = [{"name": "aten::mm", "count": 1, "ns": 500}]
    trace = {"file": "t.json", "total_ns": 900, "covered_ns": 400, "uncovered": uncovered}
    part = {**run, "plan": "1", "shard": {"index": 1, "count": 3}, "traces": [trace]}
    later = {**part, "shard": {"index": 2, "count": 3}, "resumed": True, "gpu": {"name": "H100"}}
    for op, case in {case.split("/")[0]: case for case in case_seeds(opmark)}.items():
        named = {"case": case, "op": op, "name": f"{op}_N8", "tags": ["short"], "flops": 9}
        traced = {**named, "count": 2, "trace_ns": 400}
        wrong = {"backend": "torch", "status": "wrong", "reason": "why"}
        yield lines_of(run, first | named, second | named)
        yield lines_of(part, first | traced, later, second | traced, second | traced | wrong)


def worker_seeds(_: Path) -> Iterator[str]:
    greeting = {"version": "1", "operators": ["cumsum", "copy"], "threads": 1, "python": "python"}
    loaded, prepared = {"tensors": [4096, 8192]}, {"method": "loop", "allocates": False}
    timed = {"batches_ns": [900.0, 1100.0], "ungated": False, **loaded}
    yield lines_of(greeting | {"gpu": {"name": "H100", "l2_bytes": 1}}, prepared | timed)
    for last in [timed, {"unsupported": "why"}, {"wrong": "why"}, {"crashed": "", "broken": True}]:
        yield lines_of(greeting, loaded, prepared, timed, timed, last)
    yield lines_of({"missing": "why"})


# For each target: its seeds, the folders whose words make its dictionary, and its longest input.
TARGETS: dict[str, tuple[Callable[[Path], Iterable[str]], str, int]] = {
    "case": (case_seeds, "model ops", 400),
    "suite": (suite_seeds, "sources/suite model ops", 4000),
    "trace": (trace_seeds, "sources/trace ops", 4000),
    "results": (results_seeds, "results report compare", 8000),
    "worker": (worker_seeds, "measure process results", 2000),
}
ODD_NUMBERS = ["0", "-1", "1e308", "1e-320", "2147483648", "4294967296", str(2**53), str(2**63 - 1)]


def dictionary(folders: str) -> str:
    sources = [
        path for folder in folders.split() for path in (ROOT / "tool" / folder).rglob("*.[ch]")
    ]
    words = {w for path in sources for w in re.findall(r'"([\w:<> ]{1,30})"', path.read_text())}
    return "".join(f'"{word}"\n' for word in [*sorted(words), *ODD_NUMBERS] if word.isascii())


def fuzz(build: Path, seconds: str, target: str) -> bool:
    seeds, folders, longest = TARGETS[target]
    folder = build / target
    for name in ("corpus", "seeds"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(build / "opmark")):
        (folder / "seeds" / str(number)).write_text(seed)
    (folder / "words").write_text(dictionary(folders))
    flags = [f"-max_total_time={seconds}", f"-max_len={longest}", "-dict=words", "-timeout=60"]
    flags += ["-close_fd_mask=2", "-entropic_scale_per_exec_time=1", "-print_final_stats=1"]
    command = [str(build / "tests/fuzz" / f"fuzz_{target}"), *flags, "corpus", "seeds"]
    with (folder / "log").open("w") as log:
        passed = subprocess.call(command, cwd=folder, stdout=log, stderr=log) == 0
    text = (folder / "log").read_text(errors="replace")
    ending = re.findall(r"^(?:Done \d+ runs|SUMMARY|.*Test unit written).*", text, re.MULTILINE)
    print(f"{target}: {'passed' if passed else 'FAILED'}, see {folder}/log", *ending, sep="\n  ")
    return passed


if __name__ == "__main__":
    each = partial(fuzz, Path(sys.argv[1]).resolve(), sys.argv[2])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(each, sys.argv[3:] or TARGETS))
    sys.exit(not all(outcomes))
