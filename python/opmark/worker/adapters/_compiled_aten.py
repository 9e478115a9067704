"""Any operator that PyTorch has a schema for, under torch.compile."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch
import torch._dynamo.exc
import torch._functorch.config
import torch._inductor.config

from ..aten_call import AtenCall
from ..aten_torch import OpOverload
from ..buffers import address
from ..hosted import Case, Kernel
from .torch.aten import for_device

# Inductor packs the weights of these, if they are frozen.
_PACKED = re.compile(r"aten\.(_?conv.*|mkldnn_.*|linear|matmul|mm|addmm|lstm)")
# Each copy of frozen weights is compiled on its own, which takes about half a second.
_MOST_FROZEN_COPIES = 20
_MACHINES_FAULT = "CxxCompiler|CppCompile|TritonMissing|working triton|out of memory"


def require_compiling() -> None:
    if not torch.compiler.is_compiling():
        raise RuntimeError(
            "torch.compile ran it eagerly; is TORCH_COMPILE_DISABLE or TORCHDYNAMO_DISABLE set?"
        )


class _Call(torch.nn.Module):  # type: ignore[misc]
    """The weights are its parameters, which is how Inductor learns what it may freeze."""

    def __init__(self, op: OpOverload, call: AtenCall, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.op, self.reshapes_self = op, call.reshapes_self
        self.keywords = [each.name for each in call.signature if each.keyword_only]
        self.frozen = {name: f"frozen_{name}" for name in weights}
        for name, weight in weights.items():
            setattr(self, self.frozen[name], torch.nn.Parameter(weight, requires_grad=False))

    def forward(self, arguments: dict[str, Any]) -> Any:
        args: list[Any] = []
        kwargs = {}
        for name, given in arguments.items():
            value = getattr(self, self.frozen[name]) if name in self.frozen else given
            if name in self.keywords:
                kwargs[name] = value
            else:
                args.append(value.detach() if self.reshapes_self and not args else value)
        return self.op(*args, **kwargs)


def _whole(module: _Call, arguments: dict[str, Any]) -> Any:
    require_compiling()
    return module(arguments)


def _in_parts(module: _Call, arguments: dict[str, Any]) -> Any:
    return module(arguments)


def _frozen_weights(call: AtenCall, case: Case) -> dict[str, int]:
    """Their addresses, by name."""
    weights = [(s, x) for s, x in zip(case.specs, case.inputs) if s.constant and not s.absent]
    too_many = case.copies > _MOST_FROZEN_COPIES and any(s.cold for s, _ in weights)
    if too_many or not _PACKED.fullmatch(call.name):
        return {}
    return {spec.name: address(array) for spec, array in weights if not spec.in_list}


def _without_grad(function: Any, module: _Call, arguments: dict[str, Any]) -> Any:
    """Inductor freezes only then. This costs a tenth of `torch.no_grad`."""
    torch._C._set_grad_enabled(False)
    try:
        return function(module, arguments)
    finally:
        torch._C._set_grad_enabled(True)


def _compile(case: Case, module: _Call, arguments: dict[str, Any]) -> None:
    """By a call. As in a model, what Dynamo cannot trace runs eagerly, and the row says so."""
    # Inductor's own generator draws in float32, whatever the dtype.
    options = {"fallback_random": "float64" in case.dtypes}
    compiler = functools.partial(torch.compile, dynamic=False, options=options)
    if "compiled" not in case.shared:
        case.shared["compiled"] = compiler(_whole, fullgraph=True)
        case.shared["method"] = "frozen weights" if module.frozen else None
    with torch._inductor.config.patch(freezing=bool(module.frozen)):
        try:
            _without_grad(case.shared["compiled"], module, arguments)
        except (torch._dynamo.exc.Unsupported, torch._dynamo.exc.UserError):
            case.shared["compiled"] = compiler(_in_parts)
            case.shared["method"] = "eager, after a graph break"
        except torch._dynamo.exc.BackendCompilerFailed as error:
            if re.search(_MACHINES_FAULT, str(error)):
                raise
            case.shared["compiled"] = _in_parts
            case.shared["method"] = "eager, as it fails to compile"


def prepare(case: Case) -> Kernel:
    torch.manual_seed(case.seed)
    torch._functorch.config.donated_buffer = False  # a backward pass runs many times on one graph
    return for_device(
        case, _kernel, functools.partial(torch.compile, dynamic=False, fullgraph=True)
    )


def _kernel(case: Case, op: OpOverload, given: dict[str, Any]) -> Kernel:
    call = AtenCall.of(case)
    arguments = call.without_defaults(given)
    frozen = _frozen_weights(call, case)
    modules, key = case.shared.setdefault("modules", {}), tuple(frozen.values())
    others = {name: None if name in frozen else value for name, value in arguments.items()}
    if key not in modules:
        modules[key] = _Call(op, call, {name: arguments[name] for name in frozen})
        _compile(case, modules[key], others)
    return Kernel(
        functools.partial(_without_grad, case.shared["compiled"], modules[key], others),
        own_layout=True,
        method=lambda: case.shared["method"],
        unpack=call.outputs,
    )
