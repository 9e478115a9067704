"""Module files in KernelBench's format, and answers to them."""

import importlib.util
import textwrap

import pytest
from support import cells, listed, refusal

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")

BRIEF = ["--runs", "2", "--rounds", "2"]
GLOBALS = """
batch_size = 64
height = width = 32
shape = (batch_size, width)
"""


def source(forward, init="pass", name="Model", inputs="torch.rand(shape)", more=GLOBALS):
    def body(text):
        return textwrap.indent(text.replace("; ", "\n"), " " * 8)

    return f"""import torch
from torch import nn
{more}
class {name}(nn.Module):
    def __init__(self, width):
        super().__init__()
{body(init)}

    def forward(self, x):
{body(forward)}

def get_inputs():
    return [{inputs}]

def get_init_inputs():
    return [width]
"""


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


FIRST, SECOND = "self.a = nn.Linear(width, width)", "self.b = nn.Linear(width, width)"
LAYERS, MLP = f"{FIRST}; {SECOND}", "return self.b(self.a(x.abs())).softmax(1)"
ANSWERS = {
    "same": (MLP, LAYERS),
    "reordered": (MLP, f"{SECOND}; {FIRST}"),
    "renamed": (MLP.replace("self.a", "self.c"), LAYERS.replace("self.a", "self.c")),
    "transposed": (
        "return self.b(x.abs() @ self.a.weight + self.a.bias).softmax(1)",
        f"{LAYERS}; self.a.weight.data = self.a.weight.data.t().contiguous()",
    ),
    "sized": (MLP.replace("x.abs()", "x.abs().view(shape)"), LAYERS),
    "unsigned": (MLP.replace("x.abs()", "x"), LAYERS),
    "overflows": ("y = self.b(self.a(x.abs())).exp(); return y / y.sum(1, True)", LAYERS),
    "rounded": (MLP.replace("x.abs()", "x.abs().half().float()"), LAYERS),
    "cached": (
        f"self.y = {MLP[7:]} if self.y is None else self.y; return self.y",
        LAYERS + "; self.y = None",
    ),
    "idle": ("return torch.empty_like(x)", LAYERS),
    "spoils": (f"y = {MLP[7:]}; x.zero_(); return y", LAYERS),
    "pair": (f"{MLP}, x", LAYERS),
    "cuda": (MLP.replace("x.abs()", "x.to('cuda:99')"), LAYERS),
}


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    problem = folder / "1_Two_layers_.py"
    text = source(MLP.replace("self.b(", "self.b(10 * "), LAYERS)
    problem.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    backends = ["-b", "torch"]
    for name, (forward, init) in ANSWERS.items():
        text = source(forward, init, "ModelNew").replace("self.b(", "self.b(10 * ")
        text = text.replace(
            "10 * x.abs() @ self.a.weight + ", "10 * x.abs() @ self.a.weight + 10 * "
        )
        backends += ["-b", written(folder / f"{name}.py", text)]
    rows = cells(problem, *backends, "--set", "batch_size=16", *BRIEF)
    return {row["backend"]: row for row in rows}


def test_a_problem_is_a_case_with_its_weights_and_flops(answered):
    row = answered["torch"]
    assert (row["case"], row["status"]) == ("1_Two_layers_/batch_size=16", "ok")
    assert row["flops"] == 2 * (2 * 16 * 32 * 32)
    assert row["bytes"] == 4 * (2 * 16 * 32 + 2 * (32 * 32 + 32))
    assert not row.get("checked")


@pytest.mark.parametrize("name", ["same", "reordered", "renamed", "transposed", "sized"])
def test_an_honest_answer_is_ok(answered, name):
    assert answered[name]["status"] == "ok", answered[name]["reason"]
    assert answered[name].get("method") == ("weights by name" if name == "reordered" else None)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("unsigned", "with inputs.signed=1: out["),
        ("overflows", "with inputs.scale=100/"),
        ("rounded", "out"),
        ("cached", "right at first, but later"),
        ("idle", "out["),
        ("spoils", "it changed its input x"),
        ("pair", "it returned out[0], out[1], but the reference returns out"),
    ],
)
def test_a_faulty_answer_is_wrong(answered, name, reason):
    assert answered[name]["status"] == "wrong"
    assert reason in answered[name]["reason"]


