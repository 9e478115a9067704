"""One line that makes PyTorch use libopmark's kernels: `opmark.torch.accelerate()`."""

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from . import _host, _registry
from ._registry import operators

if TYPE_CHECKING:
    from .._results import Results

__all__ = ["Served", "accelerate", "operators"]

_lock = threading.RLock()
_open: list["Served"] = []  # The last one decides what is taken.


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def _follow_latest() -> None:
    with _host.refusing():
        _registry.serve(*(_open[-1]._choice if _open else ((), None)))


class Served:
    """What `accelerate` returns. Leaving it as a `with` block is the same as calling `undo`."""

    def __init__(self, chosen: frozenset[str], signatures: frozenset[int] | None) -> None:
        self._choice = chosen, signatures
        self._before = self._after = _registry.taken_so_far()

    @property
    def counts(self) -> dict[str, int]:
        """The calls that libopmark has taken, by operator name, the most frequent first."""
        after = _registry.taken_so_far() if self in _open else self._after
        return dict((after - self._before).most_common())

    def undo(self) -> None:
        """Gives the operators back to PyTorch, unless another `accelerate` is still in force."""
        with _lock:
            if self in _open:
                self._after = _registry.taken_so_far()
                _open.remove(self)
                _follow_latest()

    def __enter__(self) -> Self:
        if self not in _open:
            raise RuntimeError("this acceleration has been undone; call accelerate() again")
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def __repr__(self) -> str:
        return f"<opmark.torch.Served, {'in force' if self in _open else 'undone'}: {self.counts}>"


def _start(chosen: frozenset[str], signatures: frozenset[int] | None) -> Served:
    served = Served(chosen, signatures)
    _open.append(served)
    try:
        _follow_latest()
    except BaseException:
        served.undo()
        raise
    return served


def _named(names: Iterable[str]) -> frozenset[str]:
    known = operators()
    chosen = frozenset([names] if isinstance(names, str) else names)
    if unknown := sorted(map(repr, chosen.difference(known))):
        raise ValueError(f"libopmark has no {', '.join(unknown)}; it has {', '.join(known)}")
    return chosen


def accelerate(
    results: "str | os.PathLike[str] | Results | None" = None, *, only: Iterable[str] | None = None
) -> Served:
    """Makes PyTorch use libopmark on the CPU, in all threads, until the result is undone.

    With `results`, from `opmark run` or `opmark.run`, it takes only the calls that were measured to
    beat PyTorch on this machine. `only` limits it to some of the `operators()`.
    """
    with _lock:
        _host.connect()
    everything = frozenset(operators())
    chosen = everything if only is None else _named(only)
    if results is None:
        with _lock:
            return _start(chosen, None)
    from . import _measured

    verdicts = _measured.verdicts_in(results)
    with _lock:
        with _start(everything, frozenset()):
            signatures = _measured.winning_signatures(verdicts)
        winners = {f"aten.{name}{end}" for name in signatures.values() for end in ("", "_")}
        return _start(chosen & winners, frozenset(signatures))
