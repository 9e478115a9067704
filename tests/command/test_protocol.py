"""Holds the native worker, the Python worker and the reference process to tool/model/protocol.h.

The test takes the command's place, and has the same conversation with both workers.
"""

import dataclasses
import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from support import OPMARK, ROOT

WORKER = ROOT / "python/opmark/worker"
KINDS = {"TEXT": str, "INT": int, "REAL": (int, float), "FLAG": bool, "JSON": (list, dict, float)}

PRINT_DEFINITION = r"""
#include <stdio.h>
#include "model/protocol.h"
#define NUMBER(name, value) printf("\"%s\": %d, ", #name, name);
#define VARIABLE(name, value) printf("\"%s\": \"%s\", ", #name, name);
#define FIELD(kind, name) printf("\"%s\": \"%s\", ", #name, #kind);
#define MESSAGE(name) printf("\"%s\": {", #name); FIELDS_##name(FIELD) printf("}, ");
int main(void) {
    printf("{\"constants\": {");
    PROTOCOL_NUMBERS(NUMBER) PROTOCOL_VARIABLES(VARIABLE)
    printf("}, \"messages\": {");
    PROTOCOL_MESSAGES(MESSAGE)
    printf("}}");
}
"""

# The operator `step`: total += x, then out = 2 * total. `mode` makes it slow, or fail.
IN_PYTHON = """
import time
calls = 0
def step(x, total, out, *, mode):
    global calls
    calls += 1
    if mode == 2: raise NotImplementedError("not this one")
    if mode == 3: raise ValueError("no luck")
    if mode == 1: time.sleep(0.002)
    total += x
    out[...] = 2 * total
def last_method():
    return f"call {calls}"
"""
IN_C = r"""
#include <opmark/plugin.h>
#include <unistd.h>
static int calls;
static om_plugin_result step(om_plugin_call *call) {
    const int64_t mode = om_plugin_get(call, "mode")->ints[0];
    const float *x = om_plugin_tensor(call, "x")->data;
    float *total = om_plugin_tensor(call, "total")->data, *out = call->outputs[0].data;
    calls++;
    if (mode == 2) return om_plugin_unsupported(call, "not this one");
    if (mode == 3) return strcpy(call->message, "no luck"), OM_PLUGIN_FAILED;
    if (mode == 1) usleep(2000);
    for (int k = 0; k < 4; k++) out[k] = 2 * (total[k] += x[k]);
    return OM_PLUGIN_OK;
}
static const char *last_method(om_plugin_call *call) {
    static char text[32];
    return sprintf(text, "call %d", calls), text;
}
static const om_plugin_op ops[] = {{"step", step}, {0}};
OM_PLUGIN(.ops = ops, .last_method = last_method);
"""
X, INITIAL, TOTAL, OUT = range(4)


@pytest.fixture(scope="module")
def definition(tmp_path_factory):
    program = tmp_path_factory.mktemp("protocol") / "print"
    command = ["cc", f"-I{ROOT}/tool", "-xc", "-", "-o", program]
    subprocess.run(command, input=PRINT_DEFINITION, text=True, check=True)
    return json.loads(subprocess.check_output(program, text=True).replace(", }", "}"))


class Worker:
    """A child process, and the other end of its channel. Every message is checked."""

    def __init__(self, definition, command, **options):
        self.messages, self.constants = definition["messages"], definition["constants"]
        near, far = socket.socketpair()
        near.settimeout(120)
        redirected = ["bash", "-c", f'exec "$@" {self.constants["WORKER_CHANNEL_FD"]}<&0', "-"]
        self.process = subprocess.Popen([*redirected, *command], stdin=far, **options)
        far.close()
        self.socket, self.lines = near, near.makefile("rb")

    def close(self):
        self.process.kill()
        self.process.wait()
        self.lines.close()
        self.socket.close()

    def checked(self, name, message):
        fields = self.messages[name]
        assert set(message) <= set(fields), name
        assert all(isinstance(value, KINDS[fields[key]]) for key, value in message.items()), message
        return message

    def hear(self, name):
        return self.checked(name, json.loads(self.lines.readline()))

    def tell(self, action, name=None, **fields):
        request = self.checked(name or f"{action}_request", fields) if fields else {}
        self.socket.sendall(json.dumps({"do": action, **request}).encode() + b"\n")

    def ask(self, action, reply=None, **fields):
        self.tell(action, **fields)
        return self.hear(reply or f"{action}_reply")

    def memory(self):
        return open(f"/proc/{self.process.pid}/mem", "r+b", buffering=0)

    def read(self, address):
        with self.memory() as memory:
            return np.frombuffer(os.pread(memory.fileno(), 16, address), np.float32).tolist()

    def write(self, address, values):
        with self.memory() as memory:
            os.pwrite(memory.fileno(), np.float32(values).tobytes(), address)

    def load(self, mode=0, **more):
        def tensor(name, **fields):
            layout = {"dtype": "float32", "shape": [4], "strides": [1], "bytes": 16}
            return self.checked("wire_tensor", {"name": name, **layout, **fields})

        addresses = self.ask(
            "load",
            op="step",
            params={"mode": mode},
            keywords=["mode"],
            inputs=[tensor("x"), tensor("total", updated=True)],
            outputs=[tensor("total", updated=True, twin=INITIAL), tensor("out")],
            **{"copies": 1, **more},
        )["tensors"]
        self.write(addresses[X], [1, 2, 3, 4])
        self.write(addresses[INITIAL], [10, 20, 30, 40])
        self.ask("prepare", written=[[X, 0, 16], [INITIAL, 0, 16]])
        return addresses


