"""Sets opmark's figures for NumPy and PyTorch beside plain loops that know nothing of opmark.

Run it on a quiet machine, after `make peers`: build/peers/torch/bin/python scripts/plain_loops.py
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

OPMARK = Path(__file__).resolve().parent.parent / "build/opmark"
TURNS = 7
SECONDS = 0.1
CASES: list[tuple[str, tuple[int, ...], Any]] = [
    ("transpose", (2, 5000, 16), (0, 2, 1)),
    ("transpose", (2, 100, 100, 16), (3, 1, 2, 0)),
    ("transpose", (2, 300, 300, 32), (0, 3, 1, 2)),
    ("cumsum", (64,), 0),
    ("cumsum", (2097152,), 0),
    ("cumsum", (512, 4096), 1),
    ("cumsum", (4096, 64), 0),
]


def plain_call(backend: str, op: str, shape: tuple[int, ...], how: Any) -> Callable[[], object]:
    x = np.random.default_rng(0).random(shape, np.float32)
    out = np.empty(x.transpose(how).shape if op == "transpose" else shape, np.float32)
    if backend == "numpy" and op == "transpose":
        return lambda: np.copyto(out, x.transpose(how))
    if backend == "numpy":
        return lambda: np.add.accumulate(x, how, out=out)
    source, target = torch.from_numpy(x), torch.from_numpy(out)
    if op == "transpose":
        return lambda: target.copy_(source.permute(how))
    return lambda: torch.cumsum(source, how, out=target)


def loop_ns(call: Callable[[], object], calls: int) -> float:
    start = time.perf_counter_ns()
    for _ in range(calls):
        call()
    return (time.perf_counter_ns() - start) / calls


def plain_ns(call: Callable[[], object]) -> float:
    calls = max(1, round(SECONDS * 1e8 / min(loop_ns(call, 2), loop_ns(call, 2))))
    return statistics.median(loop_ns(call, calls) for _ in range(9))


def case_id(op: str, shape: tuple[int, ...], how: Any) -> str:
    last = f"perm={','.join(map(str, how))}" if op == "transpose" else f"axis={how}"
    return f"{op}/shape={'x'.join(map(str, shape))}/{last}"


def opmark_ns(backend: str) -> list[float]:
    flags = ["-b", f"{backend}@{sys.executable}", f"--time={SECONDS}", "--format=json", "-q"]
    report = subprocess.check_output([OPMARK, "run", *(case_id(*case) for case in CASES), *flags])
    return [row["median_ns"] for row in json.loads(report)["results"]]


def main() -> None:
    torch.set_num_threads(1)
    for backend in ("numpy", "torch"):
        # In turns, because the machine's speed drifts.
        ratios = [
            np.divide(opmark_ns(backend), [plain_ns(plain_call(backend, *case)) for case in CASES])
            for _ in range(TURNS)
        ]
        for case, ratio in zip(CASES, np.median(ratios, axis=0), strict=True):
            print(f"{backend:6} {case_id(*case):48} opmark / plain loop = {ratio:.2f}")


if __name__ == "__main__":
    main()
