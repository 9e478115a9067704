"""Turning acceleration on and off, and PyTorch versions that cannot have it."""

import os
import subprocess
import sys

import pytest
import torch
from support import BUILD

import opmark.torch
from opmark.torch import _host, accelerate

X = torch.linspace(-2, 2, 64).view(8, 8)


def is_ours(overload):
    return "opmark" in torch._C._dispatch_dump(f"aten::{overload}")


def python(code):
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=100)


def test_a_block_counts_its_calls_and_leaves_nothing_behind():
    before = torch._C._dispatch_dump_table("aten::rms_norm")
    with accelerate() as served:
        torch.mm(X @ X, X, out=torch.empty(8, 8)).tanh_().add(1)
        assert served.counts == {"aten.mm": 2, "aten.tanh_": 1}
        assert is_ours("mm")
    X @ X
    assert served.counts == {"aten.mm": 2, "aten.tanh_": 1}
    assert not is_ours("mm")
    assert torch._C._dispatch_dump_table("aten::rms_norm") == before


def test_an_exception_ends_the_block():
    with pytest.raises(RuntimeError, match="cannot be multiplied"), accelerate():
        X @ X[:3]
    assert not is_ours("mm")


def test_the_inner_block_decides_and_the_outer_one_counts_too():
    with accelerate() as outer:
        with accelerate(only=["aten.tanh"]) as inner:
            (X @ X).tanh()
        X @ X
    assert inner.counts == {"aten.tanh": 1}
    assert outer.counts == {"aten.tanh": 1, "aten.mm": 1}


def test_plain_calls_are_undone_in_any_order():
    first, second = accelerate(), accelerate()
    first.undo()
    first.undo()
    X @ X
    second.undo()
    assert (first.counts, second.counts) == ({}, {"aten.mm": 1})
    assert not is_ours("mm")
    with pytest.raises(RuntimeError, match="has been undone"), first:
        pass


def test_an_unknown_operator_is_refused():
    with pytest.raises(ValueError, match=r"has no 'aten\.add'; it has aten\.mm, "):
        accelerate(only=["aten.mm", "aten.add"])


@pytest.mark.filterwarnings("ignore:(?s).*Overriding")
def test_a_kernel_of_the_program_keeps_its_calls():
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("tanh", torch.zeros_like, "CPU")
        with accelerate() as served:
            assert not (X @ X).tanh().any()
    assert served.counts == {"aten.mm": 1}


def test_every_operator_has_the_schema_that_we_expect():
    with accelerate():
        assert all(is_ours(name.removeprefix("aten.")) for name in opmark.torch.operators())
        assert all(map(is_ours, ("mm.out", "addmm.out", "bmm.out", "baddbmm.out")))


def test_a_whole_process_is_accelerated_quietly():
    """The dropped result does not undo it, and the first call may come in any mode."""
    done = python(
        "import gc, sys, opmark\n"
        "assert 'torch' not in sys.modules\n"
        "import opmark.torch, torch\n"
        "torch.set_warn_always(True)\n"
        "with torch.inference_mode(), torch.device('meta'): opmark.torch.accelerate()\n"
        "gc.collect()\n"
        "torch.ones(3, requires_grad=True).cumsum(0)\n"
        "print(bool(opmark.last_method()), 'torch._dynamo' in sys.modules)\n"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "True False\n", "")


def test_a_missing_pytorch_is_named():
    done = python("import sys; sys.modules['torch'] = None; import opmark.torch")
    assert "opmark.torch needs PyTorch" in done.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda patch: patch.delattr(torch.library, "get_kernel"), "get_kernel"),
        (lambda patch: patch.setattr(torch._C, "__file__", "libm.so.6"), "torch_parallel_for"),
        (lambda patch: patch.setattr(torch, "_neg_view", lambda x: x), "unknown layout"),
        (lambda patch: patch.setattr(torch.library, "fallthrough_kernel", None), "callable"),
    ],
)
def test_a_pytorch_that_lacks_something_is_refused(change, cause):
    _host.connect.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        change(patch)
        with pytest.raises(RuntimeError, match=f"cannot work with PyTorch 2.*{cause}.*2.10"):
            accelerate()
    assert not is_ours("mm")
    with accelerate() as served:
        X @ X
    assert served.counts == {"aten.mm": 1}


def test_a_stand_in_for_an_old_pytorch_is_refused():
    done = python(
        "import sys, types\n"
        "sys.modules['torch'] = old = types.ModuleType('torch')\n"
        "old.__version__ = '1.13.1'\n"
        "import opmark.torch\n"
        "opmark.torch.accelerate()\n"
    )
    assert "RuntimeError: opmark.torch cannot work with PyTorch 1.13.1" in done.stderr


def test_an_untested_version_is_first_tried_in_another_process(tmp_path):
    crashing = tmp_path / "python"
    crashing.write_text("#!/bin/sh\nkill -SEGV $$\n")
    crashing.chmod(0o755)
    _host.connect.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "__version__", "9.1.0")
        with pytest.MonkeyPatch.context() as other:
            other.setattr(sys, "executable", str(crashing))
            with pytest.raises(RuntimeError, match=r"9\.1\.0: a trial ended with status -11"):
                accelerate()
        accelerate().undo()


@pytest.fixture
def _usual_precision_afterwards():
    yield
    torch.backends.mkldnn.matmul.fp32_precision = "none"
    _host.connect.cache_clear()


@pytest.mark.parametrize(
    ("flag", "precision", "taken"),
    [
        ("avx2", "bf16", {torch.float32, torch.bfloat16, torch.float16}),
        ("avx512_bf16", "none", {torch.float32, torch.float16}),
        ("amx_bf16", "bf16", {torch.float16}),
        ("amx_bf16", "tf32", {torch.float16}),
        ("sme", "ieee", {torch.float32}),
    ],
)
@pytest.mark.usefixtures("_usual_precision_afterwards")
def test_matrix_instructions_leave_products_to_pytorch(flag, precision, taken):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_host, "cpu_flags", lambda: {"fma", flag})
        torch.backends.mkldnn.matmul.fp32_precision = precision
        _host.connect.cache_clear()
        for dtype in (torch.float32, torch.bfloat16, torch.float16):
            x = X.to(dtype)
            with accelerate() as served:
                (x @ x).tanh()
            assert served.counts == {"aten.tanh": 1} | ({"aten.mm": 1} if dtype in taken else {})
