"""Profiles a small PyTorch model into trace.json, for `opmark run trace.json`."""

import torch
from torch.nn import functional

torch.manual_seed(0)
frames = torch.rand(8, 128, 128, 3)  # channels last, as a decoder gives them
theta = torch.eye(2, 3).repeat(8, 1, 1).requires_grad_()
weights = torch.randn(16, 3, 3, 3, requires_grad=True)


def step() -> None:
    images = frames.permute(0, 3, 1, 2).contiguous()
    grid = functional.affine_grid(theta, [8, 3, 96, 96], align_corners=False)
    crops = functional.grid_sample(images, grid, align_corners=False)
    features = functional.conv2d(crops, weights, padding=1)
    spectrum = torch.fft.rfft2(features, norm="ortho")
    blurred = torch.fft.irfft2(spectrum * torch.linspace(1, 0, 49), norm="ortho")
    areas = blurred.cumsum(2).cumsum(3)  # an integral image
    tokens = areas.flatten(2).transpose(1, 2).contiguous()
    tokens.square().mean().backward()


step()  # the first call also sets things up
with torch.profiler.profile(record_shapes=True) as profiler:
    for _ in range(5):
        step()
profiler.export_chrome_trace("trace.json")
