"""ATen cases, from the id to the row. One start of PyTorch serves many cases."""

import json
import shlex
import sys

import pytest
from support import ROOT, cells, listed, opmark, refusal

pytest.importorskip("torch")

NORM = "input=4x3x5/weight=3/bias=3/running_mean=3/running_var=3"
ADAM = (
    "self=8+4/grads=8+4/exp_avgs=8+4/exp_avg_sqs=8+4/max_exp_avg_sqs=empty"
    "/state_steps=scalar+scalar/lr=0.01/beta1=0.9/beta2=0.99/weight_decay=0.1/eps=1e-08"
    "/amsgrad=false/maximize=false"
)
BACKWARD = (
    "grad_output=1x4x6x6/input=1x3x8x8/weight=4x3x3x3/stride=1,1/padding=0,0/dilation=1,1"
    "/transposed=false/output_padding=0,0/groups=1/output_mask=false,true,false"
)
LSTM = (
    "input=3x2x8/weight1=32x8/weight2=32x8/weight3=32/weight4=32/hx_=2x8/cx_tmp=2x8/output=3x2x8"
    "/hy_=2x8/cy_=2x8/grad_output=3x2x8/reverse=false/mode=2/hidden_size=8/num_layers=1"
    "/has_biases=true/train=true/bidirectional=false/batch_sizes=empty/batch_first=false"
    "/workspace=uint8:16"
)

# What a user types, and its canonical id, both without "aten.". In the id, F is dtype=float32.
IDS = {
    "mm/dtype=bf16/mat2=8x4@1,8/self=2x8@8,1": "mm/dtype=bfloat16/self=2x8/mat2=8x4@1,8",
    "linear/input=1x8/weight=4x8:const/bias=none": "linear/F/input=1x8/weight=4x8",
    "linear/input=2x8/weight=4x8:cold:variable": "linear/F/input=2x8/weight=4x8:variable:cold",
    "gelu/self=8x16/approximate=tanh": "gelu/F/self=8x16/approximate=tanh",
    "gelu.default/self=fp16:8/approximate=none": "gelu/dtype=float16/self=8",
    "cat/tensors=8x16+8x32+8x4/dim=1": "cat/F/tensors=8x16+8x32+8x4/dim=1",
    "embedding/weight=50x4/indices=long:8x2": "embedding/F/weight=50x4/indices=int64:8x2",
    "Softmax.INT/self=8x8/DIM=-1": "softmax.int/F/self=8x8/dim=-1",
    # overloads and numbers
    "add/self=8x8/other=8": "add.Tensor/F/self=8x8/other=8",
    "add_/self=8x8/other=2.5": "add_.Scalar/F/self=8x8/other=2.5",
    "add.Tensor/self=8/other=-2/alpha=1.": "add.Tensor/F/self=8/other=number:-2/alpha=1.0",
    "mul/self=8/other=number:2": "mul.Scalar/F/self=8/other=2",
    "mul/self=8x8/other=same:self": "mul.Tensor/F/self=8x8/other=same:self",
    "maximum/self=8/other=0.5": "maximum/F/self=8/other=number:0.5",
    "pow/self=8x8/exponent=2": "pow.Tensor_Scalar/F/self=8x8/exponent=2",
    "clamp/self=8/min=0/max=Inf": "clamp/F/self=8/min=0/max=inf",
    "div/self=8/other=8/rounding_mode=None": "div.Tensor_mode/F/self=8/other=8",
    "div.Tensor_mode/self=8/other=4x8/rounding_mode=floor": None,
    "max/self=8x9/dim=1": "max.dim/F/self=8x9/dim=1",
    # dtypes and factories
    "sum/self=int32:8x9": "sum/dtype=int32/self=8x9",
    "sum/self=8x9/dim=[0,1]/dtype_=double": "sum.dim_IntList/F/self=8x9/dim=0,1/dtype_=float64",
    "_to_copy/self=float32:8/dtype=bfloat16": "_to_copy/F/self=8/dtype_=bfloat16",
    "view.dtype/self=float32:8/dtype=int32": "view.dtype/F/self=8/dtype_=int32",
    "arange/end=10": "arange/dtype=int64/end=10",
    "zeros/size=2x3/dtype_=float16": "zeros/dtype=float16/size=2,3",
    "full/size=3/fill_value=1+2j": "full/dtype=complex64/size=3/fill_value=1.0+2.0j",
    # lists, texts and names
    "conv2d/input=1x3x8x8/weight=4x3x3x3/stride=2/padding=0": (
        "conv2d/F/input=1x3x8x8/weight=4x3x3x3/stride=2,2"
    ),
    "view/self=1/size=()": "view/F/self=1/size=empty",
    "einsum/equation=ij,jk->ik/tensors=4x5+5x6": "einsum/F/equation=ij,jk-%3Eik/tensors=4x5+5x6",
    "clone/self=2x3x4x5/memory_format=channels_last": None,
    # views, and results that are lists, numbers, absent or of a shape that the values decide
    "expand/self=4x1/size=3,4,5": None,
    "split.Tensor/self=8x6/split_size=3": None,
    "unsqueeze_/self=8x6/dim=0": None,
    "_local_scalar_dense/self=scalar": None,
    "equal/self=8/other=8": None,
    f"convolution_backward/{BACKWARD}": None,
    "index.Tensor/self=8x9x3/indices=none+int64:5": None,
    "index.Tensor/self=8x9/indices=bool:8": None,
    "relu/self=0x5": None,
    # PyTorch's functions of these names have another order of arguments, and another default
    "where.self/condition=bool:64/self=bool:64/other=bool:64": (
        "where.self/dtype=bool/condition=64/self=64/other=64"
    ),
    "mse_loss/self=5x5/target=5x5/reduction=Mean": "mse_loss/F/self=5x5/target=5x5",
    # what only this PyTorch's own backward pass can read
    f"mkldnn_rnn_layer_backward/{LSTM}": None,
    "_linalg_solve_ex/A=9x9@32,1/B=9x2": None,
    "_linalg_det/A=5x5@1,5": None,
    "_linalg_slogdet/A=5x5@1,5": None,
    # updates
    "mm/self=4x5/mat2=5x6/out=4x6": "mm.out/F/self=4x5/mat2=5x6/out_=4x6",
    "sort.values/self=4x5/values=4x5/indices=int64:4x5": None,
    "_foreach_add_.List/self=8+4x4/other=8+4x4/alpha=0.1": None,
    "_foreach_mul.ScalarList/self=8+4/scalars=0.5,-1": None,
    f"_fused_adamw_/{ADAM}": None,
    f"native_batch_norm/{NORM}/training=true/momentum=0.1/eps=1e-05": None,
    "native_layer_norm/input=4x30/normalized_shape=30/eps=1e-05/for_backward=true": None,
}


