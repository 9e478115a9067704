"""Files of PyTorch's operator_benchmark."""

import importlib.util
import json

import pytest
from support import cells, listed, opmark, refusal

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")

CONFIGS = """
import operator_benchmark as op_bench
import torch

short = op_bench.config_list(
    attr_names=["M", "size"],
    attrs=[[8, (3, 5)]],
    cross_product_configs={"device": ["cpu", "cuda"], "dtype": [torch.float]},
    tags=["short"],
)
long = op_bench.cross_product_configs(
    M=[2**40], size=[(3, 5)], device=["cpu"], dtype=[torch.bfloat16], tags=["long"]
)
"""
TESTS = """
import numpy
import torch
from pt import configs

import operator_benchmark as op_bench


class Linear(op_bench.TorchBenchmarkBase):
    def init(self, M, size, device, dtype):
        self.inputs = {
            "x": torch.rand(M, size[0], device=device, dtype=dtype, requires_grad=self.auto_set()),
            "y": torch.rand(M, size[1], device=device, dtype=dtype, requires_grad=self.auto_set()),
        }
        self.layer = torch.nn.Linear(*size).to(device, dtype)
        self.set_module_name("affine")

    def forward(self, x, y):
        return self.layer(x) * y


class Unary(op_bench.TorchBenchmarkBase):
    def init(self, N, out, op_func):
        self.inputs = {"out": torch.from_numpy(numpy.random.rand(N, N)).float().t()}
        self.quantized = torch.quantize_per_tensor(torch.rand(N), 0.01, 3, torch.quint8)
        self.result = torch.empty(0)
        self.packed = torch.ao.nn.quantized.dynamic.Linear(N, N)  # its weight is never initialised
        self.op_func = op_func

    def forward(self, x):
        return self.op_func(self, x)


class Step(op_bench.TorchBenchmarkBase):
    def init(self, N, out):
        self.inputs = {"x": torch.randn(N, requires_grad=True)}
        self.inputs["x"].grad = torch.randn(N)
        self.optimizer = torch.optim.SGD([self.inputs["x"]], lr=0.1, momentum=0.9)
        self.set_module_name("step")

    def forward(self, x):
        self.optimizer.step()
        return x


def single_is_off(self, x):
    return x * (1.01 if x.dtype == torch.float32 else 1)


def hidden_update(self, x):
    x.mul_(1.01 if x.dtype == torch.float32 else 1)


ops = op_bench.op_list(
    attr_names=["op_name", "op_func"],
    attrs=[
        ["exp_", lambda self, x: x.exp_()],
        ["chunk", lambda self, x: x.chunk(2)],
        ["cumsum", lambda self, x: torch.cumsum(x, 0, out=self.result)],
        ["qrelu", lambda self, x: self.quantized.relu()],
        ["quantize", lambda self, x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8)],
        ["packed", lambda self, x: self.packed(x)],
        ["half", lambda self, x: x.bfloat16().sin()],
        ["normal_", lambda self, x: x.normal_()],
        ["nothing", lambda self, x: None],
        ["off", single_is_off],
        ["off_", hidden_update],
    ],
)
op_bench.generate_pt_test(configs.short + configs.long, Linear)
op_bench.generate_pt_gradient_test(configs.short, Linear)
unary = op_bench.cross_product_configs(N=[32], out=[True], tags=["short"])
op_bench.generate_pt_tests_from_op_list(ops, unary, Unary)
op_bench.generate_pt_test(unary, Step)

if __name__ == "__main__":
    op_bench.benchmark_runner.main()
"""
AFFINE = "affine_M8_size(3,5)_cpu_dtypetorch.float32"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator_benchmark") / "pt"
    folder.mkdir()
    (folder / "configs.py").write_text(CONFIGS)
    (folder / "some_test.py").write_bytes(TESTS.replace("\n", "\r\n").encode("utf-8-sig"))
    return folder / "some_test.py"


@pytest.fixture(scope="module")
def results(file):
    path = file.with_name("results.jsonl")
    flags = [
        "--tag_filter",
        "short,long",
        "--iterations",
        "4",
        "--num-runs",
        "2",
        "--device",
        "cpu",
    ]
    return path, {row["name"]: row for row in cells(file, *flags, "-o", path)}


