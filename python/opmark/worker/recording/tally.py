"""Adds up the calls of a recording, and turns them into cases."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch

from ..aten_torch import OpOverload
from ..operators.aten.ids import Facts, case_id
from ..operators.aten.model_calls import Arguments, portable, runs_on_cpu
from .clocks import Times
from .forms import Form, Numbers, tensors_in, thawed
from .memory import Cache, Weight
from .output import Contents
from .ranges import Range

# Calls that differ only in their Numbers are separate cases. More than so many become one.
_MOST_VARIANTS = 4
# A foreach or fused call on more tensors per list is cut into parts, which a case can hold.
_LONGEST_LIST = 256


@dataclass
class Use:
    """What one call has shown about one of its tensors."""

    weight: Weight | None
    is_written: bool
    needs_gradient: bool
    range: Range | None = None
    is_cold: bool = False
    first_seen_in: Cache | None = None  # if that has not yet been full, and has never held it


@dataclass
class _Uses:
    """The same for all the calls of a form."""

    weights: set[Weight] = field(default_factory=set)
    range: Range | None = None
    cold_calls: int = 0
    first_uses: Counter[Cache] = field(default_factory=Counter)

    def add(self, use: Use) -> None:
        if use.weight:
            self.weights.add(use.weight)
        if use.range:
            self.range = use.range.joined(self.range)
        self.cold_calls += use.is_cold
        if use.first_seen_in:
            self.first_uses[use.first_seen_in] += 1

    def is_cold(self, calls: int) -> bool:
        """The step before a tensor's first use was like this one, so it has left the cache if this
        one has filled the cache."""
        first = sum(count for cache, count in self.first_uses.items() if cache.has_overflowed)
        return 2 * (self.cold_calls + first) > calls


class Tally:
    """The calls of one form."""

    def __init__(self) -> None:
        self.counts: Counter[Numbers] = Counter()
        self.times: dict[Numbers, Times] = defaultdict(Times)
        self.uses: dict[int, _Uses] = defaultdict(_Uses)  # by the tensors' places

    def add(self, numbers: Numbers, uses: list[Use]) -> Times:
        if len(self.counts) > _MOST_VARIANTS:
            numbers = next(iter(self.counts))
        self.counts[numbers] += 1
        for place, use in enumerate(uses):
            self.uses[place].add(use)
        return self.times[numbers]

    def variants(self) -> list[tuple[Numbers, int, float]]:
        """Each with its count and its time."""
        found = [(each, n, n * self.times[each].per_call_ns()) for each, n in self.counts.items()]
        if len(found) <= _MOST_VARIANTS:
            return found
        numbers, counts, times = zip(*found)
        return [(numbers[0], sum(counts), sum(times))]


def _parts(op: OpOverload, given: Arguments) -> Iterator[tuple[Arguments, float]]:
    """Each with its share of the call's time."""
    lists = {name: value for name, value in given.items() if isinstance(value, list) and value}
    length = max(map(len, lists.values()), default=0)
    if length <= _LONGEST_LIST or not op.name().startswith(("aten::_foreach_", "aten::_fused_")):
        yield given, 1
        return
    for first in range(0, length, _LONGEST_LIST):
        part = {name: value[first : first + _LONGEST_LIST] for name, value in lists.items()}
        own, every = (sum(x.numel() for _, x in tensors_in(each)) for each in (part, lists))
        yield {**given, **part}, own / max(every, 1)


def _lengths(given: Arguments) -> list[int]:
    """Every number that could be the bound of the call's indices."""
    shapes = [n for _, tensor in tensors_in(given) for n in (*tensor.shape, tensor.numel())]
    numbers = [n for each in given.values() for n in (each if isinstance(each, list) else [each])]
    return shapes + [n for n in numbers if isinstance(n, int)]


def _holds_free_text(value: object) -> bool:
    """More than the name of a mode: it may be a prompt for a tokenizer, or a path."""
    if isinstance(value, list):
        return any(map(_holds_free_text, value))
    return isinstance(value, str) and not re.fullmatch(r"\w{0,24}", value, re.ASCII)


