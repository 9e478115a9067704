"""Cases with any tensors: lists, absent ones, strides, domains and updates in place."""

import shlex
import subprocess
import textwrap

import pytest
from support import ENVIRONMENT, OPMARK, ROOT, cells, listed, opmark, refusal

BRIEFLY = ("--runs", 6)
EXAMPLES = ROOT / "examples"


@pytest.fixture
def operator_file(tmp_path):
    """Writes an operator file, which can start as one of the examples."""

    def write(source, name="mine"):
        example = EXAMPLES / f"{name}.py"
        start = example.read_text() if example.exists() else "import numpy as np\n"
        (tmp_path / f"{name}.py").write_text(start + textwrap.dedent(source))
        return tmp_path / f"{name}.py"

    return write


def reasons(*arguments):
    """For each backend on one case: its reason, or "ok"."""
    results = cells(*arguments, *BRIEFLY)
    assert {cell["status"] for cell in results} <= {"ok", "wrong"}, results
    return {cell["backend"]: cell.get("reason", "ok") for cell in results}


def assert_start_with(found, expected):
    assert {name: reason[: len(expected[name])] for name, reason in found.items()} == expected


@pytest.mark.parametrize(
    ("name", "case", "moved"),
    [
        ("adamw", "shape=100x200", 7 * 4 * 20000),
        (
            "cat",
            "tensors=" + "+".join(f"9x{n}" for n in range(1, 8)) + "+9x4@1,9/axis=1",
            8 * 9 * 32,
        ),
        ("linear", "m=8/k=30/n=20/biased=true", 4 * (240 + 600 + 20 + 160)),
    ],
)
def test_the_examples_are_verified_and_ranked(name, case, moved):
    results = cells(EXAMPLES / f"{name}.py", f"{name}/{case}", *BRIEFLY)
    assert len(results) > 1
    assert {(cell["status"], cell["bytes"]) for cell in results} == {("ok", moved)}
    assert all(cell["limit_ns"] > 0 and cell["median_ns"] > 0 for cell in results)
    assert results[0].get("flops") == (2 * 8 * 30 * 20 if name == "linear" else None)
    assert len(listed(EXAMPLES / f"{name}.py")) == 2


def test_faults_of_an_update_in_place_are_found(operator_file):
    path = operator_file(
        """
        def keeps_state(param, grad, mean, square, **p):
            reference(param, grad, mean, square.copy(), **p)
        def spoils_grad(param, grad, mean, square, **p):
            reference(param, grad, mean, square, **p)
            grad *= 2
        def no_decay(*tensors, **p):
            reference(*tensors, **{**p, "decay": 0})
        def two_steps(*tensors, **p):
            reference(*tensors, **p), reference(*tensors, **p)
        def returns_them(param, grad, mean, square, **p):
            new = {"param": param.copy(), "mean": mean.copy(), "square": square.copy()}
            reference(grad=grad, **new, **p)
            return new
        IMPLEMENTATIONS = [keeps_state, spoils_grad, no_decay, two_steps, returns_them]
        """,
        "adamw",
    )
    expected = {
        "keeps_state": "square[",
        "spoils_grad": "it changed its input grad",
        "no_decay": "param[",
        "two_steps": "param[",
        "returns_them": "ok",
    }
    assert_start_with(reasons(path, "adamw/shape=300"), expected)


def test_faults_with_a_list_are_found(operator_file):
    path = operator_file(
        """
        def repeats_one(tensors, out): np.concatenate([*tensors[:7], tensors[6]], out=out)
        def clears_one(tensors, out):
            np.concatenate(tensors, out=out)
            tensors[5][0] = 0
        IMPLEMENTATIONS = [repeats_one, clears_one]
        """,
        "cat",
    )
    found = reasons(path, "cat/tensors=" + "+".join(["2x3"] * 8))
    assert_start_with(
        found, {"repeats_one": "out[14, 0]", "clears_one": "it changed its input tensors[5]"}
    )


