"""One of the caller's functions, as a backend."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

import numpy as np

from ..gpu import wanted_index
from ..hosted import Case, Kernel, WrongResultError
from ..programs.nested import leaves
from ..verdict import floats
from ..verdict.floats import Array
from .arguments import Arguments
from .arrays import dtype_name
from .parcel import Parcel
from .results import in_dtype, results_of

_REFUSED, _DELIVERED = object(), object()  # these stand for what a call returned


def _listed(names: Any) -> str:
    return ", ".join(list(names)[:8]) or "nothing"


class _Caller:
    """Calls a function on one copy of a case's tensors. operator.py explains the last input and the
    last output."""

    def __init__(self, function: Callable[..., Any], arguments: Arguments, case: Case) -> None:
        self.function, self.arguments, self.case = function, arguments, case
        self.specs = case.specs[len(case.inputs) : -1]
        self.is_changed = case.inputs[-1]
        pairs = zip(case.inputs, case.dtypes)
        self.values: list[Any] = [x.view(floats.dtype_named(dtype)) for x, dtype in pairs]
        if case.on_gpu:
            from ..adapters.torch.tensors import tensors

            self.values = tensors(case)
        self.is_lazy: bool | None = None  # whether its results are JAX's, which come later
        self.bind()

    def bind(self) -> None:
        self.given = self.arguments.around(self.values)
        self.bound = functools.partial(self.function, *self.given.args, **self.given.kwargs)

    def call(self) -> Any:
        try:
            returned = self.bound()
        except Exception:
            if not self.is_changed[0]:
                raise
            returned = _REFUSED
        if self.is_lazy is not False:
            lazy = [each for _, each in leaves("", returned) if hasattr(each, "block_until_ready")]
            self.is_lazy = bool([each.block_until_ready() for each in lazy])
        if not self.case.uses_given or self.case.gpu:
            return returned
        for result, out in zip(self.unpack(returned), self.case.outputs):
            out.view(result.dtype)[...] = result
        return _DELIVERED

    def _in_form(self, found: dict[str, Array]) -> list[Array]:
        """It need not match the first function in whether it returns an updated argument."""
        wanted = [spec.name for spec in self.specs]
        updated = [x for x, spec in zip(self.case.inputs, self.case.specs) if spec.updated]
        names = [
            name
            for name, y in found.items()
            if name in wanted or not any(np.may_share_memory(y, x) for x in updated)
        ]
        if set(names) != set(wanted):
            raise WrongResultError(
                f"it returned {_listed(names)}, but the first function returns {_listed(wanted)}"
            )
        results = [
            in_dtype(found[spec.name], floats.dtype_named(spec.dtype)) for spec in self.specs
        ]
        for spec, y in zip(self.specs, results):
            if (dtype_name(y.dtype), y.shape) != (spec.dtype, tuple(spec.shape)):
                raise WrongResultError(
                    f"{spec.name} is {dtype_name(y.dtype)} {y.shape}, but the first function's is "
                    f"{spec.dtype} {tuple(spec.shape)}"
                )
        return results

    def unpack(self, returned: Any) -> tuple[Array, ...]:
        facts, outputs = self.case.call, self.case.outputs
        if returned is _DELIVERED:
            return tuple(outputs)
        if returned is not _REFUSED and facts["has_fixed_shapes"]:
            try:
                found = results_of(returned, self.given, facts["changed"])
                return (*self._in_form(found), np.zeros(1, np.uint8))
            except (TypeError, WrongResultError) as error:
                if not self.is_changed[0]:
                    raise WrongResultError(str(error)) from None
        return (*outputs[:-1], np.array(self.is_changed))


class FunctionBackend:
    def __init__(self, path: str) -> None:
        parcel = Parcel(path)
        self.function, self.arguments = parcel.function, Arguments(parcel)
        self.torch = sys.modules.get("torch")
        library = self.torch or np
        self.VERSION = f"with {library.__name__} {library.__version__}"
        self.OPERATORS = {"function": self._prepare}
        self.ON_GPU = wanted_index() is not None and self.torch is not None

    def _prepare(self, case: Case) -> Kernel:
        caller = _Caller(self.function, self.arguments, case)
        restore = caller.bind if case.call["changed"] else None
        return Kernel(caller.call, own_layout=True, restore=restore, unpack=caller.unpack)

    def set_threads(self, count: int) -> int | None:
        """NumPy's libraries take the count from the worker's environment."""
        if not self.torch:
            return None
        self.torch.set_num_threads(count)
        return int(self.torch.get_num_threads())

    def as_numpy(self, result: Any) -> Array:
        return np.asarray(result)
