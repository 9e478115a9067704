"""ATen's operators. The package's functions take PyTorch's names for their arguments."""

from __future__ import annotations

from functools import partial
from typing import Any

import opmark

from ...aten_call import AtenCall
from ...hosted import Case, Kernel, UnsupportedError
from .._declare import implements

_FLOATS = ("float32", "bfloat16", "float16")
_ATTENTION = "scaled_dot_product_attention"
_FUNCTIONS = {
    **dict.fromkeys(("mm", "bmm", "mv", "matmul", "addmm", "baddbmm", "addmv", "linear"), "matmul"),
    **dict.fromkeys((_ATTENTION, "_scaled_dot_product_flash_attention_for_cpu"), _ATTENTION),
    **{start + name: name for name in ("softmax", "log_softmax") for start in ("", "_")},
    **dict.fromkeys(("layer_norm", "native_layer_norm"), "layer_norm"),
    "rms_norm": "rms_norm",
    **{name + end: name for name in ("gelu", "silu", "tanh", "sigmoid") for end in ("", "_")},
    **dict.fromkeys(("max_pool2d", "max_pool2d_with_indices"), "max_pool2d"),
}


def _product(name: str, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """a, b and the bias."""
    beta = arguments.pop("beta", None)
    if arguments.pop("alpha", 1) != 1 or beta not in (None, 0, 1):
        raise UnsupportedError("its products have no alpha or beta")
    if name == "linear":
        return arguments["input"], arguments["weight"].T, arguments["bias"]
    *bias, a, b = arguments.values()
    return (a, b, *bias) if beta else (a, b)


@implements(*(f"aten.{name}" for name in _FUNCTIONS))
def aten(case: Case) -> Kernel:
    case.require_numpy_dtype()
    call = AtenCall.of(case)
    name, arguments = call.name.partition(".")[2], call.arguments(case.specs, case.inputs)
    function = getattr(opmark, _FUNCTIONS[name], None)
    if function is None:
        raise UnsupportedError(f"this version of the package has no {_FUNCTIONS[name]}")
    if case.dtypes[0] not in _FLOATS or arguments.pop("dtype", None) not in (None, case.dtypes[0]):
        raise UnsupportedError("it keeps a tensor's dtype, which is float32, bfloat16 or float16")
    if case.params.get("for_backward") or "indices" in arguments:
        raise UnsupportedError("the package returns nothing for a backward pass")
    if arguments.pop("dropout_p", 0):
        raise UnsupportedError("its attention has no dropout")
    for unused in ("half_to_float", "cudnn_enable"):
        arguments.pop(unused, None)
    out = arguments.pop("out", arguments["self"] if name.endswith("_") else None)
    if function is opmark.matmul:
        run = partial(function, *_product(name, arguments), out=out)
    else:
        if _FUNCTIONS[name] == _ATTENTION:
            arguments["enable_gqa"] = True
        run = partial(function, arguments.pop(next(iter(arguments))), **arguments, out=out)
    others = (None,) * (len(case.outputs) - 1)
    return Kernel(run, own_layout=True, unpack=lambda y: (y, *others) if case.outputs else ())
