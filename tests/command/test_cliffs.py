"""`opmark cliffs` finds faults that were planted in a plug-in, and shrinks them."""

import json
import textwrap

import pytest
from support import cells, opmark, refusal


def findings(*arguments, **options):
    done = opmark("cliffs", *arguments, "--format", "json", "--quiet", **options)
    return json.loads(done.stdout)["findings"]


def test_a_wrong_answer_is_shrunk_to_a_small_case(plugin):
    path = plugin("""
        def transpose(x, out, *, perm):
            right(x, out, perm)
            if x.size > 40:
                out.reshape(-1)[-1] = 0
        """)
    found = findings(
        "transpose", "-b", path, "--budget", 4, "--dtype", "int32", "--strict", status=3
    )
    (cell,) = cells(found[0]["case"], "-b", path, "--runs", 1)
    assert found[0]["kind"] == cell["status"] == "wrong"
    assert cell["elements"] < 100


def test_a_cliff_comes_with_its_neighbour(c_plugin):
    fill = """
        const om_tensor *x = call->inputs;
        if (x->rank != 1 || x->strides[0] != 1 || x->dtype != OM_FLOAT32 || x->shape[0] > 1 << 19 ||
            om_plugin_find(call, "reverse")->ints[0] || om_plugin_find(call, "exclusive")->ints[0])
            return om_plugin_unsupported(call, "no");
        for (int k = 0; k < (x->shape[0] % 2 ? 12 : 1); k++) right(call)"""
    found = findings("cumsum", "-b", c_plugin(fill), "--budget", 5, "--dtype", "float32")
    cliff = next(each for each in found if each["kind"] == "cliff")
    lengths = [int(cliff[key].split("shape=")[1]) % 2 for key in ("case", "neighbour")]
    assert (lengths, cliff["change"]) == ([1, 0], "length")


@pytest.mark.parametrize("operator", ["BilinearSampler_backward", "sample_gamma", "rfftn", "eq"])
def test_cases_are_drawn_for_other_kinds_of_parameters(operator):
    flags = ("--budget", 0.3, "--max-memory", "16MB", "--strict", "-q")
    assert " found in " in opmark("cliffs", operator, *flags).stdout


@pytest.mark.parametrize(("operator", "keyword"), [("transpose", "perm"), ("cumsum", "axis")])
def test_axes_are_drawn_to_fit_each_rank(plugin, tmp_path, operator, keyword):
    path = plugin(f"""
        def {operator}(x, out, *, {keyword}, **_):
            with open({str(tmp_path / "log")!r}, "a") as log:
                print(x.ndim, np.max({keyword}), file=log)
            raise NotImplementedError
        """)
    start = f"{operator}/shape=600x600"
    flags = ("--budget", 2, "--dtype", "float32", "--max-memory", "16MB")
    assert "no backend could run" in refusal("cliffs", start, "-b", path, *flags)
    seen = {tuple(map(int, line.split())) for line in (tmp_path / "log").read_text().splitlines()}
    assert all(axis < rank for rank, axis in seen)
    assert any(axis > 1 for _, axis in seen)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("", "name one operator"), ("cumsom", "cumsum"), ("cumsum -b scipy", "scipy has no cumsum")],
)
def test_bad_usage(arguments, words):
    assert words in refusal("cliffs", *arguments.split())


def test_a_hang_that_outlasts_the_budget_is_reported(c_plugin):
    flags = ("--budget", 0.3, "--timeout", 0.5, "--strict")
    found = findings("cumsum", "-b", c_plugin("for (;;) pause()"), *flags, status=3)
    assert (found[0]["kind"], found[0]["confirmed"]) == ("timeout", False)


@pytest.fixture
def operator_file(tmp_path):
    def write(source):
        path = tmp_path / "own.py"
        head = f"import numpy as np\nLOG = {str(tmp_path / 'log')!r}\n"
        path.write_text(head + textwrap.dedent(source))
        return path

    return write


def logged(tmp_path):
    return {tuple(map(int, line.split())) for line in (tmp_path / "log").read_text().splitlines()}


def test_tensors_in_the_id_change_together(operator_file, tmp_path):
    path = operator_file("""
        PARAMETERS = {"rows": list[np.ndarray], "index": np.ndarray, "axis": 1}
        CASES = ["rows=8x4@7,1+8x4@1,8+8x1@0,1+8x0/index=int64:5:0..8"]
        def reference(rows, index, axis):
            return np.concatenate(rows, axis)[index]
        def bytes_moved(rows, index, axis):
            return 4 * rows[0].size + index.nbytes
        def mine(rows, index, out, *, axis):
            padded, columns, broadcast, _ = rows
            steps = (padded.strides[0], columns.strides[1], broadcast.strides[0])
            with open(LOG, "a") as log:
                print(*padded.shape, *(s // 4 for s in steps), len(index), index.max(), file=log)
            raise NotImplementedError
        IMPLEMENTATIONS = [mine]
        """)
    assert "no backend could run" in refusal("cliffs", path, "--budget", 2)
    seen = [each for each in logged(tmp_path) if min(each[:2]) > 1]
    assert all(len({each[k] for each in seen}) > 1 for k in (0, 1, 5))
    assert all((a, b, c) == (n + 3, m, 0) and top < m for m, n, a, b, c, _, top in seen)
    assert any(each[-1] >= 8 for each in seen)


def test_whole_numbers_vary_if_they_are_sizes_and_shrink(operator_file, tmp_path):
    path = operator_file("""
        PARAMETERS = {"m": int, "n": int, "step": int}
        CASES = ["m=3/n=3/step=3"]
        def inputs(rng, m, n):
            with open(LOG, "a") as log:
                print(m, n, file=log)
            return {"a": rng.normal(size=m), "b": rng.normal(size=n)}
        def reference(a, b, step):
            return step * np.outer(a, b)
        def flops(a, b, step):  # so many that the drawn cases are small, and quick to shrink
            return 2000 * a.size * b.size
        def mine(a, b, out, *, step):
            out[...] = reference(a, b, step) + (len(a) > 40)
        IMPLEMENTATIONS = [mine]
        """)
    found = findings(path, "own/m=4/n=4/step=4", "--budget", 6, "--strict", status=3)
    case = dict(part.split("=") for part in found[0]["case"].split("/")[1:])
    assert (found[0]["kind"], case["n"], case["step"]) == ("wrong", "1", "4")
    assert 40 < int(case["m"]) <= 81
    assert max(m * n for m, n in logged(tmp_path)) < 1 << 18  # no huge case is even described


@pytest.mark.parametrize(
    ("length", "flags", "words"),
    [
        ("8", "", "no size that can be varied"),
        ("n if n < 99 else 1 // 0", "", "ZeroDivisionError"),
        ("n", "--dtype float32", "lacked the dtype that --dtype asks for"),
        ("n", "--budget 1e-9", "before --budget ran out"),
    ],
)
def test_the_cause_is_named_if_nothing_is_drawn(operator_file, length, flags, words):
    path = operator_file(f"""
        PARAMETERS = {{"n": 8}}
        CASES = ["n=8"]
        def inputs(rng, n):
            return {{"x": rng.normal(size={length})}}
        def reference(x):
            return -x
        def mine(x, out):
            out[...] = -x
        IMPLEMENTATIONS = [mine]
        """)
    budget = [] if "--budget" in flags else ["--budget", 0.4]
    assert words in refusal("cliffs", path, *budget, *flags.split())
