"""PyTorch under `opmark.torch.accelerate()`: the calls of the backend `torch`, unchanged."""

from __future__ import annotations

import dataclasses
from functools import partial

from ..hosted import Case, Kernel
from . import torch as eager
from ._declare import Prepare

# isort: split
# Once another library is loaded, PyTorch's import cannot be shared with other workers.
import opmark.torch

VERSION = f"{eager.VERSION} with opmark {opmark.__version__} ({opmark.get_isa()})"
set_threads, as_numpy = eager.set_threads, eager.as_numpy

_served = opmark.torch.accelerate()


def _saying_who_ran(prepare: Prepare, case: Case) -> Kernel:
    kernel = prepare(case)
    before = dict(_served.counts)

    def method() -> str:
        taken = [name for name, count in _served.counts.items() if count > before.get(name, 0)]
        if len(taken) == 1:
            return f"libopmark's {opmark.last_method()}"
        return f"libopmark for {len(taken)} operators" if taken else "left to PyTorch"

    return dataclasses.replace(kernel, method=method)


OPERATORS = {name: partial(_saying_who_ran, prepare) for name, prepare in eager.OPERATORS.items()}
