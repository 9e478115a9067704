"""The file of a recording: a suite in YAML, whose texts and entries are written as JSON."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

_FIRST_LINE = "# A model's calls, from `opmark record`. Replay them with `opmark run`.\n"
# Below the limits of a suite, which are 100,000 cases and 16 MiB.
_MOST_CASES = 50_000
_MOST_BYTES = 12 << 20


@dataclass
class Calls:
    """Counts and times, by a case's id or by an operator's name."""

    counts: Counter[str] = field(default_factory=Counter)
    ns: Counter[str] = field(default_factory=Counter)

    def add(self, key: str, count: int, ns: float) -> None:
        self.counts[key] += count
        self.ns[key] += round(ns)


@dataclass
class Contents:
    description: str
    threads: int
    on_gpu: bool = False
    cases: Calls = field(default_factory=Calls)
    uncovered: Calls = field(default_factory=Calls)
    approximate: set[str] = field(default_factory=set)  # ids
    notes: list[str] = field(default_factory=list)

    @property
    def total_ns(self) -> int:
        return sum(self.cases.ns.values()) + sum(self.uncovered.ns.values())


def _quoted(text: str) -> str:
    return json.dumps("".join(letter if " " <= letter <= "~" else "?" for letter in text))


def _entry(key: str, name: str, calls: Calls, more: str = "") -> str:
    return f"- {{count: {calls.counts[name]}, ns: {calls.ns[name]}, {key}: {_quoted(name)}{more}}}"


def _listed(key: str, lines: list[str]) -> list[str]:
    return [f"{key}:", *lines] if lines else [f"{key}: []"]


def _text(contents: Contents, unfinished: str | None) -> str:
    cases: list[str] = []
    size = 0
    uncovered = Calls(contents.uncovered.counts.copy(), contents.uncovered.ns.copy())
    for case, ns in contents.cases.ns.most_common():
        tags = ", tags: [approximate, portable]" if case in contents.approximate else ""
        line = _entry("case", case, contents.cases, tags)
        if len(cases) < _MOST_CASES and size + len(line) <= _MOST_BYTES:
            cases.append(line)
            size += len(line)
        else:
            uncovered.add("calls beyond the size of a suite", contents.cases.counts[case], ns)
    missed = [_entry("name", name, uncovered) for name, _ in uncovered.ns.most_common()]
    lines = [
        *([f"unfinished: {_quoted(unfinished)}"] if unfinished else []),
        f"description: {_quoted(contents.description)}",
        f"device: {'cuda' if contents.on_gpu else 'cpu'}",
        *([] if contents.on_gpu else [f"threads: [{contents.threads}]"]),
        f"total_ns: {contents.total_ns}",
        *_listed("notes", [f"- {_quoted(note)}" for note in contents.notes]),
        *_listed("uncovered", missed),
        *_listed("cases", cases),
    ]
    return _FIRST_LINE + "\n".join(lines) + "\n"


def say(message: str) -> None:
    print(f"opmark: {message}", file=sys.__stderr__, flush=True)


def _duration(ns: int) -> str:
    return f"{ns / 1e9:.1f} s" if ns >= 1e9 else f"{ns / 1e6:.3g} ms"


class Output:
    """Is checked before the model runs, so that a long run never ends with nowhere to write."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = Path(path).absolute()  # the script may change its folder
        if self.path.is_dir():
            raise IsADirectoryError(f"cannot write {self.name}: it is a folder")
        self.is_stream = self.path.exists() and not self.path.is_file()
        if not self.is_stream:
            self.path = self.path.resolve()
            if not self.path.parent.is_dir():
                raise FileNotFoundError(f"cannot write {self.name}: its folder does not exist")
        places = [self.path] * self.path.exists() + [self.path.parent] * (not self.is_stream)
        if not all(os.access(place, os.W_OK) for place in places):
            raise PermissionError(f"cannot write {self.name}: permission denied")

    def _starts_with(self, text: str) -> bool:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(len(text)) == text

    def is_free(self) -> bool:
        """Whether writing would replace nothing, or only an unfinished recording."""
        if not self.path.is_file() or self.path.stat().st_size == 0:
            return True
        return self._starts_with(_FIRST_LINE + "unfinished:")

    def holds_recording(self) -> bool:
        return self._starts_with(_FIRST_LINE)

    def write(self, contents: Contents, unfinished: str | None) -> str:
        """`unfinished` says why the model did not end by itself. Such a recording replaces no
        finished file, but goes beside it. Returns a sentence about what was written."""
        path, name, number = self.path, self.name, 0
        while unfinished and not Output(path).is_free():
            number += 1
            path = self.path.with_suffix(f".unfinished{number}{self.path.suffix}")
            name = str(path)
        text = _text(contents, unfinished)
        if self.is_stream:
            path.write_text(text)
        else:
            draft = path.with_name(f".opmark-{os.getpid()}-{id(self)}")
            try:
                draft.write_text(text)
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        calls = sum(contents.cases.counts.values()) + sum(contents.uncovered.counts.values())
        return (
            f"{name} holds {calls} calls as {len(contents.cases.counts)} cases, with "
            f"{_duration(contents.total_ns)} of operator time"
            + (f"; {unfinished}" if unfinished else "")
        )