@pytest.fixture(scope="module")
def unary(results):
    return {name.removesuffix("_N32_outTrue"): row for name, row in results[1].items()}


def test_tests_have_the_originals_names_forward_and_backward(results):
    rows = [row for name, row in results[1].items() if name.startswith(AFFINE)]
    assert [row["name"] for row in rows] == [AFFINE + x for x in ("", "_bwdall", "_bwd1", "_bwd2")]
    assert {(row["backend"], row["status"], *row["tags"]) for row in rows} == {
        ("torch", "ok", "short")
    }
    assert rows[2]["case"] == "affine_backward/M=8/size=3,5/device=cpu/dtype=float32/bwd=1"
    product = 2 * 8 * 3 * 5  # the weight always has a gradient, and x only in two of the tests
    assert [row["flops"] for row in rows] == [product, 2 * product, 2 * product, product]


@pytest.mark.parametrize(
    "name", ["exp_", "chunk", "cumsum", "qrelu", "quantize", "packed", "half", "step"]
)
def test_outputs_are_compared_by_value(unary, name):
    assert (unary[name]["status"], unary[name].get("checked")) == ("ok", None), unary[name]


def test_a_test_that_does_not_fit_is_skipped_before_it_allocates(results):
    (row,) = (row for row in results[1].values() if row["tags"] == ["long"])
    assert row["status"] == "skipped"
    assert "GB of memory to run and check" in row["reason"]


def test_a_view_moves_no_bytes(unary):
    assert (unary["chunk"]["bytes"], unary["exp_"]["bytes"]) == (0, 2 * 4 * 32 * 32)


def test_the_row_says_what_else_was_checked(unary):
    assert unary["normal_"]["status"] == unary["nothing"]["status"] == "ok"
    assert "random" in unary["normal_"]["checked"]
    assert "only that it runs" in unary["nothing"]["checked"]


@pytest.mark.parametrize(("name", "result"), [("off", "returned out"), ("off_", "new out")])
def test_a_kernel_that_disagrees_with_float64_is_wrong(unary, name, result):
    assert unary[name]["status"] == "wrong"
    assert result in unary[name]["reason"]


def test_the_originals_format_shows_its_own_tests(results):
    text = opmark("report", results[0], "--format", "op-bench", "--filter", "*bwd2").stdout
    assert f"# Benchmarking PyTorch: affine\n# Mode: Eager\n# Name: {AFFINE}_bwd2\n" in text
    assert "# Input: M: 8, size: 3,5, device: cpu, dtype: torch.float32\nBackward Exec" in text


def test_the_originals_flags_select_tests(file):
    flags = ["--list_tests", "--operator-range", "a-b", "--forward-only", "--tag-filter", "all"]
    assert opmark("run", file, *flags).stdout.split() == [
        AFFINE,
        f"affine_M{2**40}_size(3,5)_cpu_dtypetorch.bfloat16",
    ]
    names = opmark("run", file, "--list-ops", "--operators", "affine,cumsum").stdout.split()
    assert names == ["affine", "affine_backward", "pt_cumsum"]


def test_an_id_reruns_one_test(file):
    assert listed(file, "off/out_=True/N=32") == ["off/N=32/out_=True"]


def test_two_sides_are_compared(file):
    sides = ["-b", "old=torch", "-b", "new=torch", "--time", "0.05", "--threshold", "100%"]
    done = opmark("compare", file, "--test-name", AFFINE + "_bwd1", *sides, "--format", "json")
    (case,) = json.loads(done.stdout)["cases"]
    assert 0.5 < case["ratio"] < 2


def test_a_file_that_fails_to_import_shows_its_traceback(tmp_path):
    path = tmp_path / "bad_test.py"
    path.write_text("import operator_benchmark as op_bench\nop_bench.config_list(attrs=[])\n")
    message = refusal("list", path)
    assert "attr_names" in message
    assert 'bad_test.py", line 2' in message
