"""A program that takes and hands back calls of each kind. If that fails, its last line says why."""

import sys

import torch

from . import _host, _registry


def _calls(dtype: torch.dtype) -> list[torch.Tensor]:
    x = torch.linspace(-2, 2, 16, dtype=dtype).view(1, 4, 4)
    functional = torch.nn.functional
    return [
        x.mT.contiguous(),
        x.clone().tanh_(),
        torch.addmm(x[0], x[0], x[0], out=x.new_empty(4, 4)),
        functional.gelu(x, approximate="tanh"),
        *torch.native_layer_norm(x, [4], None, x[0, 0], 1e-5),
        functional.rms_norm(x, [4]),
        functional.max_pool2d(x, 2),
        functional.scaled_dot_product_attention(x[None], x[None], x[None]),
        torch.fft.rfft(x, dim=1),
    ]


def _try_out() -> None:
    _host.attach()
    for dtype in (torch.float32, torch.float64):
        expected = _calls(dtype)
        _registry.serve(_registry.operators(), None)
        torch.testing.assert_close(_calls(dtype), expected, check_stride=True)
        _registry.serve((), None)


if __name__ == "__main__":
    try:
        _try_out()
    except Exception as error:
        print(*str(error).split())
        sys.exit(1)
