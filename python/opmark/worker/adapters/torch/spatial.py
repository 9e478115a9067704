"""Grids and bilinear sampling. Backward passes call what autograd would, without its graph."""

from __future__ import annotations

from functools import partial

import torch

from ...hosted import Case, Kernel
from .._declare import implements
from .._grids import last_centre, pixel_step
from .tensors import tensors

_BILINEAR = 0
_PADDINGS = ("zeros", "border", "reflection")


def _centres(like: torch.Tensor, align_corners: bool) -> torch.Tensor:
    """x, y and 1 for each pixel of a grid: (3, H, W)."""
    height, width = like.shape[2:]
    x, y = (last_centre(length, align_corners) for length in (width, height))
    centres = like.new_ones((3, height, width))
    centres[0] = torch.linspace(-x, x, width, dtype=like.dtype, device=like.device)
    centres[1] = torch.linspace(-y, y, height, dtype=like.dtype, device=like.device)[:, None]
    return centres


def _steps(like: torch.Tensor, align_corners: bool) -> torch.Tensor:
    height, width = like.shape[2:]
    x, y = (pixel_step(length, align_corners) for length in (width, height))
    if like.is_cpu:
        return like.new_tensor([[[x]], [[y]]])
    # A copy from the host would wait for the GPU.
    return torch.linspace(x, y, 2, dtype=like.dtype, device=like.device).view(2, 1, 1)


@implements("GridGenerator")
def grid(case: Case) -> Kernel:
    """One matrix product is several times as fast as affine_grid, and gives this layout."""
    (data, given), align = tensors(case), case.params["align_corners"]

    def call() -> object:
        out, centres = torch.empty_like(given) if case.fresh else given, _centres(given, align)
        if case.params["transform_type"] == "warp":
            return torch.addcmul(centres[:2], data, _steps(given, align), out=out)
        torch.mm(data.view(-1, 3), centres.view(3, -1), out=out.view(-1, centres[0].numel()))
        return out

    return Kernel(call)


@implements("GridGenerator_backward")
def grid_backward(case: Case) -> Kernel:
    (grad, given), align = tensors(case), case.params["align_corners"]

    def call() -> object:
        out = torch.empty_like(given) if case.fresh else given
        if case.params["transform_type"] == "warp":
            return torch.mul(grad, _steps(grad, align), out=out)
        centres = _centres(grad, align).view(3, -1)
        torch.mm(grad.view(-1, centres.shape[1]), centres.T, out=out.view(-1, 3))
        return out

    return Kernel(call)


def _modes(case: Case) -> tuple[int, int, bool]:
    return _BILINEAR, _PADDINGS.index(case.params["padding"]), case.params["align_corners"]


@implements("BilinearSampler")
def bilinear(case: Case) -> Kernel:
    x, points, _ = tensors(case)
    call = partial(torch.grid_sampler_2d, x, points.permute(0, 2, 3, 1), *_modes(case))
    return Kernel(call, allocates=True, own_layout=True)  # its channels always come first


@implements("BilinearSampler_backward")
def bilinear_backward(case: Case) -> Kernel:
    grad, x, points, *_ = tensors(case)
    backward, points = torch.ops.aten.grid_sampler_2d_backward, points.permute(0, 2, 3, 1)

    def call() -> object:
        grad_x, grad_points = backward(grad, x, points, *_modes(case), (True, True))
        return grad_x, grad_points.permute(0, 3, 1, 2)

    return Kernel(call, allocates=True, own_layout=True)
