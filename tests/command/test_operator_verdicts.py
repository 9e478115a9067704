"""Verdicts on operator files, through the command. tests/verdict tries the rule on many more."""

import textwrap

import pytest
from support import cells, refusal

HEAD = """
import numpy as np
PARAMETERS = {"dtype": ["float32", "float16", "bfloat16", "float64"], "shape": tuple}
CASES = ["shape=16x256"]
def inputs(rng, shape, dtype): return rng.normal(size=shape).astype(dtype)
def wide(x): return x.astype(np.float32)
"""
UNIFORM = "def inputs(rng, shape, dtype): return rng.random(shape).astype(dtype)\n"
RMS_NORM = """
def reference(x): return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
def right(x, out): out[...] = reference(wide(x))
def no_eps(x, out): out[...] = wide(x) / np.sqrt((wide(x) ** 2).mean(-1, keepdims=True))
IMPLEMENTATIONS = [right, no_eps]
"""


@pytest.fixture
def file(tmp_path):
    def write(*parts):
        (tmp_path / "op.py").write_text(HEAD + "".join(map(textwrap.dedent, parts)))
        return tmp_path / "op.py"

    return write


def judged(path, *cases):
    return cells(path, *(f"op/{case}" for case in cases), "--runs", 2)


def verdicts(path, *cases):
    return [cell["status"] for cell in judged(path, *cases)]


def test_a_bfloat16_sum_may_not_stall(file):
    path = file("""
        def inputs(rng, shape, dtype): return np.ones(shape, dtype)
        def reference(x): return x.sum(-1)
        def right(x, out): out[...] = wide(x).sum(-1)
        def stalls(x, out): out[...] = np.cumsum(x, -1)[:, -1]
        IMPLEMENTATIONS = [right, stalls]
    """)
    right, stalls = judged(path, "dtype=bfloat16/shape=4x1000")
    assert (right["status"], right["bytes"]) == ("ok", 2 * 4004)
    assert stalls["reason"] == "out[0] is 256.0, but should be 1000.0"


def test_bfloat16_tensors_beside_indices(file):
    pytest.importorskip("torch")
    path = file("""
        TENSORS = "torch"
        def inputs(rng, shape, dtype):
            return rng.normal(size=shape).astype(dtype), rng.permutation(9)
        def reference(x, rows): return (x + x)[rows]
        IMPLEMENTATIONS = {"twice": lambda x, rows, out: (x + x)[rows]}
    """)
    assert (
        verdicts(path, "dtype=bfloat16/shape=9x8", "dtype=bfloat16/shape=9x8/out=fresh")
        == ["ok"] * 2
    )


def test_a_fill_value_does_not_hide_the_rest(file):
    path = file("""
        def reference(x, by=8): return np.where(np.tri(*x.shape), x / by, -1e9).astype(x.dtype)
        IMPLEMENTATIONS = {
            "right": lambda x, out: reference(x), "zeros": lambda x, out: reference(x, np.inf)}
    """)
    assert verdicts(path, "shape=64x64", "dtype=bfloat16/shape=16x256") == ["ok", "wrong"] * 2


@pytest.mark.parametrize(
    "formula", ["np.exp(x) / np.exp(x).sum(-1, keepdims=True)", "x / (1 + np.exp(-x))", "x @ x.T"]
)
def test_a_scale_of_one_percent_is_wrong_in_16_bits(file, formula):
    path = file(f"""
        def reference(x): return {formula}
        def times(by): return lambda x, out: (reference(x.astype(float)) * by).astype(x.dtype)
        IMPLEMENTATIONS = {{"right": times(1), "one": times(1.01), "three": times(1.03)}}
    """)
    cases = ("dtype=float16/shape=16x256", "dtype=bfloat16/shape=16x256")
    assert verdicts(path, *cases) == ["ok", "wrong", "wrong"] * 2


def test_a_sigmoid_is_not_gelu(file):
    path = file("""
        import math
        def reference(x): return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2
        def right(x, out): out[...] = reference(wide(x))
        def cheap(x, out): out[...] = wide(x) / (1 + np.exp(-1.702 * wide(x)))
        IMPLEMENTATIONS = [right, cheap]
    """)
    assert (
        verdicts(path, "dtype=float16/shape=999", "dtype=bfloat16/shape=999") == ["ok", "wrong"] * 2
    )