def canonical(typed):
    expected = IDS[typed] or typed.replace("/", "/F/", 1)
    return "aten." + expected.replace("/F/", "/dtype=float32/")


@pytest.fixture(scope="module")
def rows():
    return cells(*(f"aten.{typed}" for typed in IDS), "-b", "torch", "--runs", 2)


def test_every_kind_of_call_has_its_canonical_id_and_is_right(rows):
    assert [(row["case"], row["status"]) for row in rows] == [(canonical(t), "ok") for t in IDS]
    assert [shlex.quote(row["case"]) for row in rows] == [row["case"] for row in rows]


def test_rows_group_by_the_name_without_overload(rows):
    assert {row["op"] for row in rows if row["case"].startswith("aten.add.")} == {"aten.add"}


def test_views_move_no_bytes_and_a_repeated_tensor_counts_once(rows):
    moved = {row["case"].split("/")[0]: row["bytes"] for row in rows}
    assert (moved["aten.expand"], moved["aten.split.Tensor"]) == (0, 0)
    assert moved["aten.mul.Tensor"] == 2 * 64 * 4


def test_suites_choose_overloads_and_canonical_ids_read_back(saved):
    entries = [
        {"op": "aten.sum", "self": "8x9", "dim": [0, 1]},
        {"op": "aten.softmax", "self": "8x9", "dim": [0, 1]},
        {"op": "aten.add", "self": "8", "other": ["8", 0.5]},
        # Only the shapes of these are found: they would take terabytes.
        "aten.mm/self=1000000x1000000/mat2=1000000x1000000",
        "aten.zeros/size=1000000,1000000",
        "aten.upsample_nearest2d.vec/input=1x1x4x4/scale_factors=1e5,1e5",
        *map(canonical, IDS),
    ]
    ids = listed(saved(entries, "suite.yaml"))
    assert ids[:5] == [
        "aten.sum.dim_IntList/dtype=float32/self=8x9/dim=0,1",
        "aten.softmax.int/dtype=float32/self=8x9/dim=0",
        "aten.softmax.int/dtype=float32/self=8x9/dim=1",
        "aten.add.Tensor/dtype=float32/self=8/other=8",
        "aten.add.Scalar/dtype=float32/self=8/other=0.5",
    ]
    assert ids[8:] == entries[6:]


