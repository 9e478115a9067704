"""What the harness returns. The command makes every report from the stored lines."""

import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _command

_FORMATS = {".txt": "table", ".md": "md", ".markdown": "md", ".html": "html", ".htm": "html"}
_FORMATS |= {".csv": "csv", ".json": "json", ".jsonl": "jsonl"}
_FAILURES = ("wrong", "crashed", "timeout")


class _Stored:
    def __init__(self, lines: str, text: str, report_flags: Sequence[str] = ()) -> None:
        self._lines, self._text, self._report_flags = lines, text, list(report_flags)

    def report(self, format: str = "table") -> str:
        """The text of `opmark report --format FORMAT`, or with "jsonl" the results file's."""
        if format == "jsonl":
            return self._lines
        words = ["report", "-", f"--format={format}", *self._report_flags]
        return _command.start(words, given=self._lines, shows_notices=False).output

    def save(
        self, path: str | os.PathLike[str], format: str | None = None, *, overwrite: bool = False
    ) -> None:
        """Writes a report or the results file, in the format that the extension names.

        As with the command, a file that is not empty is replaced only with `overwrite`.
        """
        path = Path(path).expanduser()
        format = format or _FORMATS.get(path.suffix.lower())
        if not format:
            raise ValueError(f"{path} must end in one of {', '.join(_FORMATS)}, or give format=")
        if not overwrite and path.is_file() and path.stat().st_size:
            raise FileExistsError(f"{path} exists; overwrite=True replaces it")
        path.write_bytes(self.report(format).encode())

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str:
        return self.report("notebook")


class Results(_Stored):
    """The results of `opmark.run` or `opmark.bench`. They print as the table."""

    __module__ = "opmark"

    @functools.cached_property
    def _json(self) -> Any:
        flags = [flag for flag in self._report_flags if not flag.startswith("--summary")]
        return json.loads(_Stored(self._lines, "", flags).report("json"))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One dict per backend and case: the results file's fields, and those that reports add."""
        return list(self._json["results"])

    @property
    def models(self) -> list[dict[str, Any]]:
        """For a recording or a trace, the `models` of the JSON report."""
        return list(self._json["models"])

    def check(self) -> None:
        """Raises AssertionError if a backend was wrong, crashed, timed out or skipped a case."""
        __tracebackhide__ = True  # for pytest
        faults = [
            f"{row['backend']} on {row['case']}: {row['status']}: {row.get('reason', '')}"
            for row in self.rows
            if row["status"] in (*_FAILURES, "skipped")
        ]
        if faults:
            raise AssertionError("\n".join(faults))


class Comparison(_Stored):
    """The result of `opmark.compare`. `ratio` is the new time divided by the old one, or None if a
    side has no time."""

    __module__ = "opmark"

    def __init__(self, lines: str, text: str, status: int) -> None:
        super().__init__(lines, text)
        self._status = status
        found = json.loads(self.report("json"))
        cases = found["cases"]
        order = (*_FAILURES, "skipped", "unsupported", "slower", "inconclusive", "same", "faster")
        worst = min(cases, key=lambda case: order.index(case["verdict"]))
        self.verdict: str = worst["verdict"]
        self.reason: str = worst.get("reason", "")
        self.ratio: float | None = worst.get("ratio")
        self.interval: tuple[float | None, float | None]
        self.interval = worst.get("ratio_low"), worst.get("ratio_high")

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One dict per side and thread count, with the results file's fields."""
        lines = map(json.loads, self._lines.splitlines())
        return [line for line in lines if line["type"] == "result"]

    def check(self) -> None:
        """Raises AssertionError unless the new function is right and not slower.

        An inconclusive comparison passes, unless it was made with `strict=True`.
        """
        __tracebackhide__ = True  # for pytest
        if self._status != 0:
            raise AssertionError(f"the verdict is '{self.verdict}'\n{self}")
