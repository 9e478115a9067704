"""Checks that an answer uses the weights that start as all ones or all zeros, such as a norm's.

A variant gives them other values in the reference. The answer must get those too, but only if that
is fair: one whose constructor has copied or folded such a weight would go on with the old values,
and declines the variant.
"""

from __future__ import annotations

import collections
import contextlib
import zlib
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from ..hosted import UnsupportedError
from ..programs.modes import Mode, by_name, tensors_among
from ..programs.observer import memory_of
from ..programs.plain import has_plain_form, plain
from ..programs.program import Program, Tensors
from ..verdict import floats
from ..verdict.floats import Array
from .weights import weights_of

# The initial values that each variant changes. The first two give all weights of one kind the same
# new values, so that they can be matched under any names. The last gives each its own.
EDGES = {"unit_weights": (1,), "zero_weights": (0,), "distinct_weights": (0, 1)}
_DISTINCT = "distinct_weights"
_STATISTICS = ("running_mean", "running_var")
_OVERWRITERS = {"copy_", "fill_", "zero_", "uniform_", "normal_"}
_COPIERS = {"clone", "_to_copy", "copy_", "new_empty", "__deepcopy__"}
_EXPORTS = {"numpy", "tolist", "data_ptr", "__array__", "__dlpack__", "__deepcopy__"}


class Kind(NamedTuple):
    size: int
    value: int


def _kind(tensor: torch.Tensor) -> Kind | None:
    if has_plain_form(tensor) and tensor.is_floating_point() and not tensor.is_meta:
        values = plain(tensor)
        if values.numel() and (low := values.min()) == values.max() and float(low) in (0, 1):
            return Kind(values.numel(), int(low))
    return None


def found_in(program: Program, values: Tensors, settings: list[Any]) -> dict[str, int]:
    """Those among the initial `values` that are such weights. Other constants, such as a mask,
    define the model, and so does a scalar that may be one of the constructor's `settings`."""
    weights = weights_of(program)
    learned = {k for k, v in weights.items() if isinstance(v, torch.nn.Parameter)} | {
        prefix + name
        for prefix, module in program.submodules()
        for name in _STATISTICS
        if not module.training
    }
    numbers = [each for each in settings if isinstance(each, (int, float))]
    kinds = {name: _kind(tensor) for name, tensor in values.items() if name in learned}
    return {
        name: kind.value
        for name, kind in kinds.items()
        if kind and (kind.size > 1 or kind.value not in numbers)
    }


def edges(initial: dict[str, int]) -> list[str]:
    """The variants that suit the weights from `found_in`."""
    values = set(initial.values())
    return [
        edge
        for edge, changes in EDGES.items()
        if (len(initial) > 1 if edge == _DISTINCT else values.issuperset(changes))
    ]


def changed(edge: str, initial: dict[str, int], inputs: dict[str, Array]) -> list[Array]:
    """Each element moves by 0.1 to 0.5, so that a variance stays positive."""

    def moved(name: str, x: Array) -> Array:
        own = zlib.crc32(name.encode()) if edge == _DISTINCT else 0
        rng = np.random.default_rng([initial[name], own])
        steps = rng.uniform(0.1, 0.5, x.shape) * rng.choice([-1, 1], x.shape)
        return floats.narrowed(np.asarray(initial[name] + steps), x.dtype)

    return [moved(k, x) if initial.get(k) in EDGES[edge] else x for k, x in inputs.items()]


class _Reads(Mode):
    """The kinds of the tensors from which ATen calls compute something. If some are `known`, then
    neither they count nor those that the calls make."""

    def __init__(self, known: Tensors | None = None) -> None:
        super().__init__()
        self.kinds: set[Kind] = set()
        self.computed: set[Kind] = set()  # without those that are only copied
        self.known = None if known is None else set(map(memory_of, known.values()))

    def note(self, function: str, values: Any) -> None:
        for tensor in tensors_among(values):
            if memory_of(tensor) not in (self.known or ()) and (kind := _kind(tensor)):
                # It may be a slice or a broadcast of the weight.
                whole = tensor.untyped_storage().nbytes() // tensor.element_size()
                kinds = {kind, Kind(whole, kind.value)}
                self.kinds |= kinds
                self.computed |= set() if function in _COPIERS else kinds

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.is_view:
            return op(*args, **(kwargs or {}))
        name, given = op.overloadpacket.__name__, list(by_name(op, args, kwargs or {}).values())
        self.note(name, given[1:] if name in _OVERWRITERS else given)
        result = op(*args, **(kwargs or {}))
        if self.known is not None:
            self.known.update(map(memory_of, tensors_among(result)))
        return result


