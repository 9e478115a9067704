"""The module of a module file, exported by the PyTorch of the same environment."""

from __future__ import annotations

import tempfile
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements
from .sessions import new_session


@implements("module", "op_bench")
def program(case: Case) -> Kernel:
    if not find_spec("torch"):
        raise UnsupportedError("the export needs PyTorch in the same environment")
    if "bfloat16" in case.dtypes:
        raise UnsupportedError("its Python interface returns no bfloat16")
    from ...benchmark_files.backends import program_of
    from ...programs.export import export

    if "folder" not in case.shared:
        case.shared["folder"] = folder = tempfile.TemporaryDirectory(prefix="opmark-")
        case.shared["exporter"] = export(case, program_of(case), f"{folder.name}/model.onnx")
    session = new_session(f"{case.shared['folder'].name}/model.onnx")
    case.shared["sessions"] = case.shared.get("sessions", 0) + 1
    if case.shared["sessions"] == case.copies:  # a worker is killed, and would leave the files
        case.shared["folder"].cleanup()
    feed = {each.name: case.inputs[int(each.name.split("_")[1])] for each in session.get_inputs()}
    names = [each.name for each in session.get_outputs()][: len(case.outputs)]

    def unpack(results: list[Any]) -> tuple[Any, ...]:
        return tuple(map(np.asarray, results))

    call = partial(session.run, names, feed)
    is_dropped = case.call["random"] and all(map(np.array_equal, call(), call()))
    remarks = [case.shared["exporter"], "without dropout" if is_dropped else None]
    method = ", ".join(filter(None, remarks)) or None
    return Kernel(call, own_layout=True, unpack=unpack, method=lambda: method)
