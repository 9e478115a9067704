"""Tensors that are cold or varied have several copies, and constant ones keep their values."""

import itertools

import pytest
from support import cells, listed

pytest.importorskip("torch")

COLD = "aten.mul/self=600/other=600:const:cold"
COLD_UPDATE, WARM_UPDATE = "aten.add_/self=600:cold/other=600", "aten.add_/self=600/other=600:cold"
VARIED, VIEW = "aten.sort/self=3000", "aten.t/self=30x20:cold"

# Each function logs its tensors' addresses and values.
IN_PYTHON = """
import numpy as np

def log(name, *tensors):
    with open(__file__ + "." + name, "a") as file:
        print(*(f"{t.ctypes.data} {hash(t.tobytes())}" for t in tensors), file=file)

def aten_mul(self, other):
    log("mul", self, other)
    return self * other

def aten_add_(self, other, *, alpha):
    log("add_", self, other)
    self += alpha * other
    return self

def aten_sort(self, *, dim, descending):
    if descending or self.ndim != 1: raise NotImplementedError
    log("sort", self)
    return np.sort(self), np.argsort(self)
"""
VANDAL = """
def aten_mul(self, other):
    other.view(np.int32)[0] ^= not hasattr(aten_mul, str(other.ctypes.data))  # once per copy
    setattr(aten_mul, str(other.ctypes.data), True)
    return self * other
"""
LAZY = """
seen = []
def aten_mul(self, other):
    seen.append(other.ctypes.data)
    if seen[-1] == seen[0]:  # the copy that the command writes
        return self * other
    return self
"""
# It packs the constant, and fails if it meets a copy that it has not packed.
IN_C = """
#include <opmark/plugin.h>
#include <stdlib.h>
typedef struct packed { const void *from; float values[600]; } packed;
static om_plugin_result prepare(om_plugin_call *call) {
    packed *own = call->state = malloc(sizeof *own);
    memcpy(own->values, own->from = call->inputs[1].data, sizeof own->values);
    return OM_PLUGIN_OK;
}
static om_plugin_result run(om_plugin_call *call) {
    const packed *own = call->state;
    for (int k = 0; k < 600; k++)
        ((float *)call->outputs[0].data)[k] = ((float *)call->inputs[0].data)[k] * own->values[k];
    return own->from == call->inputs[1].data ? OM_PLUGIN_OK : OM_PLUGIN_FAILED;
}
static void release(om_plugin_call *call) { free(call->state); }
static const om_plugin_op ops[] = {{"aten.mul", run, prepare, release}, {0}};
OM_PLUGIN(.ops = ops);
"""


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The rows, and for each operator the words of each call."""
    path = tmp_path_factory.mktemp("copies") / "watch.py"
    path.write_text(IN_PYTHON)
    cases = (COLD, COLD_UPDATE, VARIED, VIEW)
    rows = cells(*cases, "-b", path, "-b", "torch", "--runs", 96, "--rounds", 2)
    logs = {
        name: [line.split() for line in path.with_suffix(f".py.{name}").read_text().splitlines()]
        for name in ("mul", "add_", "sort")
    }
    return rows, logs


def most_in_a_row(calls, column, length):
    """The most distinct words in a column of so many consecutive calls."""
    return max(len({call[column] for call in calls[k : k + length]}) for k in range(len(calls)))


def test_every_cell_is_right_and_a_view_has_no_limit(watched):
    rows, _ = watched
    assert [row["status"] for row in rows] == ["ok"] * 6 + ["unsupported", "ok"]
    assert not {"limit", "limit_ns", "below_limit"} & {k for k, v in rows[-1].items() if v}
    assert "read from memory" in rows[0]["limit_method"]
    assert not any(row.get("cold") for row in rows)


def test_only_the_cold_tensor_moves_and_a_constant_never_changes(watched):
    calls = watched[1]["mul"]
    draws = list(dict.fromkeys(call[1] for call in calls))[:2]  # the variants come later
    timed = list(itertools.takewhile(lambda call: call[1] in draws, calls))
    addresses, values, cold_addresses, cold_values = (set(c) for c in zip(*timed, strict=True))
    assert (len(addresses), len(cold_addresses), len(cold_values)) == (1, 9, 1)
    assert len(values) == 2
    assert most_in_a_row(timed, 2, 9) == 9


def test_each_copy_of_an_updated_tensor_starts_from_the_same_values(watched):
    calls = watched[1]["add_"][:110]
    assert (most_in_a_row(calls, 0, 9), most_in_a_row(calls, 2, 99)) == (9, 1)
    assert len({(call[1], call[3]) for call in calls}) == len({call[3] for call in calls})


def test_a_sort_meets_other_values_in_every_call(watched):
    assert most_in_a_row(watched[1]["sort"], 1, 44) == 44  # 131,072 elements


def test_plug_ins_on_copies(plugin, compiled):
    backends = (compiled(IN_C, "packs"), plugin(VANDAL, "vandal"), plugin(LAZY, "lazy"), "torch")
    flags = [word for backend in backends for word in ("-b", backend)]
    packs, vandal, lazy, _, *_, warm = cells(COLD, WARM_UPDATE, *flags, "--time", 0.01)
    assert (packs["status"], warm["status"], lazy["status"]) == ("ok", "ok", "wrong")
    assert vandal["reason"] == "it changed its input other"


def test_the_suite_of_models_has_each_part_in_both_dtypes():
    ids = listed("models")
    narrow = [each.replace("bfloat16", "float32") for each in ids if "bfloat16" in each]
    assert (len(ids), set(narrow)) == (48, {each for each in ids if "float32" in each})
    assert all(":cold" in each for each in ids if each.startswith(("aten.mm/", "aten.addmm/")))