def test_ignored_strides_and_an_ignored_bias_are_found(operator_file):
    path = operator_file(
        """
        def as_dense(x, weight, bias, out):
            matmul(x, weight.T.reshape(weight.shape), bias, out)
        def no_bias(x, weight, bias, out): matmul(x, weight, None, out)
        IMPLEMENTATIONS = [as_dense, no_bias]
        """,
        "linear",
    )
    assert_start_with(reasons(path, "linear/m=3/k=5/n=5"), {"as_dense": "out[", "no_bias": "ok"})
    assert reasons(path, "linear/m=3/k=5/n=5/biased=true")["no_bias"].startswith("out[")


DOUBLING = """
    import time
    PARAMETERS, CASES, UPDATES = {"x": np.ndarray}, ["x=50:1..2"], ["x"]
    def reference(x): x *= 1e10
    def watchful(x):
        assert x.max() <= 2, "it has drifted"
        x *= np.float32(1e10)
    IMPLEMENTATIONS = [watchful]
    """


@pytest.mark.parametrize("flags", [(), ("--cold", "--rounds", 2), ("mine/x=50:1..2/out=fresh",)])
def test_repeated_calls_do_not_drift(operator_file, flags):
    (cell,) = cells(operator_file(DOUBLING), "--time", 0.01, *flags)
    assert (cell["status"], cell["calls"] > 10) == ("ok", True), cell


def test_a_cold_call_that_skips_its_update_is_wrong(operator_file):
    lazy = """
    seen = []
    def lazy(x):
        seen.append(x.ctypes.data)
        if x.ctypes.data == seen[0]:  # the copy that is checked
            watchful(x)
    IMPLEMENTATIONS = [lazy]
    """
    (cell,) = cells(operator_file(DOUBLING + lazy), "--cold", "--rounds", 2)
    assert "some copies" in cell["reason"]


def test_restoring_is_not_timed_and_only_touched_bytes_count(operator_file):
    """To restore the table takes thousands of times as long as to update one row of it."""
    path = operator_file("""
        PARAMETERS = {"table": np.ndarray, "rows": np.ndarray}
        CASES, UPDATES, VARIANTS = ["table=20000x100/rows=int64:1:0..20000"], ["table"], False
        def reference(table, rows): table[rows] += 1
        IMPLEMENTATIONS = [reference]
        """)
    (cell,) = cells(path, "--time", 0.02, "--rounds", 3)
    assert (cell["status"], cell["bytes"]) == ("ok", 2 * 400 + 8)
    assert cell["calls"] < 500  # the samples' lengths allow for the restoring
    assert min(cell["samples_ns"]) < 8e6 / 40  # a copy at 40 GB/s


def test_a_gather_moves_only_the_rows_that_it_reads(operator_file):
    path = operator_file("""
        PARAMETERS = {"table": np.ndarray, "rows": np.ndarray, "adds": False}
        CASES = [f"table=999x8/rows=int32:5:distinct:0..999/adds={adds}" for adds in (0, 1)]
        def reference(table, rows, adds): return table[rows] + (table.sum(0) if adds else 0)
        IMPLEMENTATIONS = [lambda table, rows, out, adds: reference(table, rows, adds)]
        IMPLEMENTATIONS[0].__name__ = "plain"
        """)
    assert [cell["bytes"] for cell in cells(path, *BRIEFLY)] == [340, 999 * 32 + 180]


STRIDED_OUTPUT = """
    PARAMETERS, CASES = {"x": np.ndarray, "step": 1}, ["x=2x3x4x5"]
    def outputs(x, step):
        n, c, h, w = x.shape
        return np.empty((n, h, w, c * step), x.dtype)[..., ::step].transpose(0, 3, 1, 2)
    def reference(x): return -x
    def right(x, out, step):
        assert out.strides[1] == 4 * step
        np.negative(x, out=out)
    def row_major(x, out):
        out.transpose(0, 2, 3, 1).flat = -x.ravel()
    def fills_gaps(x, out):
        np.lib.stride_tricks.as_strided(out, (2,), (4,))[1] = 0
        out[...] = -x
    IMPLEMENTATIONS = [right, row_major, fills_gaps]
    """


