"""Judges kernels of PyTorch's operators as the command would, but in this process."""

import importlib
import json

import numpy as np
import torch
from mutation import Bridge, Library, Trial, mismatches_of


def _module(name):
    return importlib.import_module(f"opmark_worker.{name}")


ids, arrays = _module("operators.aten.ids"), _module("operators.aten.arrays")
schema_of = _module("operators.aten.schema").schema_of
AtenOperator = _module("operators.aten.operator").AtenOperator
BadCaseError = _module("operators.definition").BadCaseError
frozen_params = _module("protocol").frozen_params
aten = torch.ops.aten


def blank(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="meta")


def longs(*shape):
    return blank(*shape, dtype=torch.int64)


class Case:
    """`facts` are by the argument's name, as in facts={"weight": {"constant": True}}."""

    def __init__(self, op, *args, facts=None, for_backward=False, **kwargs):
        schema = schema_of(getattr(op, "default", op))
        given = dict(zip((each.name for each in schema.arguments), args, strict=False)) | kwargs
        params = ids._params(
            schema, given, lambda name, _: ids.Facts(**(facts or {}).get(name, {}))
        )
        params |= {"for_backward": True} if for_backward else {}
        self.operator = AtenOperator(schema)
        self.judge = Bridge(Library([self.operator]))
        self.known = self.judge.case(self.operator, frozen_params(json.loads(json.dumps(params))))
        self.description = self.known.description

    def trial(self, seed=0):
        return Trial(self.known, self.known.params, seed)

    def drawn(self, seed=0):
        """The arguments, by name."""
        return self.description.aten.arguments([*map(arrays.to_torch, self.trial(seed).buffers)])

    @np.errstate(all="ignore")
    def reply(self, kernel=None, seed=0):
        run(kernel, trial := self.trial(seed))
        return trial.judge()

    def wrong(self, kernels, seed=0):
        """The reasons by the kernels' names. PyTorch's own kernel is judged too."""
        kernels = {"PyTorch": None, **kernels}
        found = mismatches_of(
            self.judge,
            self.operator,
            self.known.params,
            kernels,
            seed,
            lambda name, trial, _: run(kernels[name], trial),
        )
        return {name: reason for name, reason in found.items() if reason}


def run(kernel, trial):
    """A kernel takes the schema's arguments, and returns all the results. None is PyTorch's."""
    case = trial.case.description
    if kernel is None:
        results = map(arrays.to_torch, case.reference.native(trial.buffers))
    else:
        inputs = [arrays.to_torch(x).clone() for x in trial.buffers]
        results = kernel(*case.aten.arguments(inputs).values())
        results = results if isinstance(results, tuple) else [results]
    for output, result in zip(trial.outputs, results, strict=True):
        arrays.to_torch(output).copy_(result)
