"""Softmax along the last axis, as a Triton kernel. It has never run on a GPU.

opmark run aten._softmax/self=4096x1024/dim=-1/half_to_float=false --device cuda \\
    -b torch -b examples/triton_plugin.py
"""

import torch
import triton
import triton.language as tl

TENSORS = "torch"
LONGEST_ROW = 1 << 15  # a program holds its whole row


@triton.jit  # type: ignore[untyped-decorator]
def _softmax(source, target, length, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    start = tl.program_id(0).to(tl.int64) * length
    columns = tl.arange(0, BLOCK)
    inside = columns < length
    row = tl.load(source + start + columns, mask=inside, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(target + start + columns, powers / tl.sum(powers, axis=0), mask=inside)


def aten__softmax(self: torch.Tensor, dim: int, half_to_float: bool) -> torch.Tensor:
    if self.numel() <= 1 or dim % self.ndim != self.ndim - 1 or not self.is_contiguous():
        raise NotImplementedError("it takes only contiguous rows")
    length = self.shape[-1]
    if length > LONGEST_ROW or self.dtype == torch.float64 or half_to_float:
        raise NotImplementedError(
            f"it takes rows of up to {LONGEST_ROW} floats, and keeps their dtype"
        )
    out, block = torch.empty_like(self), triton.next_power_of_2(length)
    warps = 4 if block < 4096 else 16
    _softmax[(self.numel() // length,)](self, out, length, BLOCK=block, num_warps=warps)
    return out