@pytest.mark.parametrize(
    ("changes", "gaps"),
    [("", "ok"), ("/out=fresh", "ok"), ("/step=2", "it wrote between the elements of out")],
)
def test_outputs_have_strides(operator_file, changes, gaps):
    found = reasons(operator_file(STRIDED_OUTPUT), "mine/x=2x3x4x5" + changes)
    assert_start_with(found, {"right": "ok", "row_major": "out[", "fills_gaps": gaps})


def test_the_gaps_of_an_updated_view_must_stay(operator_file):
    whole = """
    def whole(x): np.lib.stride_tricks.as_strided(x, (8,), (4,))[...] *= np.float32(1e10)
    IMPLEMENTATIONS = [watchful, whole]
    """
    found = reasons(operator_file(DOUBLING + whole), "mine/x=2x3@5,1:1..2")
    assert_start_with(found, {"watchful": "ok", "whole": "it wrote between the elements of x"})


EVERYTHING = """
    from typing import Optional
    PARAMETERS = {"parts": list[np.ndarray], "bias": Optional[np.ndarray], "weights": (1.0,)}
    CASES, UPDATES = ["parts=3"], ["bias"]
    def reference(parts, bias, weights):
        if bias is not None: bias += weights[-1]
        doubles = [None if x is None else x + x for x in parts]
        return {"doubles": doubles, "count": np.int64(len(weights))}
    def mine(parts, bias, doubles, count, weights): return reference(parts, bias, weights)
    IMPLEMENTATIONS = [mine]
    """
EVERYTHING_IN_C = r"""
#include <opmark/plugin.h>
static om_plugin_result run(om_plugin_call *call) {
    const om_plugin_argument *parts = om_plugin_tensors(call, "parts");
    const om_plugin_argument *doubles = om_plugin_tensors(call, "doubles");
    const om_plugin_param *weights = om_plugin_get(call, "weights");
    const om_tensor *bias = om_plugin_tensor(call, "bias");
    if (!parts->is_list || om_plugin_tensors(call, "bias")->role != OM_PLUGIN_UPDATED)
        return OM_PLUGIN_FAILED;
    for (int k = 0; k < parts->count; k++) {
        const om_tensor *x = &parts->tensors[k];
        for (int64_t i = 0; x->data && i < x->shape[0]; i++)
            ((float *)doubles->tensors[k].data)[i] = 2 * ((float *)x->data)[i * x->strides[0]];
    }
    if (bias) *(float *)bias->data += weights->reals[weights->count - 1];
    *(int64_t *)om_plugin_tensor(call, "count")->data = weights->count;
    return OM_PLUGIN_OK;
}
static const om_plugin_op ops[] = {{"mine", run}, {0}};
OM_PLUGIN(.ops = ops);
"""


def test_both_kinds_of_plugin_get_lists_absent_tensors_and_long_lists(operator_file, compiled):
    path = operator_file(EVERYTHING)
    cases = [
        "mine/parts=empty",
        "mine/parts=none+4@3+0+5@0/bias=scalar/out=fresh",
        "mine/parts=" + "+".join(["2"] * 100) + "/bias=1/weights=" + ",".join(map(str, range(99))),
    ]
    results = cells(
        path, *cases, "-b", f"{path}:mine", "-b", compiled(EVERYTHING_IN_C, "c"), *BRIEFLY
    )
    assert [cell.get("reason", "ok") for cell in results] == ["ok"] * 6


def test_the_example_in_c_updates_in_place(compiled):
    source = (EXAMPLES / "adamw.c").read_text()
    faulty = source.replace("mean[k] = keep1 * mean[k] + add1 * grad[k];", "")
    backends = ("-b", compiled(source, "fused"), "-b", compiled(faulty, "faulty"))
    for flags in [(), ("--cold",)]:
        found = reasons(EXAMPLES / "adamw.py", "adamw/shape=500", *backends, *flags)
        assert_start_with(found, {"fused": "ok", "faulty": "param["})


