"""A module file, in KernelBench's format. answer.py is an answer to it."""

import torch
from torch import nn


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, features)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.linear(x) * 0.5).sum(dim=1)


batch_size = 1024
features = 512


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch_size, features)]


def get_init_inputs() -> list[int]:
    return [features]
