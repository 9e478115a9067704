"""The harness from Python. Each function starts the opmark command; see docs/guide/python.md."""

import contextlib
import json
import math
import numbers
import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _command, _shipping
from ._command import Error, flags_of
from ._results import Comparison, Results
from ._shipping import Function

__all__ = ["Comparison", "Error", "Results", "bench", "compare", "run"]

_TIMING = ("time", "threads", "warmup", "timeout", "cold", "tf32", "max_memory", "budget", "strict")
_OF_CASE = {"flops": None, "bytes_moved": None, "tolerance": None, "variants": True}
_SHARED = (*_TIMING, "seed", "quiet", "verbose", *_OF_CASE)
_OF_BENCH, _OF_COMPARE = (*_SHARED, "runs", "rounds", "baseline"), (*_SHARED, "threshold")
_OF_REPORTS = ("baseline", "baselines", "summary")


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    if "OPMARK_WORKER_TIMEOUT" in os.environ:  # every worker has it
        raise Error(
            "a worker imported a module that calls opmark's harness; put that call under "
            "`if __name__ == '__main__':`"
        )
    with tempfile.TemporaryDirectory(prefix="opmark-") as folder:
        yield Path(folder)


def _results(lines: str, text: str, flags: Mapping[str, Any]) -> Results:
    results = Results(lines, text, flags_of({k: v for k, v in flags.items() if k in _OF_REPORTS}))
    if flags.get("strict"):
        results.check()
    return results


def run(*cases: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **flags: Any) -> Results:
    """Does what `opmark run` does, for suites, case ids and files.

    The keywords are the command's flags, as in `backends=["numpy", "opmark"], time=0.05`. With
    `strict=True` it calls `Results.check`. It raises `opmark.Error` on bad input.
    """
    listed = [[each] if isinstance(each, str | os.PathLike) else each for each in cases]
    arguments = [os.fspath(each) for entries in listed for each in entries]
    with _scratch() as folder:
        flags["output"] = flags.get("output") or folder / "results.jsonl"
        done = _command.start(["run", *flags_of(flags), "--", *arguments])
        return _results(Path(flags["output"]).read_text("utf-8"), done.output, flags)


def _split(
    first: Function,
    keywords: dict[str, Any],
    names: Sequence[str],
    kwargs: Mapping[str, Any] | None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns opmark's keywords, and the functions'."""
    flags = {name: keywords.pop(name) for name in names if name in keywords}
    for name in flags.keys() & _shipping.parameters_of(first).keys() if kwargs is None else ():
        warnings.warn(
            f"{name}= goes to opmark; kwargs={{'{name}': ...}} would pass it to the functions",
            stacklevel=4,
        )
    return {"quiet": True, **flags}, {**keywords, **(kwargs or {})}


def _without_files(lines: str, folder: Path) -> str:
    """The files that held the functions are gone when anyone reads the results."""
    kept = []
    for line in map(json.loads, lines.splitlines()):
        for key in ("operator_file", "operator_files"):
            line.pop(key, None)
        for backend in line.get("backends", ()):
            backend["name"] = backend["label"]
        if "command" in line:
            line["command"] = [word for word in line["command"] if str(folder) not in word]
        kept.append(json.dumps(line) + "\n")
    return "".join(kept)


def _measure(
    subcommand: str,
    functions: dict[str, Function],
    args: Sequence[Any],
    keywords: dict[str, Any],
    kwargs: Mapping[str, Any] | None,
) -> tuple[str, _command.Finished, dict[str, Any]]:
    """Returns the stored lines, how the command ended, and opmark's keywords."""
    first = next(iter(functions.values()))
    flags, kwargs = _split(
        first, keywords, _OF_BENCH if subcommand == "run" else _OF_COMPARE, kwargs
    )
    case = {name: flags.pop(name, default) for name, default in _OF_CASE.items()}
    for name in ("flops", "bytes_moved", "tolerance"):
        if case[name] is not None:
            if not isinstance(case[name], numbers.Real) or not 0 < case[name] < math.inf:
                raise Error(f"{name} must be a number above 0, not {case[name]!r}")
            case[name] = float(case[name])
    with _scratch() as folder:
        with _shipping.Shipment(folder) as shipment:
            files = {
                label: shipment.add_function(number, label, function)
                for number, (label, function) in enumerate(functions.items())
            }
            shipment.add_arguments(first, args, kwargs, case)
        stored = folder / "results.jsonl"
        own = {"backends": files, "device": shipment.device, "output": stored}
        # With --strict, a run refuses to start without one of its backends.
        own.update({"strict": True} if subcommand == "run" else {})
        words = [subcommand, *flags_of({**flags, **own}), str(next(iter(files.values())))]
        try:
            done = _command.start(words, python=True)
        except Error as error:
            message = re.sub(r"^(.*: CASES: )?function/\S+ ", "", str(error))
            message = message.replace(" fails on this case", " fails on these arguments", 1)
            for label, file in files.items():
                message = message.replace(str(file), label)
            raise Error(message) from None
        return _without_files(stored.read_text("utf-8"), folder), done, flags


def bench(
    functions: Function | Sequence[Function] | Mapping[str, Function],
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Results:
    """Verifies, times and ranks functions or modules on your own arguments.

    The first function defines the right answer. A dict gives them labels other than their names.
    These keywords are opmark's: time, runs, rounds, warmup, threads, cold, tf32, timeout, budget,
    max_memory, baseline, flops, bytes_moved, tolerance, variants, strict, seed, quiet and verbose.
    Any other keyword goes to the functions, and so do those in `kwargs`.
    """
    labelled = _shipping.labelled([functions] if callable(functions) else functions)
    if not labelled:
        raise ValueError("opmark.bench needs at least one function")
    lines, done, flags = _measure("run", labelled, args, keywords, kwargs)
    return _results(lines, done.output, flags)


def compare(
    old: Function,
    new: Function,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Comparison:
    """Says whether `new` is right, and whether it is slower than `old`, on your own arguments.

    `old` defines the right answer. `threshold` is the smallest change that counts, by default 0.03.
    The other keywords are those of `bench`, except runs, rounds and baseline.
    """
    if isinstance(old, list | tuple):
        raise TypeError("opmark.compare takes two functions, not a list: compare(old, new, x)")
    lines, done, _ = _measure("compare", _shipping.labelled([old, new]), args, keywords, kwargs)
    return Comparison(lines, done.output, done.status)
