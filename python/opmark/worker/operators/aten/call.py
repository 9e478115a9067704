"""A case of a PyTorch operator, as its reference process holds it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch

from ... import aten_call
from ...aten_torch import as_tensor, lstm_workspace, torch_arguments
from ...protocol import Json, WireTensor
from .. import tensors
from ..definition import BadCaseError, Params
from .canonical import canonical, is_constant, is_updated, tensors_in
from .schema import Argument, Schema

MOST_TENSORS = 2048  # CASE_TENSOR_LIMIT in tool/model/case.h
MOST_ELEMENTS = 1 << 46  # in a tensor; with 16 bytes each, the limit of tool/model/tensor.c


def _output_names(schema: Schema) -> list[str | None]:
    """The schema's, or else out, out1 and so on. An updated argument is no output."""
    taken = {each.name for each in schema.arguments}
    spare = (name for k in itertools.count() if (name := f"out{k or ''}") not in taken)

    def name_of(result: Any) -> str | None:
        if result.alias_info and result.alias_info.is_write and not schema.reshapes_self:
            return None
        return str(result.name) if result.name and result.name not in taken else next(spare)

    return [name_of(result) for result in schema.source.returns]


class Call:
    """Wherever a list of tensors goes with `inputs`, it has none for those that are absent."""

    def __init__(self, schema: Schema, params: Params) -> None:
        self.schema, self.op = schema, schema.op
        self.params = params = canonical(schema, params)
        self.inputs: list[WireTensor] = []
        # For each input that is present, what the id says: its "range" and "values", if any.
        self.facts: list[Json] = [tensor for _, tensor in tensors_in(schema, params)]
        for argument in schema.arguments:
            if argument.is_tensor:
                self._add_inputs(argument, params[argument.id_name])
        if len(self.inputs) > MOST_TENSORS:
            raise BadCaseError(f"{schema.name} has more than {MOST_TENSORS} inputs, the limit")
        signature = [self._argument(each) for each in schema.arguments]
        self.plain = aten_call.AtenCall(
            schema.group, schema.overload, signature, _output_names(schema), schema.reshapes_self
        )
        self.outputs: list[WireTensor] = []  # set by shapes.py, as are these two:
        self.has_dynamic_shapes = False  # they depend on the inputs' values

    def _argument(self, argument: Argument) -> aten_call.Argument:
        value = self.params.get(argument.id_name, argument.default)
        if argument.name == "dtype" and not self.facts:
            value = self.params.get("dtype", value)
        if argument.name == "dtype" and value is None and not argument.nullable:
            raise BadCaseError(f"{self.schema.name} needs the parameter 'dtype_'")
        is_default = argument.has_schema_default and repr(value) == repr(argument.default)
        return aten_call.Argument(
            argument.name, argument.kind, value, argument.keyword_only, is_default
        )

    def _require_sharable(self, argument: Argument, other_name: str) -> None:
        single = [spec.name for spec in self.inputs if not spec.in_list and not spec.absent]
        if other_name not in single or is_updated(self.schema, argument, self.params):
            raise BadCaseError(
                f"{argument.id_name} is 'same:{other_name}', but only a tensor that is not written "
                f"can repeat an earlier one ({', '.join(single) or 'there is none'})"
            )

    def _add_inputs(self, argument: Argument, value: Json) -> None:
        if "same" in value:
            self._require_sharable(argument, value["same"])
        if "same" in value or "number" in value:
            return
        name, in_list = argument.name, "entries" in value
        updated = is_updated(self.schema, argument, self.params)
        if in_list and not value["entries"]:
            self.inputs.append(WireTensor(name, absent=True, empty_list=True, updated=updated))
        for tensor in value.get("entries", [value]):
            spec = WireTensor(name, absent=not tensor, in_list=in_list, updated=updated)
            self.inputs.append(spec)
            if not tensor:
                continue
            spec.dtype = tensor.get("dtype", self.params["dtype"])
            spec.shape = list(tensor["shape"])
            spec.strides = list(tensor.get("strides") or tensors.dense_strides(spec.shape))
            spec.constant = is_constant(self.schema, argument, self.params, tensor)
            spec.cold = "cold" in tensor
            sizes = [math.prod(filter(None, spec.shape)), *spec.strides]
            if max(sizes) > MOST_ELEMENTS:
                raise BadCaseError(f"{name} has more than 2^46 elements, the limit")

    def arguments(self, inputs: Sequence[Any]) -> dict[str, Any]:
        """By the schema's names, as plain values, with `inputs` in the tensors' places."""
        return self.plain.arguments(self.inputs, tensors.padded(self.inputs, inputs))

    def invoke(self, arguments: dict[str, Any], device: str = "cpu") -> Any:
        """Calls the operator on what `arguments` gave. Returns what the operator does."""
        converted = torch_arguments(self.plain, arguments, device)
        if self.plain.reshapes_self:
            converted["self"] = converted["self"].detach()
        if self.schema.short_name == "mkldnn_rnn_layer_backward":
            converted["workspace"] = lstm_workspace(converted)
        args, kwargs = self.plain.split(converted)
        return self.op(*args, **kwargs)

    def results(self, inputs: Sequence[torch.Tensor], returned: Any) -> list[torch.Tensor]:
        """The updated inputs, then the outputs that are present. A number has no axes."""
        updated = [x for spec, x in zip(tensors.present(self.inputs), inputs) if spec.updated]
        pairs = zip(self.outputs, self.plain.outputs(returned))
        return updated + [as_tensor(value) for spec, value in pairs if not spec.absent]

    def run(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return self.results(inputs, self.invoke(self.arguments(inputs)))
