"""A backend on PyTorch tensors, for either device; a Triton kernel would be launched here too.

opmark run transpose -b torch -b examples/torch_plugin.py [--device cuda]
"""

import torch

TENSORS = "torch"


def transpose(x: torch.Tensor, out: torch.Tensor, *, perm: tuple[int, ...]) -> None:
    torch.permute_copy(x, perm, out=out)
