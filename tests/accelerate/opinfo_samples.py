"""Runs PyTorch's OpInfo samples under accelerate(), and compares them with plain PyTorch.

It checks values, dtypes, strides, gradients and error messages. Each sample also runs with
non-contiguous tensors, and in place or with `out=` where the operator has such a form.
"""

import argparse
import collections
import functools
import itertools
import sys
import warnings

import torch
from agreement import check_all
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import UnaryUfuncInfo

import opmark.torch

DTYPES = ("float32", "bfloat16", "float16", "complex64")
# The OpInfo entries that reach an operator of our table.
NAMES = """
    mm addmm bmm baddbmm mv addmv matmul linear einsum scaled_dot_product_attention
    multi_head_attention_forward softmax log_softmax _safe_softmax native_layer_norm layer_norm
    rms_norm cumsum gelu silu tanh sigmoid clone contiguous reshape max_pool1d max_pool2d
    grid_sampler_2d grid_sample fft fft2 fftn ifft ifft2 ifftn rfft rfft2 rfftn irfft irfft2 irfftn
    hfft hfftn ihfft ihfftn stft conv1d conv2d
""".split()  # noqa: SIM905
UNLISTED_IN_PLACE = {"nn.functional.gelu": torch.ops.aten.gelu_}


def entries(names=NAMES):
    return [info for info in op_db if info.name.removesuffix(".default").split(".")[-1] in names]


def supports(info, dtype):
    """PyTorch 2.10 itself crashes on the samples of grid sampling in 16 bits."""
    crashes = "grid_sample" in info.name and dtype.itemsize == 2
    return dtype in info.supported_dtypes("cpu") and not crashes


def tensors_in(sample):
    return filter(torch.is_tensor, (sample.input, *sample.args))


def with_out(info):
    def call(*args, **kwargs):
        return info(*args, **kwargs, out=torch.ones_like(info(*args, **kwargs)))

    return call


def forms(info, sample, gradients):
    yield info
    in_place = info.inplace_variant or UNLISTED_IN_PLACE.get(info.name)
    if in_place and not sample.broadcasts_input:
        yield lambda x, *args, **kwargs: in_place(x.clone(), *args, **kwargs)
    if info.name == "addmm" and sample.input.layout == torch.strided:
        yield from (
            functools.partial(torch._addmm_activation, use_gelu=flag) for flag in (False, True)
        )
    if info.supports_out and not gradients:
        yield with_out(info)


def calls_of(info, dtype, limit):
    """As (kind, (function, args, kwargs))."""
    differentiable = dtype in info.supported_backward_dtypes("cpu") and info.supports_autograd
    for gradients in (False, True)[: 1 + differentiable]:
        # Only these have NaN, infinities and huge values, but for other entries they are very many.
        draw = info.reference_inputs if isinstance(info, UnaryUfuncInfo) else info.sample_inputs
        samples = draw("cpu", dtype, requires_grad=gradients)
        for sample in itertools.islice(samples, limit):
            strided = all(x.layout == torch.strided for x in tensors_in(sample))
            for each in (sample, sample.noncontiguous()) if strided else (sample,):
                for function in forms(info, each, gradients):
                    call = function, (each.input, *each.args), each.kwargs
                    yield "gradients" if gradients else "forward", call


def error_calls_of(info):
    for bad in info.error_inputs("cpu") if info.error_inputs_func else ():
        sample = bad.sample_input
        yield "errors", (info, (sample.input, *sample.args), sample.kwargs)


def sweep(infos, dtypes=DTYPES, limit=None):
    """Counts of `run`, `taken` and `failed` by dtype and kind; calls by operator; the faults."""
    totals = collections.defaultdict(collections.Counter)
    served, faults = collections.Counter(), []
    for info, name in itertools.product(infos, (*dtypes, "any")):
        if name != "any" and not supports(info, getattr(torch, name)):
            continue
        torch.manual_seed(0)
        with warnings.catch_warnings(action="ignore"):
            found = list(
                error_calls_of(info)
                if name == "any"
                else calls_of(info, getattr(torch, name), limit)
            )
        verdicts = check_all([call for _, call in found])
        for (kind, (_, args, kwargs)), (counts, fault) in zip(found, verdicts, strict=True):
            totals[name, kind].update(run=1, taken=bool(counts), failed=bool(fault))
            served.update(counts)
            if fault:
                shown = [(x.shape, x.stride()) if torch.is_tensor(x) else x for x in args]
                faults.append(f"{info.full_name}, {name}, {kind}: {fault} {shown} {list(kwargs)}")
    return totals, served, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="of OpInfo entries")
    parser.add_argument("--dtypes", default=",".join(DTYPES))
    parser.add_argument("--limit", type=int, help="samples per entry and dtype")
    given = parser.parse_args()
    if unknown := [name for name in given.names if not entries([name])]:
        parser.error(f"OpInfo has no entry {', '.join(unknown)}")
    totals, served, faults = sweep(entries(given.names), given.dtypes.split(","), given.limit)
    print(*faults, sep="\n")
    print(f"PyTorch {torch.__version__}\n{'dtype':10}{'calls':10}     run   taken  failed")
    for (name, kind), row in [
        *totals.items(),
        (("all", ""), sum(totals.values(), collections.Counter())),
    ]:
        print(f"{name:10}{kind:10}{row['run']:8}{row['taken']:8}{row['failed']:8}")
    print("Never taken:", ", ".join(set(opmark.torch.operators()) - set(served)) or "none")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