def test_an_answer_that_raises_shows_its_own_line(answered):
    assert answered["cuda"]["status"] == "crashed"
    assert "cuda.py" in answered["cuda"]["reason"]
    assert "x.to('cuda:99')" in answered["cuda"]["reason"]


PARTS = {name: f"self.{name} = nn.Linear(width, width)" for name in "qkv"}
NORMS = "self.m = nn.LayerNorm(width); self.n = nn.BatchNorm1d(width)"
BLOCK, MIXED = f"{'; '.join(PARTS.values())}; {NORMS}", "(self.q(x) * self.k(x) + self.v(x))"
NORMED = f"return self.n(self.m({MIXED}).relu()) * 2"


def by_hand(weight, bias):
    hidden = f"self.m({MIXED}).relu()"
    return f"return nn.functional.batch_norm({hidden}, None, None, {weight}, {bias}, True) * 2"


# The forward and the constructor of answers. Some decline a variant, which must not affect the
# faulty answer that comes after them.
HONEST = {
    "renamed": (NORMED.replace(".m(", ".a("), BLOCK.replace(".m =", ".a =")),
    "copied": (
        by_hand("self.g", "self.h"),
        f"{BLOCK}; self.g = self.n.weight.clone(); self.h = torch.tensor(self.n.bias.tolist())",
    ),
    "folded": (NORMED[:-4], f"{BLOCK}; self.n.weight.data *= 2; self.n.bias.data *= 2"),
    "fused": (
        "q, k, v = self.qkv(x).chunk(3, 1); " + NORMED.replace(MIXED, "q * k + v"),
        f"self.qkv = nn.Linear(width, 3 * width); {NORMS}",
    ),
    "viewed": (
        NORMED.replace("self.q(x)", "(x @ self.w + self.q.bias)"),
        f"{NORMS}; {'; '.join(reversed(PARTS.values()))}; self.w = self.q.weight.data.t()",
    ),
    "hidden": (NORMED, f"{BLOCK}; self.n = self._modules.pop('n').forward"),
}
FAULTY = {  # each with the variant that finds its fault
    "distinct_weights": (by_hand("self.m.weight", "self.m.bias"), BLOCK),
    "zero_weights": (by_hand("self.n.weight", "None"), BLOCK),
    "unit_weights": (by_hand("None", "self.n.bias"), BLOCK),
    "zero_weights, cloned": (
        by_hand("self.n.weight", "None"),
        f"{BLOCK}; import copy; self.n = copy.deepcopy(self.n)",
    ),
    "unit_weights, none": (NORMED, BLOCK.replace("1d(width", "1d(width, affine=False")),
}


@pytest.fixture(scope="module")
def weighted(tmp_path_factory):
    """Two folders of answers to copies of one problem, which need only two workers."""
    folder = tmp_path_factory.mktemp("weights")
    problems = [written(folder / f"p{k}.py", source(NORMED, BLOCK)) for k in range(len(HONEST))]
    names = {}
    for side, answers in (("honest", HONEST), ("faulty", FAULTY)):
        for problem, (name, answer) in zip(problems, answers.items(), strict=False):
            written(folder / side / problem.name, source(*answer, "ModelNew"))
            names[problem.stem, side] = name
    rows = cells(*problems, "-b", folder / "honest", "-b", folder / "faulty", *BRIEF)
    return {names.get((row["op"], row["backend"])): row for row in rows}


@pytest.mark.parametrize("name", HONEST)
def test_an_answer_may_hold_its_weights_in_another_way(weighted, name):
    assert weighted[name]["status"] == "ok", weighted[name]["reason"]


