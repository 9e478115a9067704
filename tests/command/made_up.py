"""Results files whose figures are known."""

import json
import statistics

from support import opmark

FORMATS = ["table", "csv", "json", "md", "html", "notebook", "gbench", "spectral-csv", "op-bench"]
FORMATS += ["op-bench-csv", "op-bench-json", "opperf-json", "opperf-md", "tf-text"]
NOISE = [1, 3, 1, 2, 5, 1, 1, 4]  # a factor per round, the same for all backends


def result(case, backend, time, **more):
    return {
        "type": "result",
        "case": f"cumsum/dtype=float32/shape={case}",
        "op": "cumsum",
        "backend": backend,
        "device": "cpu",
        "threads": 1,
        "status": "ok",
        "median_ns": time,
        "iqr_ns": time / 10,
        "samples_ns": [time * noise for noise in NOISE],
        "elements": case,
        "bytes": 8 * case,
        "limit_ns": 50,
        **more,
    }


def timed(case, backend, samples, **more):
    """A result whose figures all follow from its samples, with twenty calls per round."""
    figures = {
        "samples_ns": samples,
        "mean_ns": statistics.mean(samples),
        "calls": 20 * len(samples),
    }
    return result(case, backend, statistics.median(samples), **figures, **more)


def write_results(path, rows, **run):
    lines = [{"type": "run", "format": 1, **run}, *rows]
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def as_json(*arguments, form="json"):
    return json.loads(opmark("report", *arguments, "--format", form).stdout)
