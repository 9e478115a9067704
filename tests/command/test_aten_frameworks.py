"""ATen cases on NumPy, JAX, TensorFlow and ONNX Runtime, judged against PyTorch's reference."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from peers import interpreter
from support import ROOT, cells, listed

from opmark.worker.adapters._aten import LACKING, aten_operators

pytestmark = [
    pytest.mark.needs_package,
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs `make peers`"),
]

ON_CPU = [name for name in LACKING if name != "cupy"]  # which tests/cuda has
SUITE = Path(__file__).with_name("aten-frameworks.yaml")
FLOATS, BITS = "self=5x8", "self=int32:5x8/other=int32:8"
GRADIENT = "grad_output=5x8/self=5x8"
# The arguments of each elementwise operator's plainest case, which also serve its form in place.
ELEMENTWISE = {
    FLOATS: """abs sign square sqrt rsqrt reciprocal exp expm1 log log1p sin cos tanh erf neg floor
        ceil round relu relu6 sigmoid silu gelu hardtanh hardsigmoid hardswish leaky_relu elu mish
        softplus isnan isinf""",
    FLOATS + "/other=8": "sub rsub mul div maximum minimum eq ne lt le gt ge",
    BITS: "bitwise_and bitwise_or bitwise_xor",
    "self=int64:5x8:-9..9/other=number:4": "floor_divide remainder",
    "self=bool:5x8/other=bool:8": "logical_and logical_or logical_xor",
    "self=bool:5x8": "logical_not bitwise_not",
    FLOATS + "/exponent=2": "pow",
    FLOATS + "/tensor1=5x8/tensor2=5x8:1..2/value=-0.1": "addcmul addcdiv",
    FLOATS + "/end=5x8/weight=number:0.1": "lerp",
    FLOATS + "/min=-0.5": "clamp clamp_min",
    FLOATS + "/max=0.5": "clamp_max",
    FLOATS + "/mask=bool:8/value=-inf": "masked_fill",
    FLOATS + "/threshold=0.2/value=3": "threshold",
    GRADIENT: "gelu_backward silu_backward hardsigmoid_backward hardswish_backward",
    "grad_output=5x8/output=5x8": "sigmoid_backward tanh_backward",
    GRADIENT + "/threshold=0": "threshold_backward",
    GRADIENT + "/min_val=-1/max_val=1": "hardtanh_backward",
    GRADIENT + "/negative_slope=0.1/self_is_result=false": "leaky_relu_backward",
    "grad_output=5x8/mask=bool:5x8/scale=2": "native_dropout_backward",
}
# A form in place has its operator's lowering. To save time, only those that models use are run.
IN_PLACE = "relu silu hardtanh hardswish leaky_relu sqrt div addcmul addcdiv lerp masked_fill eq"


def elementwise_cases():
    return [
        f"aten.{name}/{arguments}"
        for arguments, names in ELEMENTWISE.items()
        for stem in names.split()
        for name in ([stem, stem + "_"] if stem in IN_PLACE.split() else [stem])
    ]


def test_every_claimed_operator_is_right():
    backends = [f"--backend={name}@{interpreter(name)}" for name in ON_CPU]
    briefly = ("--runs", 1, "--warmup", 0, "--timeout", 300)
    quick_compiles = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    results = cells(SUITE, *elementwise_cases(), *backends, *briefly, env=quick_compiles)
    faults = []
    for backend in ON_CPU:
        own = [cell for cell in results if cell["backend"] == backend]
        own = [cell for cell in own if not cell.get("lacks_operator")]
        declined = listed(SUITE, "--tag", f"not-{backend}")
        for cell in own:
            expected = "unsupported" if cell["case"] in declined else "ok"
            if cell["status"] != expected or (expected != "ok" and not cell["reason"]):
                faults.append(
                    f"{backend}: {cell['case']} is {cell['status']}: {cell.get('reason')}"
                )
        right = {cell["op"] for cell in own if cell["status"] == "ok"}
        claimed = set(aten_operators(backend))
        untested = {name for name in claimed - right if name.removesuffix("_") not in right}
        faults += [(backend, name) for name in untested | (right - claimed)]
    assert faults == []


def test_the_docs_list_the_claimed_operators():
    page = subprocess.check_output([sys.executable, "-B", ROOT / "scripts/aten_backends_page.py"])
    assert page == (ROOT / "docs/reference/aten-backends.md").read_bytes()
