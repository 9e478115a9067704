"""Plug-ins that are right on the timed case, but not on its untimed variants."""

import pytest
from declared import EXAMPLES, broken_promises, operators
from support import cells

BRIEFLY = ("--runs", 1, "--warmup", 0, "--time", 0.001, "--threads", 1)

# Every operator, through the NumPy backend. `_edit` may change the parameters and inputs first.
THROUGH_NUMPY = """
from functools import partial
from opmark_worker.adapters import numpy as adapter
from opmark_worker.hosted import Case

def _run(op, *tensors, **params):
    most_inputs, fewest_outputs = COUNTS[op]
    outputs = max(fewest_outputs, len(tensors) - most_inputs)
    inputs, outputs = list(tensors[:-outputs]), list(tensors[-outputs:])
    _edit(params, inputs)
    finish = params.pop("finish", None)
    names = [tensor.dtype.name for tensor in tensors]
    if op == "irfftn":
        params["odd"] = outputs[0].shape[params["axes"][-1]] % 2 == 1
    seed = int.from_bytes(os.urandom(4), "little")
    kernel = adapter.OPERATORS[op](Case(op, params, params, inputs, outputs, names, False, seed))
    result = kernel.call()
    if finish:
        finish(*inputs, *outputs)
    return result if kernel.allocates else None

globals().update({op: partial(_run, op) for op in adapter.OPERATORS})
"""


def through_numpy(edit):
    counts = {
        name: (len(entry["inputs"]), sum(entry["outputs"].values()))
        for name, entry in operators().items()
    }
    return f"COUNTS = {counts}\n{THROUGH_NUMPY}{edit}"


# Keeps the timed case's value of one parameter, or of the input with that number.
IGNORING = """
_first = {{}}
def _edit(params, inputs):
    if {name!r} in params:
        params[{name!r}] = _first.setdefault("value", params[{name!r}])
    elif {name!r}.isdigit():
        k = int({name!r})
        inputs[k] = np.full_like(inputs[k], _first.setdefault("value", inputs[k][0]))
"""

PARAMETERS = {
    "transpose/shape=7x7x7": "perm",
    "cumsum/shape=1x3/axis=1": "axis exclusive reverse",
    "cumsum/dtype=int8/shape=40x30": "axis",
    "quantize/shape=100000": "scale zero_point",
    "quantize/dtype=qint8/shape=1/scale=0.75/zero_point=29": "scale zero_point",
    "dequantize/shape=1": "scale zero_point",
    "eq/shape=1": "scale zero_point other_scale other_zero_point",
    "lt/shape=50/scale=0.375/other_scale=0.75": "scale other_scale",
    "eq/shape=2/scalar=24": "scale zero_point scalar",
    "fftn/shape=4x6": "axes norm",
    "irfftn/shape=4x6/axes=1/norm=ortho": "axes norm",
    "GridGenerator/transform_type=warp/shape=1x2x4x4": "align_corners",
    "BilinearSampler/shape=1x1x4x4/grid=smooth": "padding align_corners",
    "random_uniform/shape=1": "low high",
    "random_normal/shape=1000000": "loc scale",
    "random_normal/shape=1/loc=5/scale=12": "loc scale",
    "random_gamma/shape=3": "alpha beta",
    "random_exponential/shape=3": "lam",
    "random_poisson/shape=3": "lam",
    "random_negative_binomial/shape=3": "k p",
    "random_generalized_negative_binomial/shape=3": "mu alpha",
    "random_randint/shape=3/low=0/high=10": "low high",
    "sample_normal/shape=2/mu=1/sigma=2/rows=5": "0 1",
}


@pytest.mark.parametrize("case", PARAMETERS)
def test_no_parameter_can_be_ignored(plugin, case):
    names = ["nothing", *PARAMETERS[case].split()]
    paths = [plugin(through_numpy(IGNORING.format(name=name)), f"no_{name}") for name in names]
    results = cells(case, *(word for path in paths for word in ("-b", path)), *BRIEFLY)
    honest, *others = results[: len(names)]
    assert honest["status"] == "ok", honest["reason"]
    for cell in others:
        assert (cell["status"], cell.get("reason", "")[:5]) == ("wrong", "with "), cell


