"""The backward pass of an LSTM layer on the CPU, which needs a workspace from this very PyTorch."""

from __future__ import annotations

from ...aten_call import AtenCall
from ...aten_torch import lstm_workspace, torch_arguments
from ...hosted import Case, Kernel
from .._declare import implements
from .aten import operator_of
from .tensors import tensors


@implements("aten.mkldnn_rnn_layer_backward")
def lstm_backward(case: Case) -> Kernel:
    call = AtenCall.of(case)
    arguments = torch_arguments(call, call.arguments(case.specs, tensors(case)), "cpu")
    workspace = arguments["workspace"] = lstm_workspace(arguments)
    op, (args, kwargs) = operator_of(call), call.split(arguments)

    def refresh() -> None:
        workspace.copy_(lstm_workspace(arguments))

    return Kernel(
        lambda: op(*args, **kwargs), own_layout=True, refresh=refresh, unpack=call.outputs
    )
