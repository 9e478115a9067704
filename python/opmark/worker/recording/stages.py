"""Tells from the call stack whether a script is setting its model up or running it."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import NamedTuple

import torch

_MODULE_FILE = "torch/nn/modules/module.py"
_SET_UP_FILES = ("torch/serialization.py", "torch/nn/init.py", "torch/jit/_serialization.py")
_SET_UP_FUNCTIONS = {
    "__deepcopy__",
    "_init_group",  # an optimiser makes its state
    "create_model",
    "from_pretrained",
    "init_weights",
    "load_file",
    "load_state_dict",
    "reset_parameters",
    "save_pretrained",
    "state_dict",
}

_OTHER, _SET_UP, _MODULE_CALL, _COMPILED = range(4)
_kinds: dict[CodeType, int] = {}


class Stage(NamedTuple):
    set_up: bool
    module: torch.nn.Module | None  # the outermost one that is being called
    compiled: bool  # within a function that torch.compile has wrapped


def _kind_of(frame: FrameType) -> int:
    name, file = frame.f_code.co_name, frame.f_code.co_filename
    if file.endswith(_MODULE_FILE) and name in ("_call_impl", "_apply", "apply"):
        return _MODULE_CALL if name == "_call_impl" else _SET_UP
    if name == "compile_wrapper" and file.endswith("torch/_dynamo/eval_frame.py"):
        return _COMPILED
    constructs = name == "__init__" and isinstance(
        frame.f_locals.get("self"), (torch.nn.Module, torch.optim.Optimizer)
    )
    sets_up = constructs or name in _SET_UP_FUNCTIONS or file.endswith(_SET_UP_FILES)
    return _SET_UP if sets_up else _OTHER


def current_stage(started_in_set_up: bool) -> Stage:
    """The outermost frame that is either set-up or a module's call decides. Without one, a thread
    is in the stage in which it was started."""
    set_up, module_call, compiled = started_in_set_up, None, False
    frame: FrameType | None = sys._getframe(1)
    while frame:
        kind = _kinds.get(frame.f_code)
        if kind is None:
            kind = _kinds[frame.f_code] = _kind_of(frame)
        if kind == _MODULE_CALL:
            set_up, module_call = False, frame
        elif kind == _SET_UP:
            set_up = True
        elif kind == _COMPILED:
            compiled = True
        frame = frame.f_back
    return Stage(set_up, module_call.f_locals["self"] if module_call else None, compiled)