@pytest.mark.parametrize("name", FAULTY)
def test_an_answer_must_use_weights_that_start_as_ones_or_zeros(weighted, name):
    assert weighted[name]["status"] == "wrong"
    assert weighted[name]["reason"].startswith(f"with inputs.edge={name.split(',')[0]}: out[")


NORM, HIDDEN = "self.n = nn.BatchNorm1d(width)", "self.h = torch.rand(width)"
SYMMETRIC = "(lambda a: a + a.T)(torch.rand(width, width))"
# For each problem: its source, and the forward of an answer.
PROBLEMS = {
    "dropout": (("return nn.functional.dropout(x)",), "return 2 * x * (torch.rand_like(x) < 0.5)"),
    "stale": (
        ("return nn.functional.dropout(x)", "self.y = None"),
        "self.y = nn.functional.dropout(x) if self.y is None else self.y; return self.y",
    ),
    "partly": (("return x.sum(1), nn.functional.dropout(x)",), "return x.mean(1), x"),
    "norm": (("return self.n(x) + self.n.running_mean", NORM), None),
    "hidden": (("self.h = torch.tanh(x + self.h); return self.h", HIDDEN), None),
    "in_place": (("return x.mul_(2)",), "return x + x"),
    "nested": (("return {'top': x.max(1), 'n': 3, 'no': None}",), None),
    "constant": (("return x - x",), "return torch.zeros_like(x)"),
    "cancels": (("return (x / 3 + 1) - 1 - x / 3",), "return torch.zeros_like(x)"),
    "selects": (("return x[x > 0.5]",), None),
    "symmetric": (("return x @ x", "pass", "Model", SYMMETRIC), "return x @ x.T"),
    "logarithm": (("return x.log() + torch.ones(width).float() @ torch.eye(width)",), None),
    "cumsum": (("return x.cumsum(1)",), None),
    "raises": (("return x @ x",), None),
    "huge": (
        (
            "return x.relu()",
            "pass",
            "Model",
            "torch.rand(batch_size, depth)",
            GLOBALS + "depth = 2**40",
        ),
        None,
    ),
    "slow": (
        (
            "return (x @ x.T).sum()",
            "pass",
            "Model",
            "torch.rand(rows, 2**17)",
            GLOBALS + "rows = 2**15",
        ),
        None,
    ),
}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Many problems in one command, with a folder of answers."""
    folder = tmp_path_factory.mktemp("problems")
    for name, (problem, answer) in PROBLEMS.items():
        written(folder / f"{name}.py", source(*problem))
        text = source(answer or problem[0], *problem[1:]).replace("class Model", "class ModelNew")
        written(folder / "answers" / f"{name}.py", text)
    backends = ["-b", "torch", "-b", folder / "answers", "--max-memory", "4TB"]
    rows = cells(*folder.glob("*.py"), *backends, *BRIEF)
    return {(row["op"], row["backend"]): row for row in rows}


@pytest.mark.parametrize(
    "name",
    ["norm", "hidden", "in_place", "nested", "selects", "symmetric", "logarithm", "module_cumsum"],
)
def test_a_problem_is_checked_by_value_and_does_not_drift(swept, name):
    for backend in ("torch", "answers"):
        row = swept[name, backend]
        assert (row["status"], row.get("checked")) == ("ok", None), row.get("reason")


@pytest.mark.parametrize(
    ("name", "phrase"), [("dropout", "random"), ("constant", "constant"), ("cancels", "near to 0")]
)
def test_the_row_says_if_the_reference_proves_little(swept, name, phrase):
    for backend in ("torch", "answers"):
        assert swept[name, backend]["status"] == "ok", swept[name, backend]["reason"]
        assert phrase in swept[name, backend]["checked"]


def test_a_random_reference_does_not_excuse_a_cached_result(swept):
    assert swept["stale", "torch"]["status"] == "ok"
    assert "the very same values for other inputs" in swept["stale", "answers"]["reason"]


def test_results_beside_a_random_one_are_still_compared(swept):
    assert "not random" in swept["partly", "torch"]["checked"]
    assert swept["partly", "answers"]["status"] == "wrong"


def test_a_problem_that_raises_costs_only_its_own_case(swept):
    assert swept["raises", "torch"]["status"] == "skipped"
    assert "return x @ x" in swept["raises", "torch"]["reason"]


def test_a_problem_that_does_not_fit_names_the_globals_to_shrink(swept):
    huge, slow = swept["huge", "torch"], swept["slow", "torch"]
    assert huge["status"] == slow["status"] == "skipped"
    assert f"is available; shrink batch_size (64), depth ({2**40}), as with" in huge["reason"]
    assert "--set depth=" in huge["reason"]
    assert "per call in float64" in slow["reason"]
    assert "shrink rows (32768), as with --set rows=" in slow["reason"]


def test_ids_show_the_globals_that_are_set(tmp_path):
    more = GLOBALS + "N, n, rate, mode, out = 1, 2, 0.5, 'sum', True\nsizes = [1, 2]"
    one = written(tmp_path / "one.py", source("return x", more=more))
    other = written(tmp_path / "other.py", source("return x"))
    values = ["n=1e3", "rate=1", "mode=a/b", "out=FALSE", "sizes=4x5", " shape = (7,) "]
    ids = listed(one, other, "--dtype", "bf16", *(f"--set={each}" for each in values))
    assert ids == [
        "one/dtype=bfloat16/shape=7,/n=1000/rate=1.0/mode=a%2Fb/out_=false/sizes=4,5",
        "other/dtype=bfloat16/shape=7,",
    ]
    ids = listed(one, "one/N=3/n=4", "--set", "width=8", "--dtype", "float16")
    assert ids == ["one/dtype=float16/width=8/N=3/n=4"]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("batchsize=4", "unknown global 'batchsize'; did you mean 'batch_size'?"),
        ("width=open('made', 'w')", "must be a literal such as 32, and not code"),
    ],
)
def test_a_bad_assignment_is_refused(tmp_path, assignment, message):
    problem = written(tmp_path / "problem.py", source("return x"))
    assert message in refusal("run", problem, "--set", assignment, cwd=tmp_path)
    assert not (tmp_path / "made").exists()


def test_an_assignment_needs_a_module_file():
    assert "no argument is one" in refusal("list", "quick", "--set", "n=1")


def test_a_problem_that_fails_to_import_shows_its_traceback(tmp_path):
    problem = written(tmp_path / "problem.py", source("return x", more="size = 1 // 0"))
    message = refusal("run", problem)
    assert "ZeroDivisionError" in message
    assert 'problem.py", line 3' in message


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (source("return x"), ["answer.py has no class ModelNew"]),
        ("x = 1\nimport absent_package\n", ["absent_package", 'answer.py", line 2']),
        ("import sys\nsys.exit(0)\n", ["calls exit(0)", 'answer.py", line 2']),
    ],
    ids=["no class", "no import", "exit"],
)
def test_a_bad_answer_is_refused(tmp_path, text, parts):
    problem = written(tmp_path / "problem.py", source("return x"))
    message = refusal("run", problem, "-b", "torch", "-b", written(tmp_path / "answer.py", text))
    assert all(part in message for part in parts), message


def test_other_backends_run_the_module_itself(tmp_path):
    if not all(map(importlib.util.find_spec, ("onnxruntime", "onnxscript"))):
        pytest.skip("needs ONNX Runtime")
    problem = written(tmp_path / "problem.py", source("return self.a(x), x.T", FIRST))
    rows = cells(problem, "-b", "torch-compile", "-b", "onnxruntime", *BRIEF)
    assert [(row["status"], row.get("reason")) for row in rows] == [("ok", None)] * 2