def test_values_lie_in_their_domains(operator_file):
    path = operator_file("""
        PARAMETERS = dict.fromkeys(["shares", "offsets", "places", "mask"], np.ndarray)
        CASES = ["shares=bf16:90:0.25..0.5/offsets=int32:90:sorted:-5..5/"
                 "places=uint8:90:distinct:10..100/mask=90:mask"]
        def reference(shares, offsets, places, mask): return shares * mask + offsets + places
        def watchful(shares, offsets, places, mask, out):
            valid = (
                shares.dtype.name == "bfloat16" and 0.25 <= shares.min() < shares.max() <= 0.5
                and offsets.tolist() == sorted(offsets) and -5 <= offsets[0] < offsets[-1] < 5
                and sorted(places) == list(range(10, 100)) and set(mask) == {0, 1}
            )
            out[...] = valid * reference(shares.astype(float), offsets, places, mask)
        IMPLEMENTATIONS = [watchful]
        """)
    assert reasons(path) == {"watchful": "ok"}


def test_ids_are_canonical_and_need_no_quotes(operator_file):
    path = operator_file(EVERYTHING)
    (case,) = listed(path, "mine/bias=NONE/parts=fp16:2*3@3,1+long:()+3x2@1,3:0..1e20+none")
    assert case == "mine/parts=float16:2x3+int64:scalar+3x2@1,3:0..1e+20+none"
    command = f"{shlex.join([str(OPMARK), 'list', str(path)])} {case}"
    assert subprocess.check_output(["bash", "-c", command], text=True, env=ENVIRONMENT).split() == [
        case
    ]
    (path.parent / "suite.yaml").write_text("- {op: mine, parts: [2+3@2, 'int8:4:0..9']}")
    assert listed(path, path.parent / "suite.yaml") == [
        "mine/parts=2+3@2",
        "mine/parts=int8:4:0..9",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("parts=flaot32:3", "neither a dtype nor a shape"),
        ("parts=int8", "a shape must follow"),
        ("parts=3x", "a shape is up to 32 lengths"),
        ("parts=3+", "a shape is up to 32 lengths"),
        ("parts=3x4@1", "one stride per axis"),
        ("parts=3@-1", "none negative"),
        ("parts=3:2..1", "is empty"),
        ("parts=3:sotred", ":sorted"),
        ("parts=3/bias=1+1", "not a list"),
        ("parts=3/bias=4@0", "must not overlap"),
        ("parts=" + "+".join("1" * 2049), "more than 2048 inputs"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_tensor_is_refused(operator_file, text, words):
    assert words in refusal("list", operator_file(EVERYTHING), f"mine/{text}")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("UPDATES = ['y']", "UPDATES has 'y', but the inputs are: x"),
        ("UPDATES = 'x'", "must be a list"),
        ("UPDATES = []", "list them in UPDATES"),
        ("CASES = ['x=int8:3:0..999']", "x: int8 cannot hold"),
        ("CASES = ['x=none']", "cannot be absent"),
        ("def inputs(rng, x): return {'x': x[::-1]}", "not negative"),
        ("def flops(x): return -1", "must return a count"),
    ],
)
def test_a_faulty_declaration_is_refused(operator_file, source, words):
    assert words in refusal("run", operator_file(textwrap.dedent(DOUBLING) + source))


def test_with_outputs_a_listing_runs_no_reference(operator_file):
    path = operator_file("""
        PARAMETERS, CASES = {"x": np.ndarray}, ["x=3x4"]
        def outputs(x): return np.empty(len(x), x.dtype)
        def reference(x):
            open(__file__ + ".ran", "w")
            return x.sum(0)
        IMPLEMENTATIONS = {"rows": lambda x, out: x.sum(1)}
        """)
    assert opmark("list", path, "mine/x=9000x9000").stdout == "mine/x=9000x9000\n"
    assert not path.with_suffix(".py.ran").exists()
    (cell,) = cells(path, *BRIEFLY, status=0)
    assert (cell["status"], "it gave out (4,), not out (3,)" in cell["reason"]) == ("skipped", True)


