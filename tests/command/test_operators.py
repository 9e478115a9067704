"""An operator's declaration is complete, and the command and the docs show it."""

import json
import subprocess
import sys

import pytest
from declared import EVERY_OPERATOR, EXAMPLES, broken_promises, operators
from support import BUILD, ENVIRONMENT, ROOT, cells, listed, opmark, refusal


def test_every_declaration_is_complete():
    for name, entry in operators().items():
        assert entry["definition"], f"{name} needs a .definition"
        assert entry["examples"], f"{name} needs .examples"
        for parameter in entry["parameters"]:
            assert parameter["meaning"], f"{parameter['name']} of {name} needs a .meaning"


def test_the_suite_all_has_every_operator():
    forward = {case.split("/")[0] for case in listed("all")}
    backward = {operators()[name]["backward"] for name in forward}
    assert set(operators()) - forward - backward == set(), "these need .benchmarks"


@pytest.mark.needs_package
def test_the_reference_page_is_up_to_date():
    script = [sys.executable, ROOT / "scripts/operators_page.py"]
    # Without OPMARK_PYTHON, each framework is found in its own environment.
    env = {name: value for name, value in ENVIRONMENT.items() if name != "OPMARK_PYTHON"}
    page = subprocess.check_output(script, text=True, env=env)
    is_current = page == (ROOT / "docs/reference/operators.md").read_text()
    assert is_current, "refresh it: python3 scripts/operators_page.py --write"


def test_the_command_lists_and_describes_operators():
    assert [line.split()[0] for line in opmark("operators").stdout.splitlines()] == [*operators()]
    text = opmark("operators", "CumSum", "lt").stdout
    assert "cumsum(x, out, *, axis, exclusive, reverse)" in text
    assert "lt(a, [b], out, *, scale, zero_point, [scalar], other_scale, other_zero_point)" in text
    assert "aten::cumsum" in text
    assert "transpose" not in text
    assert "did you mean 'cumsum'" in refusal("operators", "cumsun")
    assert "table or json" in refusal("operators", "--format", "csv")


def test_the_command_says_which_backends_have_an_operator(plugin):
    backends = ("-b", plugin("def cumsum(x, out, **_): pass"), "-b", "opmark")
    found = json.loads(opmark("operators", "cumsum", "eq", *backends, "--format", "json").stdout)
    assert found["cumsum"]["backends"] == {"mine": True, "opmark": True}
    assert found["eq"]["backends"] == {"mine": False, "opmark": True}


@pytest.mark.parametrize(
    ("declines", "fault"),
    [
        ("x.ndim == 0", None),
        ("x.dtype == np.int64", "is unsupported"),
        ("x.dtype != np.int64", "it declares transpose, but declines"),
    ],
)
def test_a_backend_cannot_quietly_decline_what_it_declares(plugin, declines, fault):
    path = plugin(f"""
        def transpose(x, out, *, perm):
            if {declines}:
                raise NotImplementedError
            right(x, out, perm)
        """)
    briefly = ("--runs", 1, "--warmup", 0, "--time", 0.001)
    results = cells(EVERY_OPERATOR, "--operators", "transpose,quantize", "-b", path, *briefly)
    assert [fault in found for found in broken_promises(results)] == [True] * bool(fault)


def test_a_suite_can_name_the_declared_cases(saved):
    ids = listed(saved("- {declared: examples, tags: mine}"), "--tag", "mine")
    assert ids == listed(EVERY_OPERATOR, "--tag", "example")
    assert set(operators()["cumsum"]["examples"]) < set(ids)
    message = refusal("list", saved("- quick\n- declared: exampels"))
    assert ":2:" in message
    assert "did you mean 'examples'" in message


def with_example(*arguments):
    """The command, built with the operator of docs/internals/adding-an-operator.md."""
    command = [BUILD / "tool/opmark_with_example", *map(str, arguments)]
    return subprocess.check_output(command, text=True, env=ENVIRONMENT)


def test_one_file_makes_a_whole_operator(plugin, saved):
    assert "leaky_relu(x, out, *, slope)" in with_example("operators", "leaky_relu")
    assert "leaky_relu/dtype=float32/shape=4096x4096" in with_example("list", "all")
    arguments = {
        "Input type": ["float", "Scalar"],
        "Input Dims": [[2, 3], []],
        "Input Strides": [[1, 2], []],
        "Concrete Inputs": ["", "0.5"],
    }
    call = {"ph": "X", "cat": "cpu_op", "name": "aten::leaky_relu", "ts": 0, "dur": 1}
    traced = with_example("list", saved([{**call, "args": arguments}]))
    assert traced == "leaky_relu/dtype=float32/shape=2x3/strides=1,2/slope=0.5/out=fresh\n"

    head = "def leaky_relu(x, out, *, slope): out[...] = "
    right = plugin(head + "np.where(x < 0, slope * x, x)", "right")
    careless = plugin(head + "np.maximum(x, slope * x)", "careless")
    flags = ("--operators", "leaky_relu", "--runs", 1, "--time", 0.001, "--format", "json")
    backends = ("-b", right, "-b", careless, "-b", "opmark")
    results = json.loads(with_example("run", *EXAMPLES, *backends, *flags))["results"]
    assert [cell["status"] for cell in results] == ["ok", "wrong", "unsupported"]
    assert results[1]["reason"].startswith("with slope=3: ")
