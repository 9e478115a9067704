"""The real backends, and how they are named and found."""

import importlib.util
import re
import sys

import pytest
from declared import EVERY_OPERATOR, broken_promises
from peers import interpreter
from shell import run
from support import BUILD, ROOT, cells, opmark, refusal

PLUGIN = ROOT / "examples/plugin.py"
CASE = "cumsum/shape=100"


def only_if(present, name):
    return pytest.param(name, marks=pytest.mark.skipif(not present, reason="needs `make peers`"))


@pytest.mark.parametrize(
    "backend",
    [
        "opmark",
        pytest.param("opmark-py", marks=pytest.mark.needs_package),
        "numpy",
        only_if(importlib.util.find_spec("torch"), "torch"),
        "scipy",
        "opencv",
        "ducc",
        only_if((BUILD / "opmark-fftw.so").exists(), "fftw"),
        only_if((BUILD / "opmark-mkl.so").exists(), "mkl"),
    ],
)
def test_every_declared_operator_is_right(backend):
    named = f"{backend}@{interpreter(backend)}" if backend in ("opencv", "ducc") else backend
    results = cells(EVERY_OPERATOR, "-b", named, "--runs", 2, "--warmup", 0)
    assert broken_promises(results) == []
    if backend.startswith("opmark"):  # only a peer may decline a case
        declared = [cell for cell in results if not cell.get("lacks_operator")]
        assert [cell["case"] for cell in declared if cell["status"] != "ok"] == []


def test_the_plain_loop_is_right_along_every_axis():
    shapes = ("shape=5x7x3/axis=0", "shape=5x7x3/axis=1", "shape=5x7x3/axis=2", "shape=4x0/axis=0")
    cases = [f"cumsum/dtype={d}/{shape}" for d in ("float32", "int64") for shape in shapes]
    results = cells(*cases, "cumsum/shape=9/reverse=true", "-b", "plain", "--runs", 1)
    assert [cell["status"] for cell in results] == ["ok"] * len(cases) + ["unsupported"]


def test_opencv_is_right_in_each_of_its_idioms():
    layouts = (
        "shape=2x600x3/perm=0,2,1",
        "shape=2x3x600/perm=0,2,1",
        "shape=30x2x41/perm=2,1,0",
        "shape=30x41x3/perm=1,0,2",
        "shape=3x4x5x6/perm=2,0,3,1",
    )
    cases = [f"transpose/dtype={d}/{layout}" for d in ("uint8", "int64") for layout in layouts]
    results = cells(*cases, "-b", f"opencv@{interpreter('opencv')}", "--runs", 1)
    assert [cell["status"] for cell in results] == ["ok"] * len(cases)


@pytest.mark.needs_package
def test_libopmark_names_its_method():
    backends = ("opmark", "opmark-py", f"module=opmark@{BUILD}/lib/libopmark.so")
    results = cells("transpose/shape=300x200", *(f"--backend={b}" for b in backends), "--runs", 1)
    (method,) = {cell["method"] for cell in results}
    assert method


@pytest.mark.needs_package
def test_a_libopmark_that_cannot_name_its_method_still_runs(tmp_path):
    script, library = tmp_path / "exports", tmp_path / "libopmark.so"
    script.write_text("{ global: om_*; local: om_last_method; };")
    archive = ("-Wl,--whole-archive", BUILD / "lib/libopmark.a", "-Wl,--no-whole-archive")
    needed = re.findall(r"=> (/\S+)", run("ldd", BUILD / "lib/libopmark.so"))
    run("cc", "-shared", f"-Wl,--version-script={script}", *archive, *needed, "-o", library)
    (cell,) = cells("transpose/shape=300x200", "-b", f"opmark@{library}", "--runs", 1)
    assert (cell["status"], cell.get("method")) == ("ok", None)


def test_the_example_plugin_is_right():
    briefly = ("--runs", 1, "--warmup", 0, "--time", 0.01)  # the time is for further checked calls
    results = cells(EVERY_OPERATOR, "--operators", "transpose,cumsum", *briefly, "-b", PLUGIN)
    assert {cell["status"] for cell in results} == {"ok", "unsupported"}
    assert {cell["backend"] for cell in results} == {"plugin"}


def test_a_plugin_may_return_numpys_own_sum(plugin):
    path = plugin("""
        def cumsum(x, out, *, axis, exclusive, reverse):
            if exclusive or reverse:
                raise NotImplementedError
            return np.cumsum(x, axis)
        """)
    assert cells("cumsum/dtype=uint8/shape=9", "-b", path, "--runs", 1)[0]["status"] == "ok"


def test_labels_and_interpreters():
    results = cells(CASE, "-b", "a=numpy", "-b", f"b=numpy@{sys.executable}", "--runs", 6)
    assert [cell["backend"] for cell in results] == ["a", "b"]
    assert sum(cell["fastest"] for cell in results) == 1
    assert all(cell["ratio_low"] <= cell["ratio"] <= cell["ratio_high"] for cell in results)
    assert "two backends have the label" in refusal("run", CASE, "-b", "numpy", "-b", "numpy")
    assert "/no/python" in refusal("run", CASE, "-b", "numpy@/no/python")


def test_a_missing_framework_is_one_line(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('no torch', name='torch')")
    command = ("run", CASE, "-b", "opmark", "-b", "torch", "--runs", 1)
    lines = opmark(*command, env={"PYTHONPATH": str(tmp_path)}).stdout.splitlines()
    (line,) = (line for line in lines if "torch" in line)
    assert "make peers" in line
    assert "make peers" in refusal(
        *command, "--baseline", "torch", env={"PYTHONPATH": str(tmp_path)}
    )
    listing = opmark("backends", "opmark", "torch", env={"PYTHONPATH": str(tmp_path)}).stdout
    assert ["unavailable" in line for line in listing.splitlines()] == [False, True]


def test_a_named_interpreter_brings_its_own_package(tmp_path):
    (tmp_path / "opmark.py").write_text("raise RuntimeError('the other build')")
    backend = f"opmark-py@{sys.executable}"
    assert "the other build" in refusal("run", "-b", backend, env={"PYTHONPATH": str(tmp_path)})


def test_a_plugin_that_cannot_load_is_refused_with_its_line(plugin):
    path = plugin("def transpose(:")
    assert f"line {len(path.read_text().splitlines())}" in refusal("run", CASE, "-b", path)
    assert "cannot read" in refusal("run", CASE, "-b", "./nowhere.py")


def test_an_instruction_set_can_be_forced():
    assert "(baseline)" in opmark("backends", "opmark", env={"OPMARK_ISA": "baseline"}).stdout
    assert "OPMARK_ISA" in refusal("run", CASE, "-b", "opmark", env={"OPMARK_ISA": "avx3"})


def test_a_backward_pass_follows_its_case():
    results = cells("BilinearSampler/shape=1x1x4x4", CASE, "-b", "opmark", "--runs", 1)
    assert [cell["op"] for cell in results] == [
        "BilinearSampler",
        "BilinearSampler_backward",
        "cumsum",
    ]


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs `make peers`")
def test_a_plugin_on_pytorch_tensors():
    cases = ("transpose/shape=5x7x3", "transpose/dtype=bfloat16/shape=9x4/out=fresh")
    results = cells(*cases, "-b", ROOT / "examples/torch_plugin.py", "--runs", 2)
    assert [cell["status"] for cell in results] == ["ok", "ok"]
