"""An answer to problem.py. It sums the weights first, which spares the product of matrices."""

import torch
from torch import nn


class ModelNew(nn.Module):  # type: ignore[misc]
    def __init__(self, features: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, features)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x @ self.linear.weight.sum(dim=0) + self.linear.bias.sum()) * 0.5
