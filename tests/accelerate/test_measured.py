"""Given a results file, only the calls that were measured to win are taken."""

import json

import pytest
import torch
from support import opmark as command
from support import read_lines
from torch.nn import functional

import opmark
from opmark.torch import accelerate

PRODUCT = "aten.mm/dtype=float32/self=4x8/mat2=8x6@1,8:const"


@pytest.fixture(scope="module")
def run_line(tmp_path_factory):
    path = tmp_path_factory.mktemp("measured") / "real.jsonl"
    command("run", "cumsum/shape=4", "-b", "opmark", "--runs", 1, "--rounds", 1, "-q", "-o", path)
    line = {name: value for name, value in read_lines(path)[0].items() if name != "plan"}
    labels = {"torch": "torch", "fast": "torch-opmark", "opmark": "opmark", "numpy": "numpy"}
    backends = [{"label": label, "name": name, "version": "1"} for label, name in labels.items()]
    return line | {"backends": backends, "cases": 1}


def rows(case, ours=50, backend="fast", threads=1, status="ok"):
    op = ".".join(case.split("/")[0].split(".")[:2])
    common = {"type": "result", "case": case, "op": op, "device": "cpu", "threads": threads}
    return [
        common | {"backend": name, "status": verdict, "median_ns": ns, "samples_ns": [ns] * 6}
        for name, verdict, ns in (("torch", "ok", 100), (backend, status, ours))
    ]


@pytest.fixture
def written(tmp_path, run_line):
    def write(*lines, first=run_line):
        path = tmp_path / "results.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in (first, *lines)))
        return path

    return write


def product(rows=4, dtype=torch.float32):
    return functional.linear(torch.ones(rows, 8, dtype=dtype), torch.ones(6, 8, dtype=dtype))


def taken(path, call):
    with accelerate(path) as served:
        call()
    return served.counts


def test_only_the_winning_case_is_taken(written):
    path = written(*rows(PRODUCT), *rows(PRODUCT.replace("4x8", "5x8"), ours=150))
    with accelerate(path) as served:
        assert product().tolist() == [[8] * 6] * 4
        assert served.counts == {"aten.mm": 1}
        product(5), product(7), product(dtype=torch.bfloat16), product().tanh()
        torch.ones(4, 8) @ torch.ones(8, 6)
        assert served.counts == {"aten.mm": 2}
        assert "opmark" not in torch._C._dispatch_dump("aten::tanh")
        with accelerate() as inner:
            product(7)
        product(7)
    assert (inner.counts, served.counts) == ({"aten.mm": 1}, {"aten.mm": 3})


def test_the_thread_count_of_each_call_must_match(written):
    path = written(*rows(PRODUCT, threads=2))
    with pytest.warns(UserWarning, match="--threads 2, but PyTorch uses 1"):
        served = accelerate(path)
    with served:
        product()
        torch.set_num_threads(2)
        product()
    assert served.counts == {"aten.mm": 1}


@pytest.mark.parametrize("status", ["wrong", "crashed", "timeout"])
def test_a_failure_bars_the_whole_operator(written, status):
    other = PRODUCT.replace("4x8", "5x8")
    path = written(*rows(PRODUCT), *rows(other, status=status))
    assert taken(path, lambda: (product(), product(5))) == {}


def test_the_last_run_decides(written, run_line):
    assert taken(written(*rows(PRODUCT), run_line, *rows(PRODUCT, ours=150)), product) == {}
    assert taken(written(*rows(PRODUCT, ours=150), run_line, *rows(PRODUCT)), product)


def ones(*shape):
    return torch.ones(shape)