class Recording:
    """With `skips_set_up` it is of a whole script, and leaves out what only prepares the model."""

    def __init__(self, subject: str, skips_set_up: bool = False) -> None:
        self.subject, self.skips_set_up = subject, skips_set_up
        self.has_begun = not skips_set_up  # the model's work has
        self.has_backward = False
        self.threads = 0
        self.notes: dict[str, None] = {}
        self._forms: dict[Form, Tally] = {}
        self._preparing: dict[Form, Tally] = {}  # the making of tensors, before the work began
        self._missed: dict[tuple[str, bool], list[float]] = defaultdict(lambda: [0, 0])
        self._updated: set[Weight] = set()
        self._differentiated: set[Weight] = set()

    def add(self, form: Form, numbers: Numbers, uses: list[Use], prepares: bool) -> Times:
        """Returns the place for the call's time."""
        is_left_out = prepares and not self.has_begun
        forms = self._preparing if is_left_out else self._forms
        tally = forms.get(form) or forms.setdefault(form, Tally())
        for use in uses:
            if use.weight and use.is_written and not is_left_out:
                self._updated.add(use.weight)
            if use.weight and use.needs_gradient:
                self._differentiated.add(use.weight)
        return tally.add(numbers, uses)

    def miss(self, name: str, on_gpu: bool, ns: float) -> None:
        """Adds a call that no case can hold."""
        self._missed[name, on_gpu][0] += 1
        self._missed[name, on_gpu][1] += ns

    def _facts(self, uses: _Uses, calls: int, tensor: torch.Tensor, given: Arguments) -> Facts:
        is_trained = uses.weights & self._updated or (
            self.has_backward and uses.weights & self._differentiated
        )
        facts = Facts(constant=bool(uses.weights) and not is_trained, cold=uses.is_cold(calls))
        found = uses.range
        if found and tensor.dtype == torch.bool:
            facts.range = (found.least, found.least + 1) if found.least == found.most else None
        elif found and found.least >= 0:
            facts.range = found.rounded(_lengths(given))
            facts.values = "sorted" if found.is_sorted else None
        return facts

    def _cases(self, form: Form, tally: Tally, numbers: Numbers) -> list[tuple[str, float, bool]]:
        """The ids for a form, each with its share of the time and whether it is only equivalent."""
        tensors: dict[int, torch.Tensor] = {}
        left, calls = iter(numbers), sum(tally.counts.values())
        own = {name: thawed(value, tensors, left) for name, value in form.arguments}
        facts = {id(x): self._facts(tally.uses[at], calls, x, own) for at, x in tensors.items()}
        op, given = portable(form.op, own)
        if op.namespace == "aten" and not runs_on_cpu(op):
            raise ValueError("it has no reference")
        if op.namespace != "aten" and _holds_free_text(list(given.values())):
            raise ValueError("its text may be the user's data")
        saves = form.needs_gradient and self.has_backward
        return [
            (
                case_id(op, (), part, lambda _, x: facts.get(id(x)), for_backward=saves),
                share,
                given is not own,
            )
            for part, share in _parts(op, given)
        ]

    def _add_cases(self, contents: Contents, form: Form, tally: Tally) -> None:
        for numbers, count, ns in tally.variants():
            if form.on_gpu and not ns:
                continue
            try:
                cases = self._cases(form, tally, numbers)
            except (ValueError, TypeError, RuntimeError):
                contents.uncovered.add(form.op.name().partition(".")[0], count, ns)
                continue
            for case, share, is_equivalent in cases:
                contents.cases.add(case, count, ns * share)
                if is_equivalent:
                    contents.approximate.add(case)

    def contents(self) -> Contents:
        """If the model used a GPU, only the GPU's time counts: the CPU's runs alongside."""
        forms = self._forms if self._forms or self._missed else self._preparing
        on_gpu = any(form.on_gpu for form in forms) or any(gpu for _, gpu in self._missed)
        description = f"{self.subject}, recorded with PyTorch {torch.__version__}"
        contents = Contents(description, self.threads or 1, on_gpu, notes=list(self.notes))
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            for form, tally in list(forms.items()):
                if form.on_gpu == on_gpu:
                    self._add_cases(contents, form, tally)
        for (name, gpu), (count, ns) in list(self._missed.items()):
            if gpu == on_gpu:
                contents.uncovered.add(name, int(count), ns)
        return contents
