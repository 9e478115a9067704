"""On drawn shapes and layouts, every operator gives PyTorch's values, dtypes and strides."""

import os
import random

import pytest
import torch
from agreement import check_all

import opmark.torch

aten = torch.ops.aten
TRIALS = int(os.environ.get("OPMARK_TRIALS", "50"))
FLOATS = (torch.float32, torch.bfloat16, torch.float16)


class Draw(random.Random):
    def shape(self, least=1, most=5):
        return [self.choice((1, 1, 2, 3, 5, 8)) for _ in range(self.randint(least, most))]

    def tensor(self, shape, dtype, broadcast=True):
        """Its axes are in any order, with gaps, broadcasts, and any stride for a length of 1."""
        order = list(range(len(shape)))
        if self.random() < 0.5:
            self.shuffle(order)
        elif len(shape) > 3 and self.random() < 0.5:
            order.append(order.pop(1))
        plain, strides, span = self.random() < 0.6, [0] * len(shape), 1
        for axis in reversed(order):
            if shape[axis] == 1 and self.random() < 0.4:
                strides[axis] = self.choice((0, 1, 2, span, 3 * span))
            elif plain or not broadcast or self.random() < 0.8:
                strides[axis] = span * (1 if plain else self.choice((1, 1, 2)))
                span = strides[axis] * shape[axis]
        values = torch.randn(span + 3, dtype=torch.complex128 if dtype.is_complex else None)
        return (2 * values).to(dtype).as_strided(shape, strides, self.randrange(3))

    def floats(self, least=1, most=5, **options):
        return self.tensor(self.shape(least, most), self.choice(FLOATS), **options)

    def axis(self, x):
        return self.randrange(-x.ndim, x.ndim)

    def maybe(self, value):
        return value if self.random() < 0.6 else None


def product(draw, name):
    dtype, (batch, m, k, n) = draw.choice(FLOATS), draw.shape(4, 4)
    front = [batch] * name.endswith("bmm")
    columns = [] if name.endswith("mv") else [n]
    args = [draw.tensor([*front, m, k], dtype), draw.tensor([*front, k, *columns], dtype)]
    shape, kwargs = [*front, m, *columns], {}
    if "add" in name:
        bias = [draw.choice((1, length, length)) for length in shape][draw.randint(0, len(shape)) :]
        args.insert(0, draw.tensor(bias, dtype))
        kwargs = {"beta": draw.choice((1, 1, 0, 0.5)), "alpha": draw.choice((1, 1, 1.0, 2))}
    if draw.random() < 0.3:
        kwargs["out"] = draw.tensor(shape, dtype, broadcast=False)
    return args, kwargs


def attention(draw, _):
    dtype, (batch, groups, queries, keys, features) = draw.choice(FLOATS), draw.shape(5, 5)
    heads = groups * draw.choice((1, 1, 3))

    def by_rows(*shape):
        x = draw.tensor([*shape[:-1], 1], dtype)
        strides = [stride * features for stride in x.stride()[:-1]]
        memory = torch.randn(x.untyped_storage().nbytes() * features).to(dtype)
        return memory.as_strided(shape, [*strides, 1])

    tensors = [by_rows(batch, heads, queries, features)]
    tensors += [by_rows(batch, groups, keys, features) for _ in "kv"]
    shape = [draw.choice((1, n)) for n in (batch, heads, queries, keys)][draw.choice((0, 2)) :]
    mask = draw.maybe(draw.tensor(shape, draw.choice((dtype, torch.float32))))
    if mask is not None and draw.random() < 0.5:
        mask = mask.masked_fill(mask < -1, -torch.inf)
    return [*tensors, 0.0, draw.random() < 0.3], {"attn_mask": mask, "scale": draw.maybe(0.3)}


def softmax(draw, name):
    x = draw.floats()
    if draw.random() < 0.4:
        x = x.masked_fill(x < 0.5, -torch.inf).masked_fill(x > 4, torch.nan)
    return [x, draw.axis(x), *[False] * (name != "_safe_softmax")], {}


def norm(draw, name):
    x = draw.floats()
    shape = list(x.shape[draw.randrange(x.ndim) :])
    if name == "rms_norm":
        return [x, shape, draw.maybe(draw.tensor(shape, x.dtype)), draw.maybe(1e-3)], {}
    dtype = draw.choice((x.dtype, torch.float32))
    return [x, shape, *(draw.maybe(draw.tensor(shape, dtype)) for _ in "wb"), 1e-2], {}


def cumsum(draw, _):
    dtypes = (*FLOATS, torch.float64, torch.complex64, torch.bool, torch.int8, torch.int64)
    x = draw.tensor(draw.shape(), draw.choice(dtypes))
    return [x, draw.axis(x)], {"dtype": draw.choice((None, None, torch.int32, torch.float32))}