def in_python(definition, folder, role, path):
    (folder / "opmark_worker").symlink_to(WORKER)
    start = f"from opmark_worker.serve import main; main({role!r})"
    return Worker(definition, [sys.executable, "-B", "-c", start, path, "1", ""], cwd=folder)


@pytest.fixture(params=["native", "python"])
def worker(request, definition, plugin, compiled, tmp_path):
    if request.param == "native":
        started = Worker(definition, [OPMARK, "worker", "plugin", "1", compiled(IN_C)])
    else:
        started = in_python(definition, tmp_path, "plugin", plugin(IN_PYTHON))
    try:
        assert "step" in started.hear("greeting")["operators"]
        yield started
    finally:
        started.close()


def test_python_has_the_same_constants_and_fields(definition):
    spec = importlib.util.spec_from_file_location("opmark_protocol", WORKER / "protocol.py")
    protocol = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(protocol)
    assert {k: v for k, v in vars(protocol).items() if k.isupper()} == definition["constants"]
    in_python = {
        message.__name__: {field.name for field in dataclasses.fields(message)}
        for message in protocol.Message.__subclasses__()
    }
    messages = definition["messages"].items()
    assert in_python == {name.title().replace("_", ""): set(fields) for name, fields in messages}


def test_every_call_starts_from_the_initial_values(worker):
    addresses = worker.load()
    reply = worker.ask("time", warm_calls=3, calls=7, calls_per_batch=3, will_check=True)
    assert (len(reply["batches_ns"]), reply["tensors"]) == (3, addresses)
    assert (reply["method"], reply["restoring_ns"] > 0) == ("call 10", True)
    found = [worker.read(addresses[k]) for k in (INITIAL, TOTAL, OUT)]
    assert found == [[10, 20, 30, 40], [11, 22, 33, 44], [22, 44, 66, 88]]
    assert all(address % os.sysconf("SC_PAGESIZE") == 0 for address in addresses)


def test_a_fresh_case_returns_new_outputs_unless_told_otherwise(worker):
    mapped = worker.load(fresh=True)
    one_call = {"calls": 1, "calls_per_batch": 1, "will_check": True}
    moved = worker.ask("time", poison=True, **one_call)["tensors"]
    assert moved[:OUT] == mapped[:OUT]
    assert (worker.read(moved[OUT]), worker.read(mapped[OUT])) == ([22, 44, 66, 88], [0] * 4)
    assert worker.ask("time", use_given=True, **one_call)["tensors"] == mapped
    assert worker.read(mapped[OUT]) == [22, 44, 66, 88]


def test_cold_calls_end_on_the_first_copy(worker):
    addresses = worker.load(cold=True, copies=4, evict_bytes=4096)
    worker.write(addresses[X], [5, 5, 5, 5])
    cold = {"is_sample": True, "will_check": True, "written": [[X, 0, 16]]}
    assert len(worker.ask("time", calls=6, calls_per_batch=3, **cold)["batches_ns"]) == 2
    assert worker.read(addresses[TOTAL]) == [15, 25, 35, 45]


def test_a_slowdown_is_spent_and_reported(worker):
    worker.load(mode=1)
    start = time.perf_counter_ns()
    (reported,) = worker.ask("time", calls=1, calls_per_batch=1, slowdown=19.0)["batches_ns"]
    assert 20 * 1.99e6 <= reported <= time.perf_counter_ns() - start


def test_a_worker_pauses_itself_after_its_last_call(worker):
    addresses = worker.load()
    worker.tell("time", calls=2, calls_per_batch=1, pause=True)
    assert (
        os.waitid(os.P_PID, worker.process.pid, os.WSTOPPED | os.WEXITED).si_code == os.CLD_STOPPED
    )
    assert worker.read(addresses[OUT]) == [22, 44, 66, 88]
    worker.process.send_signal(signal.SIGCONT)
    assert len(worker.hear("time_reply")["batches_ns"]) == 2


def test_failures_name_their_status_and_leave_the_worker_usable(worker):
    one_call = {"reply": "request_failure", "calls": 1, "calls_per_batch": 1}
    assert "did not expect" in worker.ask("time", **one_call)["crashed"]
    unknown = {"op": "other", "params": {}, "keywords": [], "inputs": [], "outputs": []}
    assert worker.ask("load", "request_failure", **unknown) == {"unsupported": "no such operator"}
    for mode, status, words in [(2, "unsupported", "not this one"), (3, "crashed", "no luck")]:
        worker.load(mode)
        assert words in worker.ask("time", **one_call)[status]
        assert worker.ask("unload", "request_failure") == {}


def test_the_reference_process(definition, tmp_path):
    process = in_python(definition, tmp_path, "reference", ROOT / "examples/linear.py")
    try:
        for param in process.hear("declaration")["params"]:
            process.checked("wire_param", param)
        params = {"dtype": "float32", "m": 2, "k": 3, "n": 2, "biased": False}
        request = {"name": "reference_request", "op": "linear", "params": params, "seed": 1}
        described = process.ask("describe", **request)
        _, weight, bias = (process.checked("wire_tensor", each) for each in described["inputs"])
        assert (weight["strides"], bias["absent"], described["flops"]) == ([1, 3], True, 24)
        assert len(process.ask("fill", **request)["inputs"]) == 3
        assert process.ask("check", **request)["mismatch"].startswith("out[0, 0] is 0.0")
        assert "inputs.scale=1,40,1" in process.ask("variants", **request)["variants"]
    finally:
        process.close()