def test_flags_set_the_dtype_and_choose_operators():
    cases = (
        "aten.add/self=8/other=8",
        "aten.embedding/weight=9x4/indices=int64:3",
        "aten.t/self=4",
    )
    flags = ("--dtype", "bf16", "--operators", "aten.add,aten.embedding")
    assert listed(*cases, *flags) == [
        "aten.add.Tensor/dtype=bfloat16/self=8/other=8",
        "aten.embedding/dtype=bfloat16/weight=9x4/indices=int64:3",
    ]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("aten.gleu", "unknown operator 'aten.gleu'; did you mean 'aten.gelu'?"),
        ("aten.gelu/self=8/aproximate=tanh", "did you mean 'approximate'?"),
        ("aten.mm/self=400x500/mat2=600x700", "shapes cannot be multiplied (400x500 and 600x700)"),
        ("aten.from_file/filename=x", "opmark runs no operator that touches files"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(case, words):
    assert words in refusal("run", "aten.relu/self=8", case, "-b", "torch")


def test_without_pytorch_it_says_what_to_install(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    assert "pip install torch" in refusal("run", "aten.relu/self=8", env={"PYTHONPATH": tmp_path})


def test_a_named_pytorch_is_the_reference_and_its_crash_costs_one_case(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def crash(frame, event, argument):\n"
        "    if frame.f_code.co_name == 'find_outputs':\n"
        "        if frame.f_locals['call'].schema.name == 'aten.tanh': os.abort()\n"
        "sys.settrace(crash)\n"
    )
    environment = {"PYTHONPATH": tmp_path, "OPMARK_PYTHON": "/no/such/python"}
    cases = (f"aten.{name}/self=8" for name in ("relu", "tanh", "exp"))
    found = cells(*cases, "-b", f"torch@{sys.executable}", "--runs", 2, env=environment)
    assert [row["status"] for row in found] == ["ok", "skipped", "ok"]


def test_operators_shows_the_schema():
    shown = opmark("operators", "aten.gelu", "aten.conv2d", "--format", "json")
    entries = json.loads(shown.stdout)
    assert list(entries) == ["aten.gelu", "aten.gelu.out", *list(entries)[2:]]
    gelu = entries["aten.gelu"]
    assert gelu["summary"].startswith("aten::gelu(Tensor self, *, str approximate=")
    assert gelu["signature"] == "aten_gelu(self, *, approximate)"
    assert [param["name"] for param in gelu["parameters"]] == ["dtype", "self", "approximate"]
    assert entries["aten.conv2d"]["examples"][0].startswith("aten.conv2d/dtype=float32/input=")


def test_cliffs_draws_shapes_that_fit_together(saved):
    """The three lengths that the plug-in fails on can only change with others."""
    plugin = saved(
        "import torch\n"
        "TENSORS = 'torch'\n"
        "def aten_native_group_norm(input, weight, bias, N, C, HxW, group, eps):\n"
        "    assert input.shape[2:] == (10, 12) or C == 16\n"
        "    return torch.native_group_norm(input, weight, bias, N, C, HxW, group, eps)\n",
        "mine.py",
    )
    case = "aten.native_group_norm/input=2x16x10x12/N=2/C=16/HxW=120/group=4/eps=1e-5"
    found = opmark("cliffs", case, "-b", plugin, "--budget", 4, "--format", "json")
    assert "crashed" in {finding["kind"] for finding in json.loads(found.stdout)["findings"]}


def test_torch_compile_freezes_weights_and_updates_in_place():
    cases = (
        "aten.linear/input=8x16/weight=4x16",
        "aten.linear/input=8x16/weight=4x16:variable",
        "aten.t/self=4x5",
        "aten.addmm_/self=4x6/mat1=4x5/mat2=5x6",
    )
    found = cells(*cases, "-b", "torch-compile", "--runs", 2)
    assert [row["status"] for row in found] == ["ok"] * len(cases)
    assert [row.get("method") for row in found[:2]] == ["frozen weights", None]


IN_NUMPY = """
import numpy as np
def aten_add_Scalar(x, number): return x + np.float32(number)
def aten_add(self, other, *, alpha): return self + alpha * other
def aten_mul_(self, other): self *= other
def aten_sub_(self, other): return self - other
def aten_sum(self, *, keepdim, dim): return self.sum(tuple(dim), keepdims=keepdim)
def aten_split(self, split_size, dim):
    return np.split(self, range(split_size, self.shape[dim], split_size), dim)
def aten_native_layer_norm(x, shape, weight, bias, eps):
    wide = x.astype(float)
    centred = wide - wide.mean(-1, keepdims=True)
    return (centred / np.sqrt(wide.var(-1, keepdims=True) + eps)).astype(x.dtype), None, None
def aten_clone(self): return self
def aten_neg(self): return self + 0
def aten_aminmax(self): return self.min()
"""
LAYER_NORM = "native_layer_norm/input=4x30/normalized_shape=30/eps=1e-5"
VERDICTS = {
    "add/self=64/other=0.5": ("ok", ""),
    "add/self=64/other=0.5/alpha=2": ("unsupported", "no parameter alpha"),
    "add/self=64/other=64/alpha=2": ("ok", ""),
    "mul_/self=64/other=64": ("ok", ""),
    "sub_/self=64/other=64": ("ok", ""),
    "sum/self=8x9/dim=1/keepdim=true": ("ok", ""),
    "split/self=8x6/split_size=3": ("ok", ""),
    LAYER_NORM: ("ok", ""),
    LAYER_NORM + "/for_backward=true": ("wrong", "None for out1"),
    "clone/self=64": ("wrong", "is a view of an input"),
    "neg/self=64": ("wrong", "but should be"),
    "aminmax/self=64": ("wrong", "a tuple of 2 results"),
    "exp/self=64": ("unsupported", "it has no aten.exp"),
}

IN_C = r"""
#include <math.h>
#include <opmark/plugin.h>
static om_plugin_result mul(om_plugin_call *call) {
    const om_tensor *x = om_plugin_tensor(call, "self"), *y = om_plugin_tensor(call, "other");
    const float number = y ? 0 : (float)om_plugin_get(call, "other")->reals[0];
    float *out = call->outputs[0].data;
    for (int k = 0; k < x->shape[0]; k++)
        out[k] = ((float *)x->data)[k] * (y ? ((float *)y->data)[k] : number);
    return OM_PLUGIN_OK;
}
static om_plugin_result clamp(om_plugin_call *call) {
    const om_plugin_param *low = om_plugin_get(call, "min"), *high = om_plugin_get(call, "max");
    for (int k = 0; k < call->inputs[0].shape[0]; k++) {
        float x = ((float *)call->inputs[0].data)[k];
        x = low->count && x < low->reals[0] ? low->reals[0] : x;
        x = high->count && x > high->reals[0] ? high->reals[0] : x;
        ((float *)call->outputs[0].data)[k] = x;
    }
    return OM_PLUGIN_OK;
}
static const om_plugin_op ops[] = {{"aten.mul.Tensor", mul}, {"aten.clamp", clamp}, {0}};
OM_PLUGIN(.ops = ops);
"""
BY_LABEL = {
    "in_c": (
        *(f"mul.Tensor/self=64/other={other}" for other in ("64", "0.3", "same:self")),
        "clamp/self=64/min=-inf/max=0.5",
        "clamp/self=64/min=0.1",
    ),
    "example": ("gelu/self=8x64",),
    "aten_plugin": ("gelu/self=8x64/approximate=tanh", "linear/input=3x16/weight=8x16/bias=8"),
}


def test_plugins_in_python_and_c(saved, compiled):
    plugins = (
        saved(IN_NUMPY, "in_numpy.py"),
        compiled(IN_C, "in_c"),
        compiled((ROOT / "examples/aten_plugin.c").read_text(), "example"),
        ROOT / "examples/aten_plugin.py",
    )
    expected = [("in_numpy", *verdict) for verdict in VERDICTS.values()]
    expected += [(label, "ok", "") for label, cases in BY_LABEL.items() for _ in cases]
    cases = [*VERDICTS, *(case for each in BY_LABEL.values() for case in each)]
    backends = (word for plugin in plugins for word in ("-b", plugin))
    found = cells(*(f"aten.{case}" for case in cases), *backends, "--runs", 2)
    ids = list(dict.fromkeys(row["case"] for row in found))
    by_cell = {(row["case"], row["backend"]): row for row in found}
    for case, (label, status, words) in zip(ids, expected, strict=True):
        row = by_cell[case, label]
        assert (row["status"], words in row.get("reason", "")) == (status, True), row
