"""Users' own operators."""

import textwrap

import pytest
from support import ROOT, cells, listed, opmark, refusal

SOFTMAX = ROOT / "examples/softmax.py"
BRIEFLY = ("--runs", 6)
AXPY = """
import numpy as np
PARAMETERS = {"dtype": ["float32", "int32"], "shape": tuple, "a": 2.0, "both": False}
CASES = ["shape=50x3"]
def inputs(rng, shape, dtype): return tuple(rng.uniform(1, 9, shape).astype(dtype) for _ in "xy")
def reference(x, y, a, both):
    total = x * (a if x.dtype.kind == "f" else int(a)) + y
    return (total, x > y) if both else total
def good(x, y, out, larger=None, *, a):
    out[...] = x * a + y
    if larger is not None: np.greater(x, y, out=larger)
IMPLEMENTATIONS = [good]
"""


@pytest.fixture
def operator_file(tmp_path):
    def write(more=""):
        (tmp_path / "axpy.py").write_text(AXPY + textwrap.dedent(more))
        return tmp_path / "axpy.py"

    return write


def test_the_example_gets_checks_limit_and_reports(tmp_path):
    assert len(SOFTMAX.read_text().splitlines()) < 40
    results = cells(SOFTMAX, *BRIEFLY, "-o", tmp_path / "r.jsonl")
    assert [cell["status"] for cell in results] == ["ok", "ok", "wrong"] * 3
    assert results[0]["bytes"] == 128 * 1000 * 8
    assert results[0]["limit_ns"] > 0
    assert (
        "softmax.py softmax/" in opmark("report", tmp_path / "r.jsonl", "--format", "html").stdout
    )


def test_named_cases_replace_the_files_own(operator_file):
    path = operator_file()
    assert listed(path) == ["axpy/dtype=float32/shape=50x3"]
    cases = ("axpy/shape=7/a=3/both=true/dtype=int32", "axpy/shape=0/out=fresh")
    assert [cell["status"] for cell in cells(path, *cases, *BRIEFLY)] == ["ok", "ok"]


def test_a_plugin_can_implement_it(operator_file, plugin):
    path, mine = operator_file(), plugin("def axpy(x, y, out, *, a, both): out[...] = x * a + y")
    results = cells(path, "-b", mine, "-b", f"{path}:good", "-b", "opmark", *BRIEFLY)
    assert [cell["status"] for cell in results] == ["ok", "ok", "unsupported"]


@pytest.mark.parametrize(
    "body",
    ["pass", "out[...] = (x * 2 + y) * 1.0001", "out[...] = np.nan", "x *= 2; out[...] = x + y"],
)
def test_wrong_implementations_are_found(operator_file, body):
    path = operator_file(f"def bad(x, y, out):\n    {body}\nIMPLEMENTATIONS = [bad]")
    assert cells(path, *BRIEFLY)[0]["status"] == "wrong"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("del reference", "must define reference"),
        ("OPERATOR = 'cumsum'", "already"),
        ("CASES = ['shap=3']", "shape"),
        ("PARAMETERS['odd'] = {}", "PARAMETERS['odd']"),
        ("def inputs(rng): return 1 / 0", "ZeroDivisionError"),
        ("def reference(x, y): return np.array(['text'])", "unsupported dtype"),
    ],
)
def test_a_faulty_file_is_refused(operator_file, fault, words):
    assert words in refusal("run", operator_file(fault))


def test_a_file_as_windows_saves_it(operator_file):
    path = operator_file()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert cells(path, *BRIEFLY)[0]["status"] == "ok"


def test_a_sum_that_cancels_may_keep_its_rounding(tmp_path):
    (tmp_path / "total.py").write_text("""
import numpy as np
PARAMETERS, CASES = {"shape": tuple}, ["shape=4000"]
def inputs(rng, shape):
    x = rng.normal(size=shape)
    return (x - x.mean()).astype("float32")
def reference(x): return x.sum()
IMPLEMENTATIONS = {
    "single": lambda x, out: x.sum(),
    "half": lambda x, out: x.astype("float16").sum(dtype="float32"),
}
""")
    assert [cell["status"] for cell in cells(tmp_path / "total.py", *BRIEFLY)] == ["ok", "wrong"]
