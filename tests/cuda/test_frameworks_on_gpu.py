"""The frameworks' paths for a GPU, on the emulator. stand_ins/ says what takes the GPU's place."""

import importlib.util
from pathlib import Path

import pytest
from support import BUILD, ROOT, listed
from test_emulated import EMULATED, EVERY_OPERATOR, cells

pytestmark = [
    pytest.mark.needs_package,
    pytest.mark.skipif(not EMULATED.exists(), reason="the emulator is for x86-64"),
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs `make peers`"),
]

ATEN = Path(__file__).with_name("aten.yaml")
STAND_INS = {
    "PYTHONPATH": str(Path(__file__).with_name("stand_ins")),
    "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
}
BUILT_IN = ["transpose/shape=40x30", "random_normal/shape=2000"]


def backend(name):
    folder = BUILD / "peers" / ("torch" if name == "cupy" else name)
    if not (folder / ".complete").exists():
        pytest.skip("needs `make peers`")
    return f"--backend={name}@{folder}/bin/python"


def faults(results):
    return [
        (cell["backend"], cell["case"], cell["reason"])
        for cell in results
        if cell["status"] != "ok" and not cell.get("lacks_operator")
    ]


def test_each_framework_follows_new_inputs_on_its_device():
    names = ("jax", "tensorflow", "mxnet", "cupy")
    cases = [*BUILT_IN, *listed(ATEN, "--tag", "all")]
    results = cells(*cases, *map(backend, names), "--runs", 1, env=STAND_INS)
    assert faults(results) == []
    assert {cell["backend"] for cell in results if cell["status"] == "ok"} == set(names)
    products = [cell for cell in results if cell["op"] == "aten.linear" and "limit" in cell]
    assert {cell["flops_dtype"] for cell in products} == {"float16"}


def test_pytorch_and_the_triton_example():
    example = ROOT / "examples/triton_plugin.py"
    results = cells(ATEN, backend("torch"), "-b", example, "--runs", 1, env=STAND_INS)
    assert faults(results) == []
    assert [c["op"] for c in results if c["status"] == "ok"].count("aten._softmax") == 2


def test_cupy_has_every_built_in_operator():
    results = cells(EVERY_OPERATOR, backend("cupy"), "--runs", 1, env=STAND_INS)
    assert [each for each in faults(results) if "bfloat16" not in each[2]] == []
    assert not any(cell.get("lacks_operator") for cell in results if "." not in cell["op"])