def test_long_sums(file):
    path = file(
        UNIFORM,
        """
        def reference(x): return x.sum(-1)
        def in_order(x, out): out[...] = np.cumsum(wide(x), -1)[:, -1]
        def constant(x, out): out[...] = x.shape[-1] / 2
        def no_tail(x, out): out[...] = wide(x)[:, :-128].sum(-1)
        def absolute(x, out): out[...] = np.abs(wide(x)).sum(-1)
        IMPLEMENTATIONS = [in_order, constant, no_tail, absolute]
    """,
    )
    results = judged(path, "dtype=float16/shape=1x4096", "shape=3x65536")
    assert [cell["status"] for cell in results] == ["ok", "wrong", "wrong", "wrong"] * 2
    assert results[3]["reason"].startswith("with inputs.signed=1: out[0] is ")


TOP_K = """
def reference(x):
    order = np.argsort(-x, -1, kind="stable")[:, :50]
    return np.take_along_axis(x, order, -1), order
def check(x, values, indices, *, matches):
    assert all(len(set(row)) == len(row) for row in indices), "an index is repeated"
    return matches(0) and (np.take_along_axis(x, indices, -1) == values).all()
def last_of_ties(x, values, indices):
    indices[...] = np.argsort(x, -1, kind="stable")[:, :-51:-1]
    values[...] = np.take_along_axis(x, indices, -1)
def repeats(x, values, indices):
    last_of_ties(x, values, indices)
    indices[:, 1] = indices[:, 0]
def no_largest(x, values, indices):
    indices[...] = np.argsort(x, -1)[:, -2:-52:-1]
    values[...] = np.take_along_axis(x, indices, -1)
def outside(x, values, indices):
    last_of_ties(x, values, indices)
    indices += 10**6
IMPLEMENTATIONS = [last_of_ties, repeats, no_largest, outside]
"""


def test_a_file_can_say_what_is_right(file):
    results = judged(file(TOP_K), "dtype=float16/shape=2x32000")
    assert [cell["status"] for cell in results] == ["ok", "wrong", "wrong", "wrong"]
    assert "an index is repeated" in results[1]["reason"]
    assert "IndexError" in results[3]["reason"]


def test_pytorchs_top_k_passes_that_check(file):
    pytest.importorskip("torch")
    topk = 'TENSORS, IMPLEMENTATIONS = "torch", {"t": lambda x, v, i: tuple(x.topk(50))}'
    assert verdicts(file(TOP_K, topk), "dtype=float16/shape=2x32000") == ["ok"]


def test_a_check_that_refuses_the_reference_blames_no_backend(file):
    results = judged(file(RMS_NORM, "def check(x, out): return 'never'"), "shape=2x8")
    assert [cell["status"] for cell in results] == ["skipped"] * 2
    assert "the reference's own outputs are refused" in results[0]["reason"]


@pytest.mark.parametrize("out", ["given", "fresh"])
def test_a_row_of_nan_must_be_written(file, out):
    path = file("""
        def inputs(rng, shape, dtype):
            return (rng.normal(size=shape) - [[0], [np.inf], [0], [0]]).astype(dtype)
        def reference(x):
            powers = np.exp(x - x.max(-1, keepdims=True))
            return powers / powers.sum(-1, keepdims=True)
        def right(x, out): out[...] = reference(x)
        def all_bits_set(x, out):  # as PyTorch's NaN can be
            right(x, out)
            out[1].view(np.int32)[...] = -1
        def skips(x, out): out[[0, 2, 3]] = reference(x[[0, 2, 3]])
        IMPLEMENTATIONS = [right, all_bits_set, skips]
    """)
    assert verdicts(path, f"shape=4x64/out={out}") == ["ok", "ok", "wrong"]


def test_an_eps_that_is_left_out_shows_on_small_inputs(file):
    dtypes = ("float32", "float16", "bfloat16")
    results = judged(file(RMS_NORM), *(f"dtype={dtype}/shape=16x256" for dtype in dtypes))
    assert [cell["status"] for cell in results] == ["ok", "wrong"] * 3
    assert results[3]["reason"].startswith("with inputs.scale=0.002: out[")
    assert verdicts(file(RMS_NORM), "dtype=float16/shape=16x256/inputs.scale=0.002") == [
        "ok",
        "wrong",
    ]


@pytest.mark.parametrize("setting", ["False", "['sign', 'parameters']"])
def test_a_file_can_opt_out(file, setting):
    path = file(RMS_NORM, f"VARIANTS = {setting}")
    assert verdicts(path, "dtype=float16/shape=16x256") == ["ok", "ok"]


