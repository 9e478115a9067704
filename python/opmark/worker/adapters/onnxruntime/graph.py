"""Programs as ONNX models, and as sessions for them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .._graph.inputs import weight_address
from .._graph.program import Program, function_in
from .._graph.values import Value
from .._types import Array, Function
from .sessions import element_type, new_session

_IR_VERSION = 11  # that of opset 23; the onnx package may be newer than the runtime


class Node:
    """An operator on operands, each a name, a node, an array, or "" for one that is left out."""

    def __init__(self, kind: str, *operands: Any, results: int = 1, **attributes: Any) -> None:
        self.kind, self.operands, self.results, self.attributes = (
            kind,
            operands,
            results,
            attributes,
        )


def ints(values: Any) -> Array:
    return np.array(values, np.int64)


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []

    def name(self, operand: Any) -> Any:
        """Adds a node or an array. A node with several results has a list of names."""
        if isinstance(operand, np.ndarray):
            self.initializers.append(numpy_helper.from_array(operand, f"c{len(self.initializers)}"))
            return self.initializers[-1].name
        if not isinstance(operand, Node):
            return operand
        inputs = [self.name(each) for each in operand.operands]
        outputs = [f"v{len(self.nodes)}_{k}" for k in range(operand.results)]
        domain, _, kind = operand.kind.rpartition(".")
        self.nodes.append(
            helper.make_node(kind, inputs, outputs, domain=domain, **operand.attributes)
        )
        return outputs if operand.results > 1 else outputs[0]


def _described(name: str, value: Value) -> Any:
    return helper.make_tensor_value_info(name, element_type(value.dtype), value.shape)


def _external(name: str, weight: Value) -> Any:
    tensor = onnx.TensorProto(name=name, data_type=element_type(weight.dtype), dims=weight.shape)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="memory")  # the session's options give the data
    return tensor


def _leaves(program: Program, kind: str) -> dict[str, Value]:
    return {f"x{k}": leaf for k, leaf in enumerate(program.leaves) if leaf.op == kind}


def _model(
    program: Program, functions: Mapping[str, Function], opset: int
) -> tuple[bytes, list[str]]:
    """The serialised model, and the names of the program's results in it."""
    writer = _Writer()

    def writing(value: Value) -> Function:
        function = function_in(functions, value)
        return lambda *operands: writer.name(function(*operands))

    names = program.linked(writing, writer.name)(*(f"x{k}" for k in range(len(program.leaves))))
    graph = helper.make_graph(
        writer.nodes,
        "case",
        [_described(*leaf) for leaf in _leaves(program, "input").items()],
        [_described(name, result.value) for name, result in zip(names, program.results)],
        writer.initializers + [_external(*leaf) for leaf in _leaves(program, "weight").items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return model.SerializeToString(), names


def session_for(
    program: Program, functions: Mapping[str, Function], opset: int
) -> tuple[Any, dict[str, Array], list[str]]:
    """A session, its inputs, and the names of the results.

    A session packs its weights, so copies of a case share one only if they share those.
    """
    shared, weights = program.case.shared, _leaves(program, "weight")
    if "model" not in shared:
        shared["model"] = _model(program, functions, opset)
    (model, names), key = shared["model"], f"session {list(map(weight_address, weights.values()))}"
    if key not in shared:
        arrays = {name: program.loaded(leaf, np.asarray) for name, leaf in weights.items()}
        shared[key] = new_session(model, arrays, arena=not weights)
    inputs = {name: leaf.options["array"] for name, leaf in _leaves(program, "input").items()}
    return shared[key], inputs, names
