"""Runs a documented opmark command for real, but briefly.

Only the command's cheapest case runs. The peers have their own tests, so libopmark replaces them,
or eager PyTorch where the cases need it.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import BUILD, OPMARK, listed, opmark

BRIEFLY = {
    "run": "--runs 1 --warmup 0 --max-memory 512MB",
    "compare": "--time 0.01 --threshold 9000%",
    "cliffs": "--budget 0.2",
    "calibrate": "--identical-runs 1 --slowed-runs 0 --time 0.01",
}
# Errors that are caused by shortening: a results file with one case, or a tiny budget.
TOO_BRIEF = {"report": "passes the filters", "cliffs": "was drawn"}
ALWAYS_THERE = ("opmark", "opmark-py", "numpy")


def flags_of(command):
    """Each flag, and whether it takes a value."""
    pattern = r"^ +(?:(-\w), )?(--\S+)( [A-Z]| on\|off)?"
    found = re.findall(pattern, opmark(command, "--help").stdout, re.M)
    return {flag: bool(value) for *names, value in found for flag in names if flag}


def split(command, words):
    """Returns the positional arguments, and each flag as [name] or [name, value]."""
    known, rest, arguments, flags = flags_of(command), iter(words), [], []
    for word in rest:
        if not word.startswith("-"):
            arguments.append(word)
        elif "=" in word:
            flags.append(word.split("=", 1))
        else:
            flags.append([word, next(rest)] if known.get(word, True) else [word])
    return arguments, flags


def without_peer(backend, replacement):
    label, _, name = backend.partition("@")[0].rpartition("=")
    peers = set(opmark("backends", "--names").stdout.split()) - set(ALWAYS_THERE)
    return f"{label or name}={replacement}" if name in peers else backend


def needs_pytorch(argument):
    path = Path(argument)
    text = (
        path.read_text() if path.suffix in (".yaml", ".json", ".py") and path.exists() else argument
    )
    return argument == "models" or re.search(r"aten[.:]|class Model|operator_benchmark", text)


def cheapest_case(arguments, flags):
    """Flags that select the cheapest case. With one shard per case, it is the last shard."""
    selecting = {*flags_of("list"), "--benchmark_filter"} - {"--shard"}
    selection = [word for flag in flags if flag[0] in selecting for word in flag]
    count = len(listed(*arguments or ["quick"], *selection))
    return ["--shard", f"{count}/{count}"]


def supply_results(arguments):
    """Creates the results files that the docs assume a reader has, and returns their paths.

    All are copies of one run, so that noise cannot make one slower than another.
    """
    missing = [Path(name) for name in arguments if not Path(name).exists()]
    backends = [f"--backend={name}=opmark" for name in ("opmark", "numpy", "torch")]
    for path in missing[:1]:
        opmark("run", "cumsum/shape=64", *backends, "--runs", 6, "-o", path)
    for path in missing[1:]:
        shutil.copy(missing[0], path)
    return missing


def main(command, *words):
    if command not in (*BRIEFLY, "report"):
        return subprocess.call([OPMARK, command, *words])
    arguments, flags = split(command, words)
    backends = [flag for flag in flags if flag[0] in ("-b", "--backend")]
    replacement = "torch" if any(map(needs_pytorch, arguments)) else "opmark"
    for flag in backends:
        flag[1] = without_peer(flag[1], replacement)
    stored = command == "report" or (command == "compare" and not backends)
    own_operator = any(argument.endswith(".py") for argument in arguments)

    added = [] if stored else BRIEFLY[command].split()
    if command == "run" and replacement == "torch":  # its reference needs memory too
        added[-1] = "2GB"
    if command == "calibrate":
        added.append("cumsum/shape=64")
    if command in ("run", "compare") and not stored:
        added += cheapest_case(arguments, flags)
    if command == "run" and not own_operator:  # an example has a wrong kernel on purpose
        added += ["--strict"] if backends else ["--strict", "-b", replacement]

    on_gpu = any(flag[0] == "--device" and flag[1].startswith("cuda") for flag in flags)
    program = BUILD / "emulated/opmark" if on_gpu else OPMARK
    supplied = supply_results(arguments) if stored else []
    line = [program, command, *arguments, *(word for flag in flags for word in flag), *added]
    done = subprocess.run(line, stderr=subprocess.PIPE, text=True, check=False)
    for path in supplied:
        path.unlink()
    sys.stderr.write(done.stderr)
    return 0 if command in TOO_BRIEF and TOO_BRIEF[command] in done.stderr else done.returncode