def test_a_misspelt_variant_is_refused(file):
    assert "scale, sign, parameters" in refusal("run", file(RMS_NORM, "VARIANTS = ['scales']"))


def test_no_kernel_is_judged_where_the_reference_is_not_finite(file):
    path = file(
        UNIFORM,
        """
        def reference(x): return np.sqrt(x) + np.arcsin(x)
        IMPLEMENTATIONS = {"clamps": lambda x, out: reference(np.clip(x, 0, 1))}
    """,
    )
    assert verdicts(path, "shape=999") == ["ok"]


def test_a_parameter_may_be_declined_but_not_ignored(file):
    path = file("""
        PARAMETERS |= {"alpha": 1.0, "axis": -1, "rows": 16}
        def reference(x, alpha, axis, rows): return alpha * np.cumsum(x[:rows], axis)
        def right(x, out, alpha, axis): out[...] = reference(x, alpha, axis, None)
        def no_alpha(x, out, axis): right(x, out, 1, axis)
        def no_axis(x, out, alpha): right(x, out, alpha, -1)
        def declines(x, out, alpha, axis):
            assert axis == -1
            right(x, out, alpha, -1)
        IMPLEMENTATIONS = [right, no_alpha, no_axis, declines]
    """)
    results = judged(path, "shape=16x256")
    reasons = [cell.get("reason", "").partition(":")[0] for cell in results]
    assert reasons == ["", "with alpha=2.0", "with axis=0", ""]


def test_an_explicit_tolerance_counts_roundings(file):
    source = """
        def reference(x): return x
        IMPLEMENTATIONS = {"three": lambda x, out: x * np.float16(1.03)}
    """
    case = "dtype=float16/shape=999"
    assert verdicts(file(source, "TOLERANCE = 64"), case) == ["ok"]
    assert verdicts(file(source, "TOLERANCE = 8"), case) == ["wrong"]


@pytest.mark.parametrize(
    "failure",
    [
        "if len(x) == 2: raise ValueError('no luck')",
        "if len(x) == 2 and next(calls) > 1: raise ValueError('no luck')",
        "if len(x) == 2: os._exit(7)",
    ],
)
def test_a_failing_reference_costs_one_case(file, failure):
    path = file(f"""
        import itertools, os
        calls = itertools.count()
        def reference(x):
            {failure}
            return -x
        IMPLEMENTATIONS = {{"negates": lambda x, out: -x}}
    """)
    results = judged(path, "shape=1", "shape=2", "shape=3")
    assert [cell["status"] for cell in results] == ["ok", "skipped", "ok"]
    assert "op.py fails on this case" in results[1]["reason"]
    assert ("7" if "exit" in failure else "no luck") in results[1]["reason"]


def test_a_random_reference_passes_nothing(file):
    path = file("""
        def reference(x): return x * 2 * (np.random.random(x.shape) < 0.5)
        IMPLEMENTATIONS = {"zeros": lambda x, out: 0 * x}
    """)
    (result,) = judged(path, "shape=999")
    assert result["status"] == "skipped"
    assert "other values each time" in result["reason"]


def test_one_element_gets_as_many_draws_as_its_verdict_needs(file):
    """Each error of `slightly_off` is within the bound on one element."""
    path = file("""
        VARIANTS = False
        def reference(x): return (x * x).max()
        def right(x, out): out[...] = reference(x)
        def slightly_off(x, out): out[...] = reference(x.astype(float)) * (1 + 3e-6)
        IMPLEMENTATIONS = [right, slightly_off]
    """)
    right, off = judged(path, "shape=2")
    assert (right["status"], off["status"]) == ("ok", "wrong")
    assert "too large by 0.0003% overall, in 8 draws" in off["reason"]


def test_a_plugin_gets_the_edges_of_an_aten_case(tmp_path):
    pytest.importorskip("torch")
    source = """
        import numpy as np
        def aten_amax(self, dim, keepdim): return self.max(tuple(dim), keepdims=keepdim{})
    """
    backends = []
    for name, more in {"right": "", "from_zero": ", initial=0"}.items():
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source).format(more))
        backends += ["-b", tmp_path / f"{name}.py"]
    right, from_zero = cells("aten.amax/self=99x99/dim=1", *backends, "--runs", 2)
    assert right["status"] == "ok"
    assert from_zero["reason"].startswith("with inputs.edge=negative: out[0] is 0.0")
