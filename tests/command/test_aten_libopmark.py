"""libopmark on ATen cases: called from C, from Python, and by PyTorch under accelerate()."""

import pytest
from peers import interpreter
from support import cells

pytestmark = pytest.mark.needs_package

TAKEN = [
    "aten.mm/self=5x7/mat2=7x9@1,7",
    "aten.mm/self=5x7/mat2=7x9/out_=5x9",
    "aten.bmm/dtype=bfloat16/self=3x5x7/mat2=3x7x9",
    "aten.mv/self=5x7/vec=7",
    "aten.matmul/self=7/other=2x7x9",
    "aten.matmul/self=2x1x5x7/other=3x7x9",
    "aten.matmul/self=7/other=7",
    "aten.addmm/self=5x1/mat1=5x7/mat2=7x9",
    "aten.addmm/self=9/mat1=5x7/mat2=7x9/beta=0",
    "aten.baddbmm/self=3x1x9/batch1=3x5x7/batch2=3x7x9",
    "aten.addmv/self=5/mat=5x7/vec=7",
    "aten.linear/dtype=float16/input=2x5x7/weight=9x7/bias=9",
    "aten.linear/input=7/weight=9x7/bias=9",
    "aten.linear/input=5x7/weight=7",
    "aten.scaled_dot_product_attention/query=1x4x5x8/key=1x2x6x8/value=1x2x6x8/enable_gqa=true/"
    "attn_mask=bool:5x6",
    "aten._scaled_dot_product_flash_attention_for_cpu/query=1x2x5x8/key=1x2x6x8/value=1x2x6x8/"
    "is_causal=true/scale=0.5/for_backward=true",
    "aten.softmax/self=5x7/dim=0",
    "aten._softmax/self=5x7/dim=-1/half_to_float=false",
    "aten.log_softmax/self=5x7/dim=1",
    "aten._log_softmax/self=5x7/dim=0/half_to_float=false",
    "aten.layer_norm/input=3x5x7/normalized_shape=5,7/weight=5x7",
    "aten.native_layer_norm/input=5x7/normalized_shape=7/weight=7/bias=7/eps=1e-5/"
    "for_backward=true",
    "aten.rms_norm/dtype=float16/input=5x7/normalized_shape=7/weight=7",
    "aten.gelu/self=5x7",
    "aten.gelu_/self=5x7/approximate=tanh",
    "aten.silu/self=5x7@1,5",
    "aten.silu_/self=5x7",
    "aten.tanh/self=5x7",
    "aten.tanh_/self=5x7",
    "aten.sigmoid/self=5x7/out_=5x7",
    "aten.sigmoid_/self=5x7",
    "aten.max_pool2d/self=2x9x8/kernel_size=2",
    "aten.max_pool2d_with_indices/self=1x2x9x8/kernel_size=3,2/stride=2/padding=1/"
    "ceil_mode=true/for_backward=true",
]
DECLINED = [
    "aten.mm/dtype=float64/self=5x7/mat2=7x9",
    "aten.addmm/self=9/mat1=5x7/mat2=7x9/alpha=2",
    "aten.softmax/dtype=float16/self=5x7/dim=1/dtype_=float32",
    "aten.tanh/self=int32:5x7",
]
BACKENDS = ("opmark", "opmark-py", "torch-opmark")


@pytest.fixture(scope="module")
def rows():
    interpreter("torch")
    named = [f"--backend={name}" for name in BACKENDS]
    found = cells(*TAKEN, *DECLINED, *named, "--runs", 1, "--warmup", 0)
    return {name: [row for row in found if row["backend"] == name] for name in BACKENDS}


@pytest.mark.parametrize("backend", BACKENDS[:2])
def test_the_library_is_right_or_declines(rows, backend):
    for k, row in enumerate(rows[backend]):
        lacks_results = backend == "opmark-py" and "for_backward" in row["case"]
        expected = "ok" if k < len(TAKEN) and not lacks_results else "unsupported"
        assert row["status"] == expected, (row["case"], row.get("reason"))
    assert len(rows[backend]) == len(TAKEN) + len(DECLINED)


def test_results_for_a_backward_pass_may_stay_unwritten_in_every_round():
    interpreter("torch")
    cases = [case.removesuffix("/for_backward=true") for case in TAKEN if "for_backward" in case]
    found = cells(*cases, "-b", "opmark", "--time", 0.01, "--rounds", 3)
    assert [row["status"] for row in found] == ["ok"] * 3


def test_pytorch_runs_what_the_library_does_not(rows):
    assert {row["status"] for row in rows["torch-opmark"]} == {"ok"}
    assert rows["torch-opmark"][0]["method"] == "libopmark's " + rows["opmark"][0]["method"]
    assert rows["torch-opmark"][len(TAKEN)]["method"] == "left to PyTorch"