HEADS = ones(1, 5, 2, 8).transpose(1, 2)
CASES = {
    "aten.linear/dtype=float32/input=4x8/weight=6x8": product,
    "aten.mm.out/dtype=float32/self=4x8/mat2=8x6@1,8/out_=4x6": product,
    "aten.gelu/dtype=bfloat16/self=3x4:-1..1/approximate=tanh": lambda: functional.gelu(
        ones(3, 4).bfloat16(), approximate="tanh"
    ),
    "aten.silu_/dtype=float32/self=9": lambda: functional.silu(ones(9), inplace=True),
    "aten.softmax.int/dtype=float32/self=3x4/dim=1": lambda: ones(3, 4).softmax(-1),
    "aten.native_layer_norm/dtype=float32/input=3x4/normalized_shape=4/weight=4/eps=1e-05": (
        lambda: functional.layer_norm(ones(3, 4), [4], ones(4))
    ),
    "aten._fused_rms_norm/dtype=float32/input=3x4/normalized_shape=4": (
        lambda: functional.rms_norm(ones(3, 4), [4])
    ),
    "aten.max_pool2d_with_indices/dtype=float32/self=1x6x6/kernel_size=2,2/stride=2,2": (
        lambda: functional.max_pool2d(ones(1, 6, 6), 2)
    ),
    "aten._scaled_dot_product_flash_attention_for_cpu/dtype=float32/query=1x2x5x8@80,8,16,1"
    "/key=same:query/value=same:query/is_causal=true": (
        lambda: functional.scaled_dot_product_attention(HEADS, HEADS, HEADS, is_causal=True)
    ),
    "transpose/dtype=float32/shape=6x5": lambda: ones(1, 2, 3, 5).permute(3, 0, 1, 2).contiguous(),
    "cumsum/dtype=int32/shape=3x4/axis=1": lambda: ones(3, 4).int().cumsum(-1),
    "rfftn/dtype=float32/shape=3x8/axes=1": lambda: torch.fft.rfft(ones(3, 8)),
    "irfftn/dtype=complex64/shape=4x5": lambda: torch.fft.irfft2(ones(4, 5).cfloat()),
    "BilinearSampler/dtype=float32/shape=1x1x4x4": lambda: functional.grid_sample(
        ones(1, 1, 4, 4), ones(1, 2, 4, 4).permute(0, 2, 3, 1), align_corners=True
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_case_finds_its_call(written, case):
    with accelerate(written(*rows(case, backend="opmark"))) as served:
        CASES[case]()
        assert sum(served.counts.values()) == 1
        for other in {*CASES.values()} - {CASES[case]}:
            other()
    assert sum(served.counts.values()) == 1


def test_a_file_from_another_machine(written, run_line):
    elsewhere = run_line | {"machine": run_line["machine"] | {"cpu": "Abacus"}}
    with pytest.raises(ValueError, match=r"results\.jsonl was measured on Abacus .* but this is"):
        accelerate(written(*rows(PRODUCT), first=elsewhere))


def test_a_run_that_was_allowed_other_cores(written, run_line):
    wider = run_line | {"machine": run_line["machine"] | {"cores": 999}}
    with accelerate(written(*rows("aten.tanh/dtype=float32/self=4"), first=wider)) as served:
        ones(4).tanh()
    assert served.counts == {"aten.tanh": 1}


@pytest.mark.parametrize(
    "lines",
    [
        rows(PRODUCT)[:1],
        rows(PRODUCT)[1:],
        rows(PRODUCT, backend="numpy"),
        rows(PRODUCT, status="unsupported"),
        rows("aten.add.Tensor/dtype=float32/self=4/other=4"),
    ],
)
def test_a_file_with_nothing_to_compare(written, lines):
    with pytest.raises(ValueError, match=r"has nothing to compare.*-b torch -b torch-opmark"):
        accelerate(written(*lines))


def test_files_that_are_no_results(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        accelerate(tmp_path / "absent")
    (tmp_path / "notes").write_text("hello\n")
    with pytest.raises(ValueError, match="notes"):
        accelerate(tmp_path / "notes")
    with pytest.raises(TypeError, match="PathLike"):
        accelerate(True)


def test_a_real_run():
    """PyTorch's time is mostly that of its call, which the backend opmark does not make."""
    pytest.importorskip("cloudpickle")
    results = opmark.run("cumsum/shape=4", backends=["torch", "opmark"], threads=1, time=0.01)
    assert taken(results, lambda: (ones(4).cumsum(0), ones(5).cumsum(0))) == {"aten.cumsum": 1}
