"""Guesses at cases of an overload, which `opmark operators` shows and `opmark cliffs` starts from.

The command keeps those that PyTorch takes. Lengths that need not be equal differ, because the
search for cliffs keeps equal ones equal.
"""

from __future__ import annotations

import re

from .schema import Argument, Schema

_IMAGES = "2x32x28x30"
_CONVOLUTION = "stride=1,1/padding=1,1/dilation=1,1/transposed=false/output_padding=0,0/groups=1"
_ROWS = "int64:128:0..256"

# By the operator's name without a final '_'. An overload takes the arguments that it has.
_KNOWN = {
    "b?(ad)?d?d?bmm": [
        "self=8x64x32/mat2=8x32x48",
        "self=8x64x48/batch1=8x64x32/batch2=8x32x48",
        "self=64x48/batch1=8x64x32/batch2=8x32x48",
    ],
    "mm|matmul": ["self=128x256/mat2=256x192/other=256x192"],
    "addmm|_addmm_activation": ["self=192/mat1=128x256/mat2=256x192"],
    "mv": ["self=512x768/vec=768"],
    "addmv": ["self=512/mat=512x768/vec=768"],
    "linear": ["input=128x256/weight=192x256/bias=192"],
    "conv1d": ["input=2x32x500/weight=48x32x3/bias=48/padding=1"],
    "conv2d|convolution": [f"input={_IMAGES}/weight=48x32x3x3/bias=48/{_CONVOLUTION}"],
    "conv3d": ["input=2x8x12x14x18/weight=16x8x3x3x3/bias=16/padding=1"],
    "conv_transpose2d": [f"input={_IMAGES}/weight=32x48x3x3/bias=48/padding=1"],
    "convolution_backward": [
        f"grad_output=2x48x28x30/input={_IMAGES}/weight=48x32x3x3/bias_sizes=48/{_CONVOLUTION}"
        "/output_mask=true,true,true"
    ],
    ".*scaled_dot_product.*": ["query=2x4x96x32/key=2x4x128x32/value=2x4x128x32"],
    ".*(layer|rms)_norm": ["input=256x512/normalized_shape=512/weight=512/bias=512/eps=1e-05"],
    ".*layer_norm_backward": [
        "grad_out=256x512/input=256x512/normalized_shape=512/mean=256x1/rstd=256x1/weight=512"
        "/bias=512/output_mask=true,true,true"
    ],
    ".*(batch|group|instance)_norm.*": [
        f"grad_out={_IMAGES}/input={_IMAGES}/weight=32/bias=32/running_mean=32/running_var=32"
        "/save_mean=32/save_invstd=32/mean=2x4/rstd=2x4/training=false/train=true"
        "/use_input_stats=true/momentum=0.1/eps=1e-05/cudnn_enabled=false/num_groups=4/group=4"
        "/N=2/C=32/HxW=840/output_mask=true,true,true"
    ],
    ".*_pool2d(_with_indices)?": [f"self={_IMAGES}/kernel_size=3,3/output_size=7,7"],
    "upsample_.*2d": [f"self={_IMAGES}/output_size=56,60/align_corners=false"],
    "embedding": ["weight=1000x256/indices=int64:8x128:0..1000"],
    "_?embedding_bag": ["weight=1000x64/indices=int64:2048:0..1000/offsets=int64:128"],
    "index_(select|add|copy)": [f"self=256x512/dim=0/index={_ROWS}/source=128x512"],
    "index(_put)?": [f"self=256x512/indices={_ROWS}/values=128x512"],
    "gather|scatter(_add)?": ["self=256x512/dim=0/index=int64:128x512:0..256/src=128x512"],
    "nll_loss(_forward)?|cross_entropy_loss": [
        "self=256x1000/target=int64:256:0..1000/reduction=1/ignore_index=-100"
    ],
    "cat|concat": ["tensors=256x128+256x384/dim=1"],
    "view|reshape|_unsafe_view": ["self=256x512/size=-1,64/shape=-1,64"],
}

_BY_NAME = {"dim": "1", "dim0": "0", "dim1": "1", "dims": "1,0", "k": "8", "size": "256,512"}
_BY_KIND = {
    "bool": "false",
    "int": "2",
    "ints": "2",
    "real": "0.5",
    "scalar": "2",
    "dtype": "float32",
}
_TENSORS = ("256x512", "int32:256x512", "128x128", "131072", _IMAGES)


def _guess(argument: Argument, tensor: str) -> str:
    if argument.name in ("mask", "condition"):
        return "bool:" + tensor.rpartition(":")[2]
    if argument.is_tensor:
        return tensor if argument.kind == "tensor" else f"{tensor}+{tensor}"
    return _BY_NAME.get(argument.name) or _BY_KIND.get(argument.kind, "none")


def guesses(schema: Schema) -> list[str]:
    """Ids, the likeliest first."""
    arguments = [each for each in schema.arguments if each.is_in_id]
    name = schema.short_name.removesuffix("_")
    known = next((texts for pattern, texts in _KNOWN.items() if re.fullmatch(pattern, name)), [])
    needed = [each for each in arguments if not each.has_default or each.name == "dim"]
    found = [dict(part.split("=") for part in text.split("/")) for text in known]
    found += [{each.name: _guess(each, tensor) for each in needed} for tensor in _TENSORS]
    ids = (
        "/".join(
            [schema.name, *(f"{a.id_name}={values[a.name]}" for a in arguments if a.name in values)]
        )
        for values in found
    )
    return list(dict.fromkeys(ids))