class _Exports(TorchFunctionMode):  # type: ignore[misc]
    """Values can also leave a tensor without any ATen call."""

    def __init__(self, reads: _Reads) -> None:
        super().__init__()
        self.reads = reads

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _EXPORTS:
            with _disable_current_modes():  # or looking at the values would count as a use
                self.reads.note(func.__name__, args[:1])
        return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def _reading(known: Tensors | None = None) -> Iterator[_Reads]:
    reads = _Reads(known)
    with _Exports(reads), reads:
        yield reads


def _hidden_kinds(program: Program) -> set[Kind]:
    """Of the weights that it uses but does not list: they may be in a closure, or in a plain list
    of layers, or be created by its first call."""
    known, call = program.tensors(), program.start().call
    call()
    with _reading(known) as reads:
        call()
    return reads.kinds


def _by_kind(weights: Tensors) -> dict[Kind | None, Tensors]:
    found: dict[Kind | None, Tensors] = collections.defaultdict(dict)
    for name, tensor in weights.items():
        found[_kind(tensor)][name] = tensor
    return found


def _has_more(own: Tensors, theirs: Tensors) -> bool:
    """Whether the answer holds values that the reference does not, and so may have folded some."""

    def counted(weights: Tensors) -> collections.Counter[int]:
        kept = (plain(each) for each in weights.values() if each.is_floating_point())
        return collections.Counter(hash(x.cpu().double().numpy().tobytes()) for x in kept)

    return bool(counted(own) - counted(theirs))


def _axes(tensor: torch.Tensor) -> list[int]:
    return [length for length in tensor.shape if length > 1]


class Change:
    """The weights that a case's inputs have changed, if any, on their way into an answer."""

    def __init__(self, initial: dict[str, int], given: Tensors) -> None:
        self.given, self.initial = given, initial
        self.kinds = {
            name: Kind(given[name].numel(), value)
            for name, value in initial.items()
            if _kind(given[name]) != (given[name].numel(), value)
        }
        self.constructor = _Reads()

    def undone(self) -> Tensors:
        """The inputs with the initial weights."""
        was = {k: torch.full_like(self.given[k], kind.value) for k, kind in self.kinds.items()}
        return {**self.given, **was}

    def watching(self, make: Callable[..., Any]) -> Callable[..., Any]:
        """The answer's constructor, which then notes what it reads."""

        def watched(*settings: Any) -> Any:
            with _reading() as self.constructor:
                return make(*settings)

        return watched if self.kinds else make

    def _pairs(
        self, kind: Kind, own: Tensors, theirs: Tensors, may_have: Callable[[Kind], bool]
    ) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Of one kind: the answer's tensors, each with its new values."""
        new = {name: self.given[name] for name in theirs if name in self.given}
        first = next(iter(new.values()))
        are_alike = all(torch.equal(x.flatten(), first.flatten()) for x in new.values())
        if kind in self.constructor.computed or (kind in self.constructor.kinds and may_have(kind)):
            raise UnsupportedError("its constructor has used the weights that would change")
        lacks_some = own.keys() < theirs.keys() and kind.size > 1 and not may_have(kind)
        if own.keys() == theirs.keys() or lacks_some:
            return [(own[name], new[name]) for name in own if name in new]
        if len(own) == len(theirs) and are_alike:
            return [(tensor, first) for tensor in own.values()]
        raise UnsupportedError("its weights cannot be matched with those that would change")

    def apply(self, answer: Program, reference: Program, another: Callable[[], Program]) -> None:
        """Both have their initial weights. The values are copied, so that views see them too.
        `another` builds the answer again, since a call may cache the initial values."""
        uses_statistics = any(name.endswith(_STATISTICS) for name in self.initial)
        own, theirs = (
            {
                k: v
                for k, v in weights_of(x).items()
                if uses_statistics or not k.endswith(_STATISTICS)
            }
            for x in (answer, reference)
        )
        mine, wanted = _by_kind(own), _by_kind(theirs)

        def may_have(kind: Kind) -> bool:
            """Such a weight, or a copy of it, in a place that would keep the initial values."""
            return _has_more(own, theirs) or kind in _hidden_kinds(another())

        pairs = [
            pair
            for kind in set(self.kinds.values())
            for pair in self._pairs(kind, mine[kind], wanted[kind], may_have)
        ]
        for tensor, values in pairs:
            if _axes(tensor) != _axes(values) and min(len(_axes(tensor)), len(_axes(values))) > 1:
                raise UnsupportedError("it holds a weight that would change in another layout")
            plain(tensor).copy_(values.reshape(tensor.shape))
