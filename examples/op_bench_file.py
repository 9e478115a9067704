"""A file in the format of PyTorch's operator_benchmark."""

import operator_benchmark as op_bench  # type: ignore[import-not-found]
import torch

configs = op_bench.cross_product_configs(M=[64, 256], N=[128], device=["cpu"], tags=["short"])


class MulBenchmark(op_bench.TorchBenchmarkBase):  # type: ignore[misc]
    def init(self, M: int, N: int, device: str) -> None:
        self.inputs = {
            "x": torch.rand(M, N, device=device, requires_grad=self.auto_set()),
            "y": torch.rand(M, N, device=device, requires_grad=self.auto_set()),
        }
        self.set_module_name("mul")

    def forward(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return torch.mul(x, y)


op_bench.generate_pt_test(configs, MulBenchmark)
op_bench.generate_pt_gradient_test(configs, MulBenchmark)
