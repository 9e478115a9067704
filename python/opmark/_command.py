"""Starts the opmark command for the functions of the harness."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

BAD_INPUT, JUDGED = 2, (0, 1, 3, 4)  # exit statuses
_PATIENCE_S = 5  # for the command to end its workers
_SINGULARS = {name + "s": name for name in ("backend", "baseline", "dtype", "filter", "tag")}


class Error(Exception):
    """The command refused its input, or could not finish. The message says why."""

    __module__ = "opmark"


class Finished(NamedTuple):
    status: int
    output: str


def _program() -> Path:
    """A wheel holds the command, and a build tree has it above its python/ folder."""
    package = Path(__file__).absolute().parent
    for place in (package / "bin" / "opmark", package.parent.parent / "opmark"):
        if place.is_file():
            return place
    raise Error(f"the opmark command is missing beside {package}; `make` or pip installs both")


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags_of(keywords: Mapping[str, Any]) -> list[str]:
    """A list repeats its flag, and so does a dict, as NAME=VALUE."""
    words = []
    for name, value in keywords.items():
        if name == "shard" and isinstance(value, tuple):
            value = "/".join(map(str, value))
        if name == "threshold" and isinstance(value, float) and value < 1:
            value = f"{100 * value:.10g}%"
        if isinstance(value, Mapping):
            text = repr if name == "set" else _text
            value = [f"{key}={text(each)}" for key, each in value.items()]
        flag = "--" + _SINGULARS.get(name, name).replace("_", "-")
        values = value if isinstance(value, list | tuple | set | range) else [value]
        words += [f"{flag}={_text(each)}" for each in values if each is not None]
    return words


def _unread(log: IO[bytes], start: int) -> bytes:
    return os.pread(log.fileno(), os.fstat(log.fileno()).st_size - start, start)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """On SIGTERM the command ends its workers and all that they have started. If it is killed, the
    kernel kills the workers."""
    try:
        process.terminate()
        process.wait(_PATIENCE_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()


def start(
    words: Sequence[str], *, given: str = "", python: bool = False, shows_notices: bool = True
) -> Finished:
    """Runs the command to its end, with `given` as its input. With `python`, all Python workers run
    in this interpreter; otherwise it is the first that is tried.

    Its stderr is passed on through sys.stderr, which a notebook shows.
    """
    environment = {**os.environ, "OPMARK_OWN_PYTHON": sys.executable, "VIRTUAL_ENV": sys.prefix}
    environment.update({"OPMARK_PYTHON": sys.executable} if python else {})
    shown = 0
    with (
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as log,
    ):
        source.write(given.encode())
        source.seek(0)
        process = subprocess.Popen(
            [_program(), *words], stdin=source, stdout=output, stderr=log, env=environment
        )
        try:
            while process.returncode is None:
                notices = _unread(log, shown) if shows_notices else b""
                try:
                    process.wait(0.5)
                except subprocess.TimeoutExpired:  # so these were not its last words
                    sys.stderr.write(notices.decode(errors="replace"))
                    shown += len(notices)
        finally:
            _end(process)
        last_words = _unread(log, shown).decode(errors="replace")
        text = _unread(output, 0).decode(errors="replace")
    if process.returncode not in JUDGED:
        ending = f"the opmark command ended with status {process.returncode}"
        message = last_words.strip().removeprefix("opmark: ")
        raise Error(message if process.returncode == BAD_INPUT else f"{ending}. {message}".strip())
    sys.stderr.write(last_words if shows_notices else "")
    return Finished(process.returncode, text)
