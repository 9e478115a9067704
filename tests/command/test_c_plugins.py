"""Plug-ins in C, good and bad."""

import subprocess

import pytest
from support import ROOT, cells, refusal

CASE = "cumsum/shape=500"
BRIEFLY = ("--runs", 6)


def test_the_example(tmp_path):
    source = ROOT / "examples/plugin.c"
    assert len(source.read_text().splitlines()) < 40
    build = ["cc", "-O2", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", "mine.so"]
    subprocess.run(build, cwd=tmp_path, check=True)
    cases = ("cumsum/shape=9x70/axis=1/out=fresh", "cumsum/shape=9x70", "transpose/shape=3")
    results = cells(*cases, "-b", "mine.so", *BRIEFLY, cwd=tmp_path)
    assert [cell["status"] for cell in results] == ["ok", "unsupported", "unsupported"]
    assert (results[0]["backend"], results[1]["reason"][:12]) == ("mine", "only forward")


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ('puts("{"); fflush(stdout)', "ok", ""),
        ("if (!call->state) call->state = call, fork()", "ok", ""),
        ("return OM_PLUGIN_OK", "wrong", "should be"),
        ("*(volatile int *)8 = 1", "crashed", "mine.so(+0x"),
        ('puts("goodbye"); exit(4)', "crashed", "goodbye"),
        ('strcpy(call->message, "no luck"); return OM_PLUGIN_FAILED', "crashed", "no luck"),
        ('return om_plugin_unsupported(call, "too long")', "unsupported", "too long"),
        ('om_plugin_get(call, "axes")', "crashed", "asked for 'axes'"),
        ('om_plugin_tensor(call, "bias")', "crashed", "asked for 'bias'"),
        ('*(volatile float *)om_plugin_tensor(call, "y")->data = 1', "crashed", "asked for 'y'"),
        ('if (!om_plugin_tensor(call, "y")) abort()', "crashed", "asked for 'y'"),
        ('if (!om_plugin_tensor(call, "y")) exit(1)', "crashed", "asked for 'y'"),
        ("for (;;) pause()", "timeout", "--timeout"),
    ],
)
def test_misbehaviour_costs_one_cell_at_most(c_plugin, fault, status, reason):
    path = c_plugin(f"if (call->inputs[0].shape[0] == 500) {{ {fault}; }} right(call)")
    first, second = cells(CASE, "cumsum/shape=9", "-b", path, "--timeout", 2, *BRIEFLY)
    assert (first["status"], second["status"]) == (status, "ok")
    assert reason in first.get("reason", "")


@pytest.mark.parametrize(
    ("export", "words"),
    [
        ("", "lacks OM_PLUGIN"),
        ("const om_plugin opmark_plugin = {3, ops};", "interface version 3"),
        ("OM_PLUGIN();", "no `ops`"),
        ("OM_PLUGIN(.ops = ops, .device = OM_DEVICE_CUDA);", "needs --device cuda"),
        ("void absent(void); void use(void) { absent(); }", "undefined symbol: absent"),
    ],
)
def test_one_that_cannot_load_is_refused(c_plugin, export, words):
    assert words in refusal("run", CASE, "-b", c_plugin("right(call)", export=export))


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    assert "text.so" in refusal("run", CASE, "-b", tmp_path / "text.so")
    assert "cannot read" in refusal("run", CASE, "-b", "./nowhere.so")


# The declarations of <opmark/plugin.h> as interface 1 had them.
INTERFACE_1 = """
#include <opmark/core.h>
#include <string.h>
typedef struct {
    const char *name, *text;
    int count;
    int64_t ints[32];
    double reals[32];
} om_plugin_param;
typedef struct {
    const om_tensor *inputs, *outputs;
    int input_count, output_count;
    const om_plugin_param *params;
    int threads;
    void *state;
    char message[512];
} om_plugin_call;
typedef struct {
    const char *name;
    int (*run)(om_plugin_call *), (*prepare)(om_plugin_call *);
    void (*release)(om_plugin_call *);
} om_plugin_op;
typedef struct {
    int interface;
    const om_plugin_op *ops;
    const char *version;
    om_device_kind device;
} om_plugin;
static const om_plugin_param *find(const om_plugin_call *call, const char *name) {
    const om_plugin_param *param = call->params;
    while (param->name && strcmp(param->name, name) != 0)
        param++;
    return param;
}
"""

OLD_PLUGIN = """
static int prepare(om_plugin_call *call) {
    if (call->state || find(call, "nothing")->ints[0] || find(call, "shape")->reals[0] != 500)
        return 2;
    call->state = call;
    strcpy(call->message, "not backwards");
    return find(call, "reverse")->ints[0] || strcmp(find(call, "dtype")->text, "float32");
}
static int cumsum(om_plugin_call *call) {
    const float *in = call->inputs[0].data;
    double sum = 0;
    for (int k = 0; call->state && k < 500; sum += in[k++])
        ((float *)call->outputs[0].data)[k] = sum + (find(call, "exclusive")->ints[0] ? 0 : in[k]);
    return 0;
}
static int idle(om_plugin_call *call) { return 0; }
static const om_plugin_op ops[] = {{"adamw", idle}, {"cumsum", cumsum, prepare}, {0}};
/* What follows the struct must not be read as fields of a later interface. */
const struct { om_plugin is; long after[4]; } opmark_plugin = {{1, ops, "0.9"}, {-1, -1, -1, -1}};
"""


def test_a_binary_of_interface_1_still_loads(compiled):
    path = compiled(INTERFACE_1 + OLD_PLUGIN)
    cases = (CASE, CASE + "/reverse=true", ROOT / "examples/adamw.py", "adamw/shape=500")
    forwards, backwards, in_place = cells(*cases, "-b", path, *BRIEFLY)
    assert forwards["status"] == "ok"
    assert (backwards["status"], backwards["reason"]) == ("unsupported", "not backwards")
    assert in_place["status"] == "unsupported"
    assert "updated in place needs a plug-in that is compiled against" in in_place["reason"]