def activation(draw, name):
    kwargs = {"approximate": draw.choice(("none", "tanh"))} if "gelu" in name else {}
    return [draw.floats(0)], kwargs


def copy(draw, _):
    dtypes = (*FLOATS, torch.bool, torch.uint8, torch.int64, torch.complex128)
    x = draw.tensor(draw.shape(2), draw.choice(dtypes))
    return [draw.tensor(x.shape, draw.choice((x.dtype,) * 9 + FLOATS), broadcast=False), x], {}


def activated_product(draw, _):
    args, kwargs = product(draw, "addmm")
    kwargs.pop("out", None)
    return args, kwargs | {"use_gelu": draw.random() < 0.5}


def convolution(draw, _):
    dtype, (batch, channels, filters) = draw.choice(FLOATS), draw.shape(3, 3)
    sides, kernel, stride, padding = (
        [draw.choice(values) for _ in "hw"]
        for values in ((1, 4, 9), (1, 1, 3), (1, 2), (0, 0, 1, 3))
    )
    if draw.random() < 0.5:
        channels, kernel, stride, padding = channels + 30, [1, 1], [1, 1], [0, 0]
    x = draw.tensor([batch, channels, *sides], dtype)
    weight = draw.tensor([filters, channels, *kernel], dtype)
    return [x, weight, kernel, draw.maybe(draw.tensor([filters], dtype)), stride, padding], {}


def pooling(draw, _):
    def pair(*values):
        return [draw.choice(values) for _ in range(draw.choice((1, 2, 2)))]

    x = draw.floats(3, 4)
    if draw.random() < 0.3:
        x = x.round().masked_fill(x > 3, torch.nan).masked_fill(x < -1, -torch.inf)
    stride = draw.maybe(pair(1, 2, 3)) or []
    return [x, pair(1, 2, 3), stride, pair(0, 0, 1), pair(1, 1, 2), draw.random() < 0.5], {}


def sampling(draw, _):
    dtype, shape = draw.choice((torch.float32, torch.float64)), draw.shape(4, 4)
    grid = draw.tensor([shape[0], *draw.shape(2, 2), 2], dtype)
    if draw.random() < 0.2:
        grid = grid.masked_fill(grid > 2, draw.choice((torch.nan, torch.inf, 1e30)))
    modes = [draw.choice((0, 0, 0, 1)), draw.randrange(3), draw.random() < 0.5]
    return [draw.tensor(shape, dtype), grid, *modes], {}


def fourier(draw, name):
    real = draw.choice((torch.float32, torch.float64))
    x = draw.tensor(draw.shape(), real if name == "_fft_r2c" else real.to_complex())
    axes = draw.sample(range(x.ndim), draw.randint(1, min(x.ndim, 3)))
    last = draw.random() < 0.5
    if name == "_fft_c2r":
        last = max(2 * x.shape[axes[-1]] - draw.choice((1, 2)), 1)
        x = torch.fft.rfftn(
            torch.fft.irfftn(x, [*(x.shape[a] for a in axes[:-1]), last], axes), dim=axes
        )
        x = draw.tensor(x.shape, x.dtype, broadcast=False).copy_(x)
    return [x, axes, draw.randrange(3), last], {}


def arguments_of(name):
    endings = {("mm", "mv"): product, "for_cpu": attention, "softmax": softmax, "norm": norm}
    endings |= {"cumsum": cumsum, "copy_": copy, ("pool2d", "indices"): pooling}
    endings |= {"activation": activated_product, "conv2d_forward": convolution}
    endings |= {"sampler_2d": sampling, ("r2c", "c2c", "c2r"): fourier, "": activation}
    return next(maker for ending, maker in endings.items() if name.endswith(ending))


@pytest.mark.parametrize("operator", opmark.torch.operators())
@pytest.mark.parametrize("boxed", [False, True])
def test_drawn_calls_agree_with_pytorch(operator, boxed, monkeypatch):
    if boxed:  # as with a version that we do not know
        opmark.torch.accelerate().undo()
        monkeypatch.setattr(opmark.torch._host, "TESTED", set())
    name = operator.removeprefix("aten.")
    torch.manual_seed(0)
    draw = Draw(f"{name} {boxed}")
    calls = [(getattr(aten, name), *arguments_of(name)(draw, name)) for _ in range(TRIALS)]
    verdicts = check_all(calls)
    faults = [
        (fault, [(x.dtype, x.shape, x.stride()) if torch.is_tensor(x) else x for x in args])
        for (_, args, _), (_, fault) in zip(calls, verdicts, strict=True)
        if fault
    ]
    assert not faults, f"{len(faults)} calls, such as {faults[:3]}"
    assert sum(operator in counts for counts, _ in verdicts) >= TRIALS // 12
