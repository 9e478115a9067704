"""libopmark through its Python package: on tiny cases, the fair match for the frameworks."""

from __future__ import annotations

import dataclasses
from functools import partial
from typing import Any

import numpy as np

import opmark

from ...hosted import Case, Kernel
from .._declare import Prepare, declared_in

VERSION = f"{opmark.__version__} ({opmark.get_isa()})"


def set_threads(count: int) -> int:
    opmark.set_num_threads(count)
    return opmark.get_num_threads()


def as_numpy(result: Any) -> np.ndarray[Any, Any]:
    return np.asarray(result.values if isinstance(result, opmark.QTensor) else result)


def _naming_its_method(prepare: Prepare, case: Case) -> Kernel:
    """An older package, named with `@`, may lack last_method."""
    return dataclasses.replace(prepare(case), method=getattr(opmark, "last_method", None))


OPERATORS = {
    name: partial(_naming_its_method, prepare) for name, prepare in declared_in(__name__).items()
}
