"""Accepts any of several right answers: among equal values, and for the signs of a decomposition.

Each function takes the arguments, a backend's results and the reference's. It returns the backend's
results, with the reference's choice wherever the backend's is as good. The usual rule follows.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

from ...verdict.floats import Array
from ...verdict.plan import Settle
from .arrays import to_array, to_torch
from .call import Call
from .families import entry_for, stem

Arguments = dict[str, Any]
Tensors = list[torch.Tensor]


def _are_tied(x: torch.Tensor, dim: int, got: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """NaN ties with nothing, so a maximum must be at the first NaN."""
    inside = got.clamp(0, x.shape[dim] - 1)
    return (inside == got) & (x.gather(dim, inside) == x.gather(dim, expected))


def _selection(a: Arguments, got: Tensors, expected: Tensors) -> Tensors:
    x, dim = torch.atleast_1d(a["self"]), a["dim"]
    x, dim = (x.flatten(), 0) if dim is None else (x, dim % x.dim())
    own, its = (y[-1].reshape(*x.shape[:dim], -1, *x.shape[dim + 1 :]) for y in (got, expected))
    tied = _are_tied(x, dim, own, its)
    if own.shape[dim] > 1:  # a running maximum cannot lie ahead
        tied &= own <= torch.arange(own.shape[dim]).reshape(-1, *[1] * (x.dim() - dim - 1))
    return [*got[:-1], torch.where(tied, its, own).reshape(got[-1].shape)]


def _ordering(a: Arguments, got: Tensors, expected: Tensors) -> Tensors:
    x, dim = a["self"], a["dim"]
    if a.get("stable") or not x.dim():
        return got
    if not a.get("sorted", True):
        places = expected[0].argsort(dim).argsort(dim)
        got = [y.gather(dim, got[0].argsort(dim).gather(dim, places)) for y in got]
    numbers = x.nan_to_num(torch.inf) if x.is_floating_point() else x
    tied = _are_tied(numbers, dim, got[-1], expected[-1])
    tied &= (got[-1].sort(dim).values.diff(dim=dim) != 0).all(dim, keepdim=True)
    return [*got[:-1], torch.where(tied, expected[-1], got[-1])]


def _in_window(a: Arguments, axis: int, place: torch.Tensor, count: int) -> torch.Tensor:
    """Whether each output's coordinate along an axis, counted from the end, is in its window."""
    output, length = torch.arange(count).reshape(-1, *[1] * (-axis - 1)), a["self"].shape[axis]
    if "kernel_size" not in a:
        return (output * length // count <= place) & (place * count < (output + 1) * length)
    size, step, padding, dilation = (
        (values * 3)[axis]
        for values in (
            a["kernel_size"],
            a["stride"] or a["kernel_size"],
            a["padding"],
            a["dilation"],
        )
    )
    offset = place - (output * step - padding)
    return (offset >= 0) & (offset < size * dilation) & (offset % dilation == 0)


def _pooling(axes: int, a: Arguments, got: Tensors, expected: Tensors) -> Tensors:
    own, its = got[1], expected[1]
    planes = (each.flatten(-axes) for each in (a["self"], own, its))
    tied, rest = _are_tied(next(planes), -1, *planes).reshape(own.shape), own
    for axis in range(-1, -axes - 1, -1):
        length = a["self"].shape[axis]
        tied &= _in_window(a, axis, rest % length, own.shape[axis])
        rest = rest // length
    return [got[0], torch.where(tied, its, own)]


def _phases(got: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """The factors of size 1 that turn each column of `got` towards the reference's."""
    overlap = (got.conj().to(expected.dtype) * expected).sum(-2, keepdim=True)
    return torch.where(overlap == 0, 1, overlap.sgn()).to(got.dtype)


def _turned(got: torch.Tensor, expected: torch.Tensor, phases: torch.Tensor) -> torch.Tensor:
    """Columns beyond those of `phases` may be any that complete an orthonormal basis."""
    count = phases.shape[-1]
    deviation = got.mH @ got - torch.eye(got.shape[-1])
    is_basis = deviation.abs().max() <= 64 * got.shape[-2] * torch.finfo(torch.float32).eps
    rest = (expected if is_basis else got)[..., count:].to(got.dtype)
    return torch.cat([got[..., :count] * phases, rest], -1)


def _eigenvectors(_: Arguments, got: Tensors, expected: Tensors) -> Tensors:
    values, vectors = got[0], got[-1]
    if values.is_complex():  # in no particular order
        order = (expected[0][..., :, None] - values[..., None, :]).abs().argmin(-1)
        values = values.gather(-1, order)
        vectors = vectors.gather(-1, order[..., None, :].expand_as(vectors)) if got[1:] else vectors
    if len(got) == 1 or not vectors.numel():
        return [values, *got[1:]]
    return [values, vectors * _phases(vectors, expected[1])]


def _singular_vectors(a: Arguments, got: Tensors, expected: Tensors) -> Tensors:
    if not got[0].numel() or not a.get("compute_uv", True):
        return got
    count = got[1].shape[-1]
    phases = _phases(got[0][..., :count], expected[0][..., :count])
    left, right = _turned(got[0], expected[0], phases), _turned(got[2].mH, expected[2].mH, phases)
    return [left, got[1], right.mH]


def _orthogonal_factor(_: Arguments, got: Tensors, expected: Tensors) -> Tensors:
    count = min(got[1].shape[-2:])
    phases = _phases(got[1].mT[..., :count], expected[1].mT[..., :count])
    rows = torch.cat([got[1][..., :count, :] * phases.mT, got[1][..., count:, :]], -2)
    return [_turned(got[0], expected[0], phases.conj()) if got[0].numel() else got[0], rows]


_CHOICES: dict[str, Callable[[Arguments, Tensors, Tensors], Tensors]] = {
    r"(cum|arg)?(max|min)|(nan)?median|kthvalue|mode": _selection,
    r"(arg)?sort|topk": _ordering,
    r"max_pool1d_with_indices|adaptive_max_pool1d": functools.partial(_pooling, 1),
    r"max_pool2d_with_indices|adaptive_max_pool2d": functools.partial(_pooling, 2),
    r"max_pool3d_with_indices|adaptive_max_pool3d": functools.partial(_pooling, 3),
    r"eigh?|eigvals": _eigenvectors,
    r"svd": _singular_vectors,
    r"qr": _orthogonal_factor,
}


def settle_for(call: Call) -> Settle | None:
    choose = entry_for(_CHOICES, stem(call.schema.short_name))
    names = [each.name for each in call.plain.signature]
    # max(x) gives no index, and the old svd gives V where the new one gives its adjoint.
    if not choose or (choose is _selection and "dim" not in names) or "some" in names:
        return None

    def settle(inputs: list[Array], got: list[Array], expected: list[Array]) -> list[Array]:
        if not inputs[0].size or not any(y.size for y in got):
            return got
        arguments = call.arguments(list(map(to_torch, inputs)))
        settled = choose(arguments, *(list(map(to_torch, each)) for each in (got, expected)))
        return list(map(to_array, settled))

    return settle
