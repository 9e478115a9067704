import json
import subprocess
import textwrap

import pytest
from support import ROOT

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np

calls = 0

def right(x, out, perm):
    global calls
    calls += 1
    np.copyto(out, x.transpose(perm))
"""


@pytest.fixture
def plugin(tmp_path):
    """Writes a plug-in, in which right() transposes and counts its calls."""

    def write(source, name="mine"):
        path = tmp_path / f"{name}.py"
        path.write_text(PRELUDE + textwrap.dedent(source))
        return path

    return write


C_PRELUDE = """
#include <opmark/plugin.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void right(const om_plugin_call *call) {
    const volatile float *in = call->inputs[0].data;
    float *out = call->outputs[0].data;
    const int64_t length = call->inputs[0].shape[0];
    const int64_t exclusive = om_plugin_find(call, "exclusive")->ints[0];
    const int64_t reverse = om_plugin_find(call, "reverse")->ints[0];
    double sum = 0;
    for (int64_t step = 0; step < length; step++) {
        const int64_t k = reverse ? length - 1 - step : step;
        const double before = sum;
        sum += in[k];
        out[k] = (float)(exclusive ? before : sum);
    }
}
"""


@pytest.fixture
def compiled(tmp_path):
    """Compiles C source into a shared object."""

    def build(source, name="mine"):
        path = tmp_path / f"{name}.so"
        flags = ["-O1", "-shared", "-fPIC", f"-I{ROOT}/include"]
        subprocess.run(
            ["cc", *flags, "-xc", "-", "-o", path, "-lm"], input=source, text=True, check=True
        )
        return path

    return build


@pytest.fixture
def c_plugin(compiled):
    """Compiles a plug-in whose cumsum has this body, in which right() sums one float32 line."""

    def build(body, name="mine", before="", export="OM_PLUGIN(.ops = ops);"):
        source = f"""{C_PRELUDE}{before}
            static om_plugin_result run(om_plugin_call *call) {{ {body}; return OM_PLUGIN_OK; }}
            static const om_plugin_op ops[] = {{{{"cumsum", run}}, {{0}}}};
            {export}"""
        return compiled(source, name)

    return build


@pytest.fixture
def saved(tmp_path):
    """Writes bytes, text, or a list or a dict as JSON, to a file whose name tells nothing."""

    def write(content, name="saved"):
        content = json.dumps(content) if isinstance(content, list | dict) else content
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
