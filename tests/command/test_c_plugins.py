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
        ("const om_plugin opmark_plugin = {2, ops};", "interface version 2"),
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
