"""Finds the calls on which a results file shows libopmark to beat PyTorch."""

import collections
import functools
import json
import os
import warnings
from typing import Any, NamedTuple

import torch

from .. import _command, _torch
from .._results import Results
from . import _cases, _host

_OURS = ("opmark", "torch-opmark")  # The later one decides if a run has both.
# Not the core count, which follows the process's affinity. Each case has its own thread count.
_IDENTITY = ("cpu", "cpu_family", "cpu_model")
_ADVICE = "Measure with `opmark run MODEL.yaml -b torch -b torch-opmark -o FILE` on this machine."


class Setting(NamedTuple):
    case: str
    threads: int
    cold: bool


def _identity(run: Any) -> tuple[Any, ...]:
    return tuple((run.get("machine") or {}).get(key) for key in _IDENTITY)


def _describe(identity: tuple[Any, ...]) -> str:
    if not any(identity):
        return "an unknown machine"
    return "{} (family {}, model {})".format(*identity)


@functools.cache
def _this_machine() -> tuple[Any, ...]:
    """The run line of a very short run describes it."""
    words = "run transpose/shape=1 -b opmark --runs=1 --rounds=1 --warmup=0 --format=json --quiet"
    output = _command.start(words.split(), shows_notices=False).output
    return _identity(json.loads(output)["runs"][0])


def _report(results: str | os.PathLike[str] | Results) -> Any:
    if isinstance(results, Results):
        return json.loads(results.report("json"))
    path = os.path.abspath(results)
    os.stat(path)
    try:
        return json.loads(_command.start(["report", path, "--format=json"]).output)
    except _command.Error as error:
        raise ValueError(str(error)) from None


def _wins(rows: dict[str, Any]) -> bool | None:
    """For the rows of one run and setting, by backend. None if there is nothing to compare."""
    ours = next((rows[name] for name in reversed(_OURS) if name in rows), None)
    theirs = rows.get("torch")
    if not ours or not theirs or theirs["status"] != "ok":
        return None
    if ours["status"] in ("unsupported", "skipped"):
        return None
    trusted = ours["status"] == "ok" and not ours.get("unranked")
    return bool(trusted and ours["time_ns"] < theirs["time_ns"])


def verdicts_in(results: str | os.PathLike[str] | Results) -> dict[Setting, bool]:
    """Whether we won, by the last run that has the setting. Raises ValueError if there is none."""
    report = _report(results)
    source = "the run" if isinstance(results, Results) else os.fspath(results)
    runs = report["runs"]
    if not any(_identity(run) == _this_machine() for run in runs):
        raise ValueError(
            f"{source} was measured on {_describe(_identity(runs[-1] if runs else {}))}, "
            f"but this is {_describe(_this_machine())}. {_ADVICE}"
        )
    cells: dict[tuple[int, Setting], dict[str, Any]] = collections.defaultdict(dict)
    for row in report["results"]:
        run = runs[row["run"]]
        on_cpu = row.get("device", "cpu") == "cpu"
        if on_cpu and _identity(run) == _this_machine() and _cases.can_replay(row["op"]):
            names = {each.get("label"): each.get("name") for each in run.get("backends", ())}
            setting = Setting(row["case"], row["threads"], bool(row.get("cold")))
            cells[row["run"], setting][names.get(row["backend"]) or row["backend"]] = row
    verdicts = {
        setting: won
        for (_, setting), rows in sorted(cells.items())
        if (won := _wins(rows)) is not None
    }
    if not verdicts:
        raise ValueError(
            f"{source} has nothing to compare: no case of an operator that libopmark can take was "
            f"measured on the CPU with both torch and torch-opmark (or opmark). {_ADVICE}"
        )
    counts = sorted({setting.threads for setting in verdicts})
    if (threads := torch.get_num_threads()) not in counts:
        warnings.warn(
            f"{source} was measured with --threads {','.join(map(str, counts))}, but PyTorch uses "
            f"{threads}. libopmark takes no call until torch.set_num_threads() matches.",
            stacklevel=3,
        )
    return verdicts


def winning_signatures(verdicts: dict[Setting, bool]) -> dict[int, str]:
    """With their operators' names. A call that one case wins and another loses is left out.

    Our kernels must be registered. They work out each signature from the call that the case makes,
    exactly as they later do for a model's calls."""
    noted: dict[bool, dict[int, str]] = {True: {}, False: {}}

    def rehearse() -> None:
        for setting, wins in verdicts.items():
            _torch.rehearse(setting.threads)
            _cases.replay(setting.case)
            noted[wins].update(_torch.rehearse(0))

    with warnings.catch_warnings(action="ignore"):
        _host.undisturbed(rehearse)
    return {key: name for key, name in noted[True].items() if key not in noted[False]}