def test_only_a_dict_of_inputs_keeps_strides(operator_file):
    source = """
        PARAMETERS, CASES = {"named": False}, ["named=false", "named=true"]
        def inputs(rng, named):
            x = rng.random((3, 4)).T
            return {"x": x} if named else (x,)
        def reference(x): return x
        IMPLEMENTATIONS = {"flag": lambda x, out, named: x * (x.flags.c_contiguous != named)}
        """
    assert [cell["status"] for cell in cells(operator_file(source), *BRIEFLY)] == ["ok", "ok"]


def test_pytorch_tensors_have_the_same_roles_and_layouts(operator_file):
    pytest.importorskip("torch")
    path = operator_file("""
        PARAMETERS = {"dtype": ["bfloat16"], "x": np.ndarray, "totals": list[np.ndarray]}
        CASES = [f"x=2x3x4x5/totals=3+3@2/out={out}" for out in ("given", "fresh")]
        UPDATES, TENSORS, VARIANTS = ["totals"], "torch", False
        def outputs(x, totals): return np.empty((2, 4, 5, 3), x.dtype).transpose(0, 3, 1, 2)
        def reference(x, totals):
            for total in totals: total += x[0, :, 0, 0]
            return -x
        def mine(x, totals, out):
            assert (out.stride(1), totals[1].stride()) == (1, (2,))
            return reference(x, totals)
        IMPLEMENTATIONS = [mine]
        """)
    assert [cell.get("reason", "ok") for cell in cells(path, *BRIEFLY)] == ["ok", "ok"]


SGD = """
    PARAMETERS = {"dtype": ["bfloat16", "float16", "float32"], "lr": 0.001}
    CASES = ["lr=0.001"]
    UPDATES = ["p"]
    def inputs(rng, dtype):
        p, g = rng.normal(size=(2, 4096)) * [[1], [0.01]]
        return {"p": p.astype(dtype), "g": g.astype(dtype)}
    def reference(p, g, lr): p -= lr * g
    def steps(count):
        def step(p, g, lr): p[...] = p.astype("f4") - count * lr * g.astype("f4")
        return step
    def stepwise(p, g, lr): p -= p.dtype.type(lr) * g
    def returns(p, g, lr): return (p - lr * g).astype(p.dtype)
    IMPLEMENTATIONS = {"once": steps(1), "never": steps(0), "twice": steps(2), "stepwise": stepwise,
                       "returns": returns}
"""


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_step_below_the_noise_of_the_weights_must_be_made(operator_file, dtype):
    found = reasons(operator_file(SGD), f"mine/dtype={dtype}")
    assert [name for name, reason in found.items() if reason != "ok"] == ["never", "twice"]
    assert "the change in p is 0 times" in found["never"]


@pytest.mark.parametrize("body", ["p = p - lr * g", "return p - lr * g"])
def test_a_reference_that_stores_nothing_is_refused(operator_file, body):
    path = operator_file(SGD.replace("lr): p -= lr * g", f"lr): {body}"))
    assert "reference changed nothing in p" in refusal("run", path)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int8"])
@pytest.mark.parametrize(
    ("formula", "written"), [("t[i]", 30), ("t[i] * 2", 30), ("t[i].max(0)", 10), ("t + 1", 5000)]
)
def test_only_the_selected_rows_of_a_table_count(operator_file, dtype, formula, written):
    path = operator_file(
        f"""
        PARAMETERS, CASES, VARIANTS = {{"n": 1}}, ["n=1"], False
        def inputs(rng):
            return rng.integers(50, size=(500, 10)).astype("{dtype}"), np.array([7, 3, 499])
        def reference(t, i): return {formula}
        IMPLEMENTATIONS = {{"same": lambda t, i, out: reference(t, i)}}
        """
    )
    read, size = 5000 if written == 5000 else 30, 1 if dtype == "int8" else 4
    assert cells(path, "--runs", 1)[0]["bytes"] == (read + written) * size + 3 * 8


@pytest.mark.parametrize("value", ["None", "'many'"])
def test_flops_must_be_a_count(operator_file, value):
    path = operator_file(SGD + f"    def flops(p, g): return {value}\n")
    assert f"flops returned {value}, but must return a count" in refusal("run", path)
