"""As much of Triton as its example uses. It runs each program in turn, on PyTorch."""

import sys
from types import SimpleNamespace

import torch


class _Pointer:
    def __init__(self, tensor, offsets=0):
        self.tensor, self.offsets = tensor, offsets

    def __add__(self, more):
        return _Pointer(self.tensor, self.offsets + more)


def _load(at, mask, other):
    values = torch.full(mask.shape, other, dtype=at.tensor.dtype)
    values[mask] = at.tensor.view(-1)[at.offsets[mask]]
    return values


def _store(at, values, mask):
    at.tensor.view(-1)[at.offsets[mask]] = values[mask].to(at.tensor.dtype)


class jit:
    def __init__(self, function):
        self.function = function

    def __getitem__(self, grid):
        def launch(*args, num_warps, **constants):
            for number in range(*grid):
                language.program_id = lambda axis, number=number: torch.tensor(number)
                self.function(
                    *(_Pointer(x) if torch.is_tensor(x) else x for x in args), **constants
                )

        return launch


def next_power_of_2(n):
    return 1 << (n - 1).bit_length()


language = sys.modules["triton.language"] = SimpleNamespace(
    **{name: getattr(torch, name) for name in ("int64", "float32", "arange", "exp", "sum")},
    constexpr=int,
    load=_load,
    store=_store,
    max=torch.amax,
)
