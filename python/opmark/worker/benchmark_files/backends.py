"""The reference's own program, for the backends that run it."""

from __future__ import annotations

import dataclasses

import torch

from ..hosted import Case, Kernel, UnsupportedError
from ..programs import kernel
from ..programs.program import Program
from . import op_bench
from .problem import problem_of


def program_of(case: Case) -> Program:
    source = case.call["source"]
    return op_bench.program_of(source) if "key" in source else problem_of(source).program()


def eager(case: Case) -> Kernel:
    return kernel.prepare(case, program_of(case))


def compiled(case: Case) -> Kernel:
    """A model may have graph breaks, as it does for its users, and the method says how many graphs
    there are. Weights are frozen where nothing changes them, as Inductor advises for inference."""
    import torch._functorch.config
    import torch._inductor.config

    program = program_of(case)
    frozen = not (program.with_grad or case.call["updated"] or case.call["carries"])
    graphs = 0

    def backend(graph: torch.fx.GraphModule, inputs: list[torch.Tensor]) -> object:
        from torch._inductor.compile_fx import compile_fx

        nonlocal graphs
        graphs += 1
        return compile_fx(graph, inputs)

    torch._functorch.config.donated_buffer = False  # a backward pass runs many times on one graph
    with torch._inductor.config.patch(freezing=frozen and case.copies == 1):
        function = torch.compile(program.function, backend=backend, dynamic=False)
        prepared = kernel.prepare(case, program, function=function)
        prepared.call()
    count = case.shared.setdefault("graphs", graphs)
    if not count:
        raise UnsupportedError("torch.compile found nothing that it can compile, or is turned off")
    return dataclasses.replace(prepared, method=lambda: f"{count} graphs" if count > 1 else None)
