"""The first function, as it runs in the reference process."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import pickle
import random
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any, Callable, NamedTuple

import numpy as np

from ..operators import tensors
from ..verdict import floats
from ..verdict.floats import Array
from .arguments import Arguments, Call, Slot
from .arrays import as_array, dtype_name, is_tensor
from .changes import differ
from .parcel import Parcel
from .results import results_of
from .traits import Traits

_PROBING_S, _MOST_PROBES = 0.05, 64  # a random result can repeat by chance, above all a small one


class Outcome(NamedTuple):
    inputs: list[Array]  # after the call
    results: dict[str, Array]


def _laid_out(slot: Slot, values: Array) -> Array:
    """A copy with the caller's strides, of the same class of array."""
    spec = dataclasses.replace(slot.spec, dtype=dtype_name(values.dtype))
    copy = tensors.laid_out(spec, np.array(values, order="C"))
    return copy.view(values.dtype).view(type(values))


def _generator_states() -> bytes:
    states = [random.getstate(), np.random.get_state()]
    if torch := sys.modules.get("torch"):
        on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        states += [state.numpy() for state in (torch.get_rng_state(), *on_gpus)]
    return pickle.dumps(states)


@contextlib.contextmanager
def _widened(inputs: Sequence[Array]) -> Iterator[None]:
    """PyTorch mixes no dtypes, so the tensors that a function holds must follow its inputs."""
    if "torch" not in sys.modules:
        yield
        return
    from ..programs.widening import widened_to

    torch, reals = sys.modules["torch"], {floats.real_dtype(x.dtype) for x in inputs}
    with widened_to(torch.float32 if floats.FLOAT32 in reals else torch.float64):
        yield


class Reference:
    """The constructor calls the function on the caller's values, to learn what it does."""

    def __init__(self, parcel: Parcel, arguments: Arguments) -> None:
        self.parcel, self.arguments = parcel, arguments
        self.renew()
        self.slots = self.arguments.slots
        self.values = [slot.values for slot in self.slots]
        call = self._call_on(self.values)
        forms, versions = call.forms(), [getattr(each, "_version", 0) for each in call.held]
        returned = self.function(*call.args, **call.kwargs)
        # The arguments that a call changes in other ways than in their arrays' values.
        self.changed = [name for name, form in call.forms().items() if form != forms[name]]
        self.own = self._outcome(returned, call)
        self.updated = {
            k for k, x in enumerate(call.held) if getattr(x, "_version", 0) != versions[k]
        }
        self.note_updates(self.values, self.own)
        self.makes_views = not self.updated and self._returns_views(returned, call)
        self.is_random, self.has_fixed_shapes = self._probe_randomness()
        self.is_random |= any(map(call.has_generator, self.changed))
        self._seek_silent_updates()
        self.traits = self._watch()

    def _watch(self) -> Traits:
        """Code that cannot run under a dispatch mode just has no count of flops."""
        traits = Traits({**getattr(self.function, "keywords", {}), **self.arguments.given[1]})
        call = self._call_on(self.values)
        with traits.of_python():
            self.function(*call.args, **call.kwargs)
        if "torch" in sys.modules:
            call, function = self._call_on(self.values), self.parcel.new_function()
            with contextlib.suppress(Exception), traits.of_torch(call.held):
                function(*call.args, **call.kwargs)
        return traits

    def renew(self) -> None:
        """Takes copies of the function that have cached nothing."""
        self.function = self.parcel.new_function()
        vars(self).pop("_wide_function", None)

    def _call_on(self, inputs: Sequence[Array]) -> Call:
        self._buffers = list(map(_laid_out, self.slots, inputs))
        return self.arguments.around(self._buffers)

    def _outcome(self, returned: Any, call: Call) -> Outcome:
        """A tensor on a GPU has its own memory. Any other is read from its buffer, as the call may
        have changed its shape."""
        inputs = [
            as_array(held) if is_tensor(held) and held.is_cuda else np.asarray(buffer)
            for held, buffer in zip(call.held, self._buffers)
        ]
        results = results_of(returned, call, self.changed)
        return Outcome(inputs, {name: array.copy() for name, array in results.items()})

    def _returns_views(self, returned: Any, call: Call) -> bool:
        results = results_of(returned, call, self.changed).values()
        return bool(results) and all(
            any(np.may_share_memory(y, x) for x in self._buffers) for y in results
        )

    def note_updates(self, inputs: Sequence[Array], outcome: Outcome) -> None:
        pairs = enumerate(zip(inputs, outcome.inputs))
        self.updated |= {k for k, (old, new) in pairs if old.tobytes() != new.tobytes()}

    def _refuses_read_only(self, chosen: Sequence[int]) -> bool:
        call = self._call_on(self.values)
        for k in chosen:
            call.held[k].flags.writeable = False
        try:
            self.function(*call.args, **call.kwargs)
        except (ValueError, TypeError):
            return True
        return False

    def _seek_silent_updates(self) -> None:
        """An array may already hold what the function writes, as `out` does after one call."""
        others = [
            k
            for k, slot in enumerate(self.slots)
            if k not in self.updated and not is_tensor(slot.original)
        ]
        if others and self._refuses_read_only(others):
            self.updated |= {k for k in others if self._refuses_read_only([k])}

    def _probe_randomness(self) -> tuple[bool, bool]:
        """A function that sets its own seed leaves the generators in the same state each time."""
        state, end = _generator_states(), time.monotonic() + _PROBING_S
        is_random = False
        for _ in range(_MOST_PROBES):
            again = self.run(self.values)
            shapes = [{k: y.shape for k, y in each.results.items()} for each in (again, self.own)]
            if shapes[0] != shapes[1]:
                return True, False
            is_random = is_random or self.moves(again)
            if time.monotonic() > end:
                break
        return is_random or _generator_states() != state, True

    def moves(self, outcome: Outcome) -> bool:
        """Whether results differ from those on the caller's values."""
        if outcome.results.keys() != self.own.results.keys():
            return True
        return any(map(differ, self.flat(self.own), self.flat(outcome)))

    def flat(self, outcome: Outcome) -> list[Array]:
        """The updated inputs, then the results."""
        updated = [outcome.inputs[k] for k in sorted(self.updated)]
        return updated + [np.asarray(outcome.results[name]) for name in self.own.results]

    def run(self, inputs: Sequence[Array], function: Callable[..., Any] | None = None) -> Outcome:
        call = self._call_on(inputs)
        return self._outcome((function or self.function)(*call.args, **call.kwargs), call)

    def in_own_dtypes(self, inputs: Sequence[Array]) -> list[Array]:
        own = [
            x if x.dtype == like.dtype else floats.narrowed(floats.widened(x), like.dtype)
            for x, like in zip(inputs, self.values)
        ]
        return self.flat(self.run(own))

    @functools.cached_property
    def _wide_function(self) -> Callable[..., Any]:
        return self.parcel.new_function()

    def in_given_dtypes(self, inputs: Sequence[Array]) -> list[Array]:
        """But never in a narrower one than the caller's, which compiled code could overrun."""
        given = [
            floats.widened(x) if x.itemsize < like.itemsize else x
            for x, like in zip(inputs, self.values)
        ]
        call = self._call_on(given)
        with _widened(given):
            returned = self._wide_function(*call.args, **call.kwargs)
        return self.flat(self._outcome(returned, call))
