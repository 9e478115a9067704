"""Judges the zoo's kernels as the command would. As a script, it prints the counts for the docs."""

import argparse
import importlib
import importlib.util
import itertools
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import zoo

WORKER = Path(__file__).resolve().parents[2] / "python/opmark/worker"
spec = importlib.util.spec_from_file_location("opmark_worker", WORKER / "__init__.py")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
floats = importlib.import_module("opmark_worker.verdict.floats")
Bridge = importlib.import_module("opmark_worker.operators.bridge").Bridge
Library = importlib.import_module("opmark_worker.operators.definition").Library
OperatorFile = importlib.import_module("opmark_worker.operators.file").OperatorFile
Trial = importlib.import_module("opmark_worker.operators.trial").Trial

CHECKS = 4  # sets of inputs on which a run checks a case, at the least
MOST_CHECKS = 128  # more, while the verdict on a tiny output is undecided
CELLS = itertools.count(1)
CLEARLY = 3  # times the worst honest kernel's error


class Outcome(NamedTuple):
    kernel: str
    seed: int
    mismatch: str | None
    excess: float  # its error over the worst honest kernel's, in norm or at one element


def judge_of(inputs, reference, **more):
    module = SimpleNamespace(
        OPERATOR="op", __file__="", PARAMETERS={}, CASES=[""], inputs=inputs, reference=reference
    )
    vars(module).update(more)
    return Bridge(Library([OperatorFile(module)]))


@np.errstate(all="ignore")
def mismatches_of(judge, operator, params, kernels, seed, run):
    """Each kernel's mismatch, on a case and then on its variants.

    `run(name, trial, params)` must put that kernel's results into the trial.
    """
    mismatches, cells = dict.fromkeys(kernels), {name: next(CELLS) for name in kernels}
    undecided = set()

    def draws():
        yield from [({}, kernels)] * CHECKS
        for _ in range(MOST_CHECKS):
            if doubtful := [name for name in undecided if not mismatches[name]]:
                yield {}, doubtful
        yield from ((changes, kernels) for changes in judge.variants(operator, params))

    for number, (changes, due) in enumerate(draws()):
        varied = params | changes
        trial = Trial(judge.case(operator, varied), varied, 100 * seed + number)
        for name in [name for name in due if not mismatches[name]]:
            run(name, trial, varied)
            try:
                reply = trial.judge(cells[name])
            except ValueError:  # the reference does not stay finite
                assert changes
                continue
            mismatches[name] = reply.mismatch and f"{changes or ''} {reply.mismatch}".strip()
            (undecided.add if reply.undecided else undecided.discard)(name)
    return mismatches


def judged(judge, kernels, seed, params=None):
    """For an operator file: each kernel's mismatch, and its errors on the first draw."""
    params, errors = params or {}, {}

    def run(name, trial, varied):
        trial.outputs[0][...] = kernels[name](*trial.buffers, **{k: varied[k] for k in params})
        if name not in errors:
            expected = trial.parts[0].noise.outputs[0].expected
            error = np.abs(floats.widened(trial.outputs[0]) * 1.0 - expected)
            errors[name] = np.nan_to_num([np.linalg.norm(error), error.max()], nan=np.inf)

    return mismatches_of(judge, judge.library.named("op", None), params, kernels, seed, run), errors


@np.errstate(all="ignore")
def outcomes(operator, dtype, seeds, bug_seeds):
    """Those of the honest kernels, and those of the planted bugs."""
    judge = judge_of(lambda rng: tuple(zoo.draw(operator, dtype, rng)), zoo.reference(operator))
    honest, bugs = zoo.honest(operator, dtype), zoo.planted(operator, dtype)
    runs = [judged(judge, honest | (bugs if s < bug_seeds else {}), s) for s in range(seeds)]
    worst = np.max([errors[name] for _, errors in runs for name in honest], axis=0)
    return [
        [
            Outcome(name, seed, mismatches[name], float(np.nanmax([0, *(errors[name] / worst)])))
            for seed, (mismatches, errors) in enumerate(runs)
            for name in group
            if name in errors
        ]
        for group in (honest, bugs)
    ]


def faults(honest, bugs):
    missed = [each for each in bugs if each.excess >= CLEARLY and not each.mismatch]
    return [each for each in honest if each.mismatch] + missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=zoo.OPERATORS)
    parser.add_argument("--seeds", type=int, default=100, help="for the honest kernels")
    parser.add_argument("--bug-seeds", type=int, default=10)
    given = parser.parse_args()
    for dtype in zoo.DTYPES:
        counts = Counter()
        for name in given.operators:
            honest, bugs = outcomes(zoo.OPERATORS[name], dtype, given.seeds, given.bug_seeds)
            for each in honest:
                counts.update({"honest": 1, "honest, wrong": bool(each.mismatch)})
            for each in bugs:
                kind = "clear bugs" if each.excess >= CLEARLY else "slight bugs"
                counts.update({kind: 1, f"{kind}, caught": bool(each.mismatch)})
            for each in faults(honest, bugs):
                print(dtype, name, each)
        print(dtype, dict(counts), flush=True)


if __name__ == "__main__":
    main()
