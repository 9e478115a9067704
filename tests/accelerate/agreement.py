"""Compares a call under `accelerate()` with the same call in plain PyTorch."""

import functools
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import opmark.torch

NUDGES = torch.Generator().manual_seed(0)


def duplicate(x, dtype=None):
    """A copy with the same strides and offset, as a leaf."""
    if x.layout != torch.strided:
        return x
    dtype = dtype or x.dtype
    memory = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()).to(dtype, copy=True)
    copy = memory.as_strided(x.shape, x.stride(), x.storage_offset())
    copy = torch._neg_view(copy) if x.is_neg() else copy
    return (copy.conj() if x.is_conj() else copy).detach().requires_grad_(x.requires_grad)


def widened(x):
    wide = torch.complex128 if x.is_complex() else torch.float64 if x.is_floating_point() else None
    return duplicate(x, wide)


def nudged(x):
    """In float64, with each value off by up to one rounding of float32."""
    wide = widened(x)
    if x.dtype == torch.float32 and x.layout == torch.strided:
        memory = torch.empty(0, dtype=wide.dtype).set_(wide.untyped_storage())
        memory *= 1 + 2**-24 * torch.empty_like(memory).uniform_(-1, 1, generator=NUDGES)
    return wide


def weighted_gradients(results, inputs):
    outputs = [y for y in results if y.requires_grad]
    inputs = [x for x in tree_leaves(inputs) if torch.is_tensor(x) and x.requires_grad]
    if not outputs:
        return []
    # These weights are exact in every dtype.
    weights = [(torch.arange(y.numel()) % 7 - 2.5).view(y.shape).to(y.dtype) for y in outputs]
    found = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
    return [each for each in found if each is not None]


def outcome(function, args, kwargs, copy=duplicate):
    """The results and their gradients, or the error."""
    args, kwargs = tree_map_only(torch.Tensor, copy, (args, kwargs))
    torch.default_generator.manual_seed(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            results = [y for y in tree_leaves(function(*args, **kwargs)) if torch.is_tensor(y)]
            return [y.to_dense() for y in results + weighted_gradients(results, (args, kwargs))]
    except Exception as error:
        return error


def describe(x):
    return type(x), x.dtype, x.shape, x.stride(), x.requires_grad, x.is_conj(), x.is_neg()


def assert_as_accurate(ours, theirs, exact, *nearby):
    """Our largest error may be twice PyTorch's, plus a few roundings of the largest value. Where
    the problem is ill-conditioned, it may be four times the change in `nearby`, the exact results
    for inputs that are off by one rounding."""
    if not (ours.is_floating_point() or ours.is_complex()):
        assert torch.equal(ours, theirs), "the values differ"
        return
    rounding = torch.finfo(ours.dtype).eps * (1 if ours.element_size() == 2 else 8)
    ours, theirs, exact = (x.detach().to(torch.complex128) for x in (ours, theirs, exact))
    finite = theirs.isfinite() & exact.isfinite()
    agrees = (ours == theirs) | (ours == exact) | (ours.isnan() & (theirs.isnan() | exact.isnan()))
    assert (agrees | finite).all(), "NaN or infinity is in other places"
    if finite.any():
        error, their_error = ((x - exact)[finite].abs().max() for x in (ours, theirs))
        bound = 2 * their_error + rounding * exact[finite].abs().max().clamp(min=1)
        for other in nearby:
            bound = bound.maximum(4 * (other.detach() - exact)[finite].abs().max())
        assert error <= bound, f"the error is {error:.3g}, and PyTorch's is {their_error:.3g}"


def assert_same_outcome(ours, theirs, redo):
    if isinstance(ours, Exception) or isinstance(theirs, Exception):
        assert repr(ours) == repr(theirs), f"we give {ours!r}, and PyTorch {theirs!r}"
        return
    for index, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        assert describe(a) == describe(b), f"result {index} is {describe(a)}, not {describe(b)}"
    if all(map(torch.equal, ours, theirs)):
        return
    exact = redo(widened)
    columns = [ours, theirs, theirs if isinstance(exact, Exception) else exact]
    try:
        for row in zip(*columns, strict=True):
            assert_as_accurate(*row)
    except AssertionError:
        if isinstance(exact, Exception):
            raise
        for row in zip(*columns, *(redo(nudged) for _ in range(4)), strict=True):
            assert_as_accurate(*row)


def fault_in(*outcomes):
    try:
        assert_same_outcome(*outcomes)
    except AssertionError as fault:
        return str(fault).splitlines()[0]
    return None


def check_all(calls):
    """For each (function, args, kwargs): the counts, and how the outcome is wrong, if it is."""
    found = []
    with opmark.torch.accelerate():  # The inner blocks then have nothing to register.
        for call in calls:
            with opmark.torch.accelerate() as served:
                ours = outcome(*call)
            found.append((served.counts, ours))
    return [
        (counts, fault_in(ours, outcome(*call), functools.partial(outcome, *call)))
        for call, (counts, ours) in zip(calls, found, strict=True)
    ]


def check(function, *args, **kwargs):
    """Asserts that the call agrees, and returns libopmark's counts."""
    [(counts, fault)] = check_all([(function, args, kwargs)])
    assert not fault, fault
    return counts
