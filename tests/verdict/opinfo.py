"""Runs PyTorch's OpInfo operators through the command, and lists those that do not verify.

An operator verifies if every ATen call that its samples make is `ok` on the backend `torch`.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import torch
from aten_trials import ids
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import ENVIRONMENT, OPMARK

BRIEFLY = ("--rounds", "1", "--runs", "1", "--warmup", "0", "--all-cases")
SAMPLES_SEEN = 30  # of an operator's; the largest among them are taken
# These only raise an error or pass a tensor on. They have no result that a case could time.
NO_CASE = ("aten::_linalg_check_errors", "aten::_assert")


class Capture(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.cases, self.faults = set(), []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        try:
            if not op.name().startswith(NO_CASE):
                self.cases.add(ids.case_id(op, args, kwargs, for_backward=True))
        except ValueError as error:
            self.faults.append(f"no id: {error}")
        return op(*args, **(kwargs or {}))


def size_of(sample):
    leaves = torch.utils._pytree.tree_leaves([sample.input, sample.args])
    return sum(min(x.numel(), 1000) for x in leaves if torch.is_tensor(x))


def captured(info, dtype, count, backward):
    capture, gradients = Capture(), backward and info.supports_autograd
    try:
        samples = info.sample_inputs("cpu", dtype, requires_grad=gradients)
        for sample in sorted(itertools.islice(samples, SAMPLES_SEEN), key=size_of)[-count:]:
            with capture:
                results = torch.utils._pytree.tree_leaves(
                    info(sample.input, *sample.args, **sample.kwargs)
                )
                for y in (y for y in results if torch.is_tensor(y) and y.requires_grad):
                    y.backward(torch.ones_like(y), retain_graph=True)
    except Exception as error:
        capture.faults.append(f"PyTorch fails on its own sample: {str(error).splitlines()[0]}")
    return capture


def command(action, cases, *flags):
    """The cases are in a suite, each with its position as its tag."""
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as suite:
        entries = [{"case": case, "tags": f"n{k}"} for k, case in enumerate(cases)]
        json.dump({"cases": entries}, suite, indent=0)
        suite.flush()
        arguments = [OPMARK, action, suite.name, *flags]
        return subprocess.run(arguments, capture_output=True, text=True, env=ENVIRONMENT)


def refusals(cases):
    """The command stops at the first case that is bad input."""
    found = {}
    while cases and (done := command("list", cases)).returncode:
        refused = max((case for case in cases if case[:100] in done.stderr), key=len)
        found[refused] = {"status": "refused", "reason": done.stderr.split(": ")[-1].strip()}
        cases = cases[cases.index(refused) + 1 :]
    return found


def outcomes(cases):
    """For each id, its row or its refusal."""
    found = refusals(cases)
    cases = [case for case in cases if case not in found]
    done = command("run", cases, "-b", "torch", "--format", "json", "--quiet", *BRIEFLY)
    assert done.stdout, done.stderr
    rows = json.loads(done.stdout)["results"]
    return found | {cases[int(tag[1:])]: row for row in rows for tag in row["tags"]}


def sweep(infos, dtype=torch.float32, count=1, backward=False):
    """For each operator: why it does not verify, and what was checked in place of values."""
    with warnings.catch_warnings(action="ignore"):
        torch.manual_seed(0)
        calls = {info.full_name: captured(info, dtype, count, backward) for info in infos}
    rows = outcomes(sorted(set().union(*(each.cases for each in calls.values()))))
    report = {}
    for name, capture in calls.items():
        own = [(case, rows[case]) for case in sorted(capture.cases)]
        failed = [
            f"{r['status']}: {r['reason']} ({case})" for case, r in own if r["status"] != "ok"
        ]
        report[name] = capture.faults + failed, {r["checked"] for _, r in own if r.get("checked")}
    return report


def supported(dtype, share=1.0):
    infos = [info for info in op_db if dtype in info.supported_dtypes("cpu")]
    return random.Random(0).sample(infos, round(share * len(infos)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--samples", type=int, default=2, help="per operator")
    parser.add_argument("--backward", action="store_true", help="the backward passes' calls too")
    given = parser.parse_args()
    dtype = getattr(torch, given.dtype)
    report = sweep(supported(dtype), dtype, given.samples, given.backward)
    by_cause = defaultdict(list)
    for name, (faults, checked) in sorted(report.items()):
        for cause in faults[:1] or (f"ok, checked: {each}" for each in checked):
            by_cause[cause].append(name)
    for cause, names in sorted(by_cause.items()):
        print(f"{cause}\n    {len(names)}: {', '.join(names)}")
    verified = sum(not faults for faults, _ in report.values())
    print(f"{verified} of {len(report)} operators run and verify ({verified / len(report):.1%})")


if __name__ == "__main__":
    main()
