"""`opmark cliffs` finds faults that were planted in a plug-in, and shrinks them."""

import json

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
