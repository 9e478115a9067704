"""Runs in a framework's interpreter. Prints whether each call had finished its work by the time it
returned, whether each copy of a case has its own weights, and what threads the process has."""

import importlib
import json
import os
import sys
from pathlib import Path

import numpy as np

name, threads = sys.argv[1], int(sys.argv[2])
sys.path.append(str(Path(__file__).resolve().parents[2] / "python/opmark"))
# The adapters turn asynchronous execution off where they can. Turning it on tests that they wait.
os.environ["MXNET_ENGINE_TYPE"] = "ThreadedEnginePerDevice"
adapter = importlib.import_module("worker.adapters." + name.replace("-", "_"))
if name == "jax":
    sys.modules["jax"].config.update("jax_cpu_enable_async_dispatch", True)
before = len(os.listdir("/proc/self/task"))
in_force = adapter.set_threads(threads)

from worker.buffers import allocate  # noqa: E402
from worker.hosted import Case  # noqa: E402
from worker.protocol import WireTensor  # noqa: E402

SIDE = 1024
SPEC = {"dtype": "float64", "shape": [SIDE, SIDE], "strides": [SIDE, 1], "bytes": 8 * SIDE**2}
WORK = [
    ("cumsum", {"axis": 0, "exclusive": True, "reverse": False}, False, lambda x: x.cumsum(0) - x),
    ("transpose", {"perm": (0, 1)}, True, np.copy),  # tempts a framework to return its input
]
rng, finished = np.random.default_rng(1), []

for op, params, fresh, reference in WORK:
    shared = {}
    for _ in range(2):  # as under --cold, with one compiled function for both copies
        x, out = allocate(SPEC), allocate(SPEC)
        form = {"dtype": "float64", **params}, {}, [x], [out], ["float64"] * 2
        case = Case(op, *form, fresh, 1, [WireTensor("x"), WireTensor("out")], shared=shared)
        kernel = adapter.OPERATORS[op](case)
        for _ in range(2):
            x[...] = rng.integers(2**40, size=x.shape)  # their sums are exact only in 64 bits
            expected = reference(x)
            if kernel.refresh:
                kernel.refresh()
            result = kernel.call()
            result = result[0] if isinstance(result, tuple) else result
            ready = name != "jax" or result.is_ready()
            x[::-1] = 0  # work that is only queued, or a view, now sees these
            got = adapter.as_numpy(result) if fresh or kernel.allocates else out
            finished.append(bool(ready) and np.array_equal(got, expected))
            del got


def product_of_constants(shared):
    """A kernel whose weight must be rearranged, and its operands."""
    square = {"dtype": "float64", "shape": [8, 8], "strides": [8, 1], "bytes": 512}
    x, weight, out = (allocate(square) for _ in range(3))
    x[...], weight[...] = rng.integers(100, size=(2, 8, 8))
    specs = [WireTensor(name, constant=name != "out") for name in ("self", "mat2", "out")]
    signature = [{"name": spec.name, "kind": "tensor", "value": {}} for spec in specs[:2]]
    call = {"name": "aten.mm", "overload": "default", "signature": signature, "returns": ["out"]}
    form = {}, {}, [x, weight], [out], ["float64"] * 3, True, 1, specs
    return adapter.OPERATORS["aten.mm"](Case("aten.mm", *form, shared=shared, call=call)), x, weight


weights, shared = [], {}
copies = [product_of_constants(shared) for _ in range(2) if "aten.mm" in adapter.OPERATORS]
for kernel, x, weight in copies * 2:
    x += 1  # a product that was folded would not see this
    kernel.refresh()
    weights.append(np.array_equal(*kernel.unpack(kernel.call()), x @ weight))

names = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
threading = {"in_force": in_force, "threads": names, "started": len(names) - before}
print(json.dumps({"finished": finished, "weights": weights, **threading}))