# A case on which each bug is harmless, and the bugs, as changes of the parameters `p`.
PLANTED = {
    "cumsum/shape=5x6x7": [
        "p['exclusive'], p['reverse'] = p['reverse'], p['exclusive']",
        "p['reverse'] &= not p['exclusive']",
        "p['axis'] = 2 if p['axis'] == 1 else p['axis']",
    ],
    "transpose/shape=5x5x5/perm=2,1,0": [
        "p['perm'] = list(np.argsort(p['perm']))",
        "p['perm'] = [0, 1, 2] if p['perm'][2] == 2 else p['perm']",
    ],
    "random_gamma/shape=100/alpha=2": ["p['alpha'] += p['alpha'] < 1"],
    "sample_gamma/shape=100/alpha=2/beta=1": ["inputs[0] = inputs[0] + (inputs[0] < 1)"],
    "random_negative_binomial/shape=100": ["p['k'] = max(1.0, p['k'] // 1)"],
    "random_poisson/shape=100": ["p['lam'] = min(p['lam'], 745.0)"],
    "random_randint/dtype=int64/shape=100/low=0/high=9": ["p['high'] = min(p['high'], 2**31)"],
    "BilinearSampler/shape=1x2x5x5": [
        "p['padding'] = p['padding'].replace('border', 'zeros')",
        "p['padding'] = p['padding'].replace('reflection', 'border')",
        "p['align_corners'] |= p['padding'] == 'reflection'",
    ],
    "fftn/shape=4x6x3/axes=2": [
        "p['norm'] = p['norm'].replace('forward', 'backward')",
        "p['norm'] = p['norm'].replace('ortho', 'backward')",
        "p['axes'] = [2] if list(p['axes']) == [1] else p['axes']",
    ],
    "quantize/dtype=qint8/shape=99": ["p['zero_point'] = abs(p['zero_point'])"],
    "quantize/dtype=qint32/shape=99": [
        "p['finish'] = lambda x, out: np.putmask(out, out == 2**31 - 1, -(2**31))"
    ],
    "dequantize/dtype=qint32/shape=99": [
        "p['zero_point'] = abs(p['zero_point'])",
        "inputs[0] = inputs[0] - np.int32(p['zero_point']); p['zero_point'] = 0",
        "inputs[0] = inputs[0].astype('f4').astype('i8') if p['zero_point'] > 0 else inputs[0]",
    ],
    **{
        f"{op}/dtype=qint32/shape=99{scalar}": [
            f"p['{zero}'] = abs(p['{zero}'])",
            f"inputs[{side}] = inputs[{side}] - np.int32(p['{zero}']); p['{zero}'] = 0",
        ]
        for op, scalar, side, zero in [
            ("eq", "", 0, "zero_point"),
            ("gt", "", 1, "other_zero_point"),
            ("le", "/scalar=3", 0, "zero_point"),
        ]
    },
}


@pytest.mark.parametrize("case", PLANTED)
def test_a_bug_in_one_value_or_range_of_a_parameter_is_found(plugin, case):
    paths = [
        plugin(through_numpy(f"def _edit(p, inputs): {bug}"), f"bug{k}")
        for k, bug in enumerate(PLANTED[case])
    ]
    results = cells(case, *(word for path in paths for word in ("-b", path)), *BRIEFLY)
    for bug, cell in zip(PLANTED[case], results):  # noqa: B905 (a backward pass may follow)
        assert (cell["status"], cell.get("reason", "")[:5]) == ("wrong", "with "), bug


def test_an_honest_plugin_passes_every_variant(plugin):
    path = plugin(through_numpy("def _edit(params, inputs): pass"))
    assert broken_promises(cells(*EXAMPLES, "-b", path, *BRIEFLY)) == []


SUMMING = """
def cumsum(x, out, *, axis, exclusive, reverse):
    if {declines}:
        raise NotImplementedError
    out[...] = np.cumsum({terms}, axis, np.float64)
    {then}
"""


def summing(plugin, name, declines="exclusive or reverse", terms="x", then=""):
    return plugin(SUMMING.format(declines=declines, terms=terms, then=then), name)


def test_declining_a_variant_is_not_wrong_but_excuses_no_other_parameter(plugin):
    both, one = summing(plugin, "both"), summing(plugin, "one", "exclusive")
    honest, careless = cells("cumsum/shape=9", "-b", both, "-b", one, *BRIEFLY)
    assert (honest["status"], careless["status"]) == ("ok", "wrong")
    assert careless["reason"].startswith("with data=whole/reverse=true: ")


def test_sums_of_absolute_values_are_wrong_at_every_length(plugin):
    cases = ("cumsum/shape=1", "cumsum/dtype=float16/shape=2", "cumsum/shape=512x4096/axis=1")
    results = cells(*cases, "-b", summing(plugin, "mine", terms="abs(x)"), *BRIEFLY)
    assert [cell["status"] for cell in results] == ["wrong"] * 3


def test_one_repeated_sum_is_wrong(plugin):
    cases = ("cumsum/shape=4194304", "cumsum/dtype=float16/shape=300000")
    results = cells(*cases, "-b", summing(plugin, "mine", then="out[-1] = out[-2]"), *BRIEFLY)
    assert [cell["status"] for cell in results] == ["wrong"] * 2


def test_a_float64_mismatch_shows_in_the_digits(plugin):
    path = summing(plugin, "mine", then="out[3] *= 1 + 1e-13")
    words = cells("cumsum/dtype=float64/shape=9", "-b", path, *BRIEFLY)[0]["reason"].split()
    assert float(words[2].rstrip(",")) / float(words[6]) - 1 == pytest.approx(1e-13, rel=0.2, abs=0)


@pytest.mark.parametrize(
    ("narrow", "cases"),
    [
        ("float16", ["dtype=float64/shape=1048576", "shape=1", "shape=5000/loc=0.3/scale=1.7"]),
        ("float32", ["dtype=float64/shape=2", "dtype=float64/shape=5000/loc=0.3/scale=1.7"]),
    ],
)
def test_draws_of_a_lower_precision_are_wrong(plugin, narrow, cases):
    path = plugin(f"""
        def random_normal(out, *, loc, scale):
            out[...] = np.random.standard_normal(out.shape).astype(np.{narrow})
            out *= scale
            out += loc
        """)
    for cell in cells(*(f"random_normal/{case}" for case in cases), "-b", path, *BRIEFLY):
        assert cell["status"] == "wrong"
        assert any(words in cell["reason"] for words in ("precision", "significant bits"))
