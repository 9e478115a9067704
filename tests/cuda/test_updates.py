"""Tensors that are updated in place, on the emulated GPU, in both workers.

The emulator's device memory is the host's, so these plug-ins need no kernels.
"""

import subprocess

import pytest
from support import ROOT
from test_emulated import EMULATED, cells

pytestmark = pytest.mark.skipif(not EMULATED.exists(), reason="the emulator is for x86-64")

OPERATOR = """
import ctypes
import numpy as np
PARAMETERS, CASES = {"total": np.ndarray, "x": np.ndarray}, ["total=50:1..2/x=50"]
UPDATES, TENSORS = ["total"], "cuda"
def reference(total, x): total += 4 + x
def on_host(array):
    return np.ctypeslib.as_array((ctypes.c_float * 50).from_address(array.pointer))
def adds(total, x):
    assert on_host(total).max() <= 2, "it was not restored"
    reference(on_host(total), on_host(x))
def waits(total, x):
    adds(total, x)
    total.gpu.is_broken()  # waits for the device, so the batch is run again
IMPLEMENTATIONS = {"adds": adds, "waits": waits, "idle": lambda total, x: None}
"""
IN_C = """
#include <opmark/plugin.h>
static om_plugin_result run(om_plugin_call *call) {
    float *total = call->inputs[0].data, *x = call->inputs[1].data;
    for (int k = 0; k < 50; k++) {
        if (total[k] > 2) return OM_PLUGIN_FAILED;
        total[k] += 4 + x[k];
    }
    return OM_PLUGIN_OK;
}
static const om_plugin_op ops[] = {{"add_to", run}, {0}};
OM_PLUGIN(.ops = ops, .device = OM_DEVICE_CUDA);
"""


@pytest.mark.needs_package
@pytest.mark.parametrize("flags", [(), ("--cold",)])
def test_updated_tensors_are_restored_and_checked(tmp_path, flags):
    path, native = tmp_path / "add_to.py", tmp_path / "native.so"
    path.write_text(OPERATOR)
    command = ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", "-xc", "-", "-o", native]
    subprocess.run(command, input=IN_C, text=True, check=True)
    backends = [native, *(f"{path}:{name}" for name in ("adds", "waits", "idle"))]
    choices = [word for backend in backends for word in ("-b", backend)]
    results = cells(path, *choices, "--runs", 6, "--rounds", 2, "--warmup", 2, *flags)
    assert [cell["status"] for cell in results] == ["ok", "ok", "ok", "wrong"], results
    assert [cell.get("ungated", False) for cell in results[:3]] == [False, False, True]
