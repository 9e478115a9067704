"""A model's report: where the time goes, what could be won, and how far to trust it."""

import ast
import random
import re
import shlex

import pytest
from made_up import as_json, result, timed, write_results
from support import cells, opmark

TRACE = {"file": "m.json", "total_ns": 20000, "covered_ns": 5000}


def words(*arguments):
    """The table, with its sentences unwrapped."""
    return re.sub(r"\s+", " ", opmark("report", *arguments).stdout)


def traced(tmp_path, *labels, **trace):
    """A model that calls a small sum 10 times, a large one once, and a transpose twice."""
    small, large = {"count": 10, "trace_ns": 1500}, {"count": 1, "trace_ns": 2500}
    moved = {"count": 2, "trace_ns": 1000, "op": "transpose"}
    rows = [
        result(1, "torch", 100, **small),
        result(1, "quick", 20, **small),
        result(1, "faulty", 1, **small),
        result(2, "torch", 2000, **large),
        result(2, "quick", 1, **large, status="unsupported"),
        result(2, "faulty", 1, **large, status="wrong"),
        result(3, "torch", 500, **moved),
        result(3, "quick", 495, **moved),
        result(3, "faulty", 1000, **moved),
    ]
    uncovered = [{"name": "aten::mm|<b>", "count": 7, "ns": 15000}]
    rows = [row for row in rows if not labels or row["backend"] in labels]
    traces = [{**TRACE, "uncovered": uncovered, **trace}]
    return write_results(tmp_path / "r.jsonl", rows, traces=traces)


def test_a_model_weights_each_case_by_its_calls(tmp_path):
    (model,) = as_json(traced(tmp_path))["models"]
    assert (model["baselines"], model["calls"], model["baseline_ns"]) == (["torch"], 13, 4000)
    assert [(each["ok"], each["time_ns"], each["saved_ns"]) for each in model["backends"]] == [
        (3, 4000, 0),
        (2, 3190, 810),
        (2, 4010, -10),
    ]
    assert (model["limit_ns"], model["above_limit_ns"], model["replay_ratio"]) == (650, 3350, 0.8)
    assert [each["baseline_ns"] for each in model["largest_cases"]] == [2000, 1000, 1000]
    assert [each["gain_ns"] for each in model["most_to_gain"]] == [1950, 900, 800]


def test_neither_a_faulty_backend_nor_a_gain_within_the_noise_is_advised(tmp_path):
    (model,) = as_json(traced(tmp_path))["models"]
    assert [(each["op"], each["use"]) for each in model["operators"]] == [
        ("cumsum", "quick"),
        ("transpose", None),
    ]
    assert model["saved_ns"] == 800
    assert [each["use"] for each in model["most_to_gain"]] == [None, None, "quick"]


def test_a_faulty_backend_keeps_its_losses_but_not_its_gains(tmp_path):
    (model,) = as_json(traced(tmp_path))["models"]
    assert model["backends"][2]["verified"]["saved_ns"] == -1000
    text = words(traced(tmp_path))
    assert "faulty 1 failed, 2/3 5.00 µs -1.00 µs" in text
    assert "faulty was wrong, crashed or timed out on cumsum, so it earns no saving" in text


def test_an_unchecked_case_earns_nothing(tmp_path):
    unchecked = {"count": 1, "checked": "shapes only"}
    rows = [result(1, "torch", 1000, **unchecked), result(1, "new", 10, **unchecked)]
    path = write_results(tmp_path / "r.jsonl", rows)
    (model,) = as_json(path)["models"]
    assert (model["saved_ns"], model["backends"][1]["verified"]["saved_ns"]) == (0, 0)
    assert "new earns no saving on 1 case whose values could not be checked" in words(path)
    for form in ("table", "md", "html", "notebook", "csv", "json"):
        assert "shapes only" in words(path, "--format", form)


def test_a_model_has_the_trace_for_what_its_baseline_lacks(tmp_path):
    (model,) = as_json(traced(tmp_path, "quick"))["models"]
    assert (model["baselines"], model["baseline_ns"], model["saved_ns"]) == ([], 5000, 1300)
    (model,) = as_json(traced(tmp_path), "--baseline", "quick")["models"]
    assert (model["baseline_ns"], model["cases_from_trace"]) == (200 + 2500 + 990, 1)
    text = words(traced(tmp_path), "--baseline", "quick")
    assert re.search(r"Not covered by quick, .* 1 case, with 12% of the .*: cumsum 12%", text)


def test_pytorch_is_the_baseline_under_any_label(tmp_path):
    rows = [result(1, label, 100, count=1, trace_ns=90) for label in ("numpy", "old")]
    path = write_results(tmp_path / "r.jsonl", rows, backends=[{"label": "old", "name": "torch"}])
    assert as_json(path)["models"][0]["baselines"] == ["old"]


def test_a_gpus_times_are_never_set_against_a_cpus(tmp_path):
    path = traced(tmp_path, "quick", gpu=True)
    (model,) = as_json(path)["models"]
    assert (model["baselines"], model["baseline_ns"]) == (["quick"], 200 + 990)
    assert model["replay_ratio"] is None
    assert "are a GPU's and the replay's are a CPU's, so they are not compared" in words(path)


def test_a_model_is_put_in_words(tmp_path):
    path = traced(tmp_path, threads=4, notes=["It cannot see compiled code."])
    text = words(path)
    assert "On torch, 13 calls of 3 cases take 4.00 µs. Of that, 3.35 µs (84%) is above" in text
    assert "cumsum 11 3.00 µs 75% 18% 2.45 µs" in text
    assert "quick 2/3 3.19 µs 810 ns [810 ns, 4.05 µs] 5.1%" in text
    assert "takes 4.00 µs, and the same calls took 5.00 µs in the model: 20% less" in text
    assert "The model ran on 4 threads, and the replay on 1." in text
    assert "Not covered: 75% of the 20.0 µs of operator time in m.json: aten::mm|<b> 75%." in text
    assert "m.json: It cannot see compiled code." in text
    markdown = opmark("report", path, "--format=md").stdout
    assert "aten::mm\\|&lt;b&gt; 75%" in markdown
    assert re.findall(r"^## (\w+ \w+)", markdown, re.M)[:3] == [
        "Where the",
        "What could",
        "The three",
    ]


def test_the_interval_holds_when_all_cases_share_an_error(tmp_path):
    """A slow spell in round r slows the new backend alike in all 30 cases."""
    rng, rows = random.Random(0), []
    for threads in range(1, 101):
        spells = [rng.lognormvariate(0, 0.1) for _ in range(10)]
        for case in range(1, 31):
            more = {"count": 1, "threads": threads}
            rows.append(timed(case, "torch", [1000] * 10, **more))
            rows.append(timed(case, "new", [700 * each for each in spells], **more))
    models = as_json(write_results(tmp_path / "r.jsonl", rows), "--summary")["models"]
    found = [model["backends"][1]["verified"] for model in models]
    assert sum(each["saved_low_ns"] <= 30 * 300 <= each["saved_high_ns"] for each in found) >= 93
    assert all(each["saved_high_ns"] - each["saved_low_ns"] < 30 * 400 for each in found)


def test_a_tiny_case_with_few_rounds_does_not_cost_the_interval(tmp_path):
    rows = [timed(1, b, [t] * 8, count=1) for b, t in [("torch", 1000), ("new", 500)]]
    rows += [timed(2, b, [t] * 2, count=1) for b, t in [("torch", 10), ("new", 5)]]
    (model,) = as_json(write_results(tmp_path / "r.jsonl", rows))["models"]
    assert (model["saved_low_ns"], model["saved_ns"], model["saved_high_ns"]) == (495, 505, 510)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """300 cases with long ids. One is wrong on the second backend."""
    op, rows = "aten._scaled_dot_product_flash_attention_for_cpu", []
    for k in range(1, 301):
        tensors = "/".join(
            f"{x}=1x12x{k}x64@98304,64,768,1:const" for x in ("query", "key", "value")
        )
        more = {"op": f"{op}{k % 30}", "count": 12, "trace_ns": 12e3 * k}
        more["tags"] = ["approximate", "guessed-string"] if k == 300 else []
        case = {"case": f"{op}{k % 30}/dtype=float32/{tensors}/dropout_p=0/is_causal=true"}
        rows.append(result(k, "torch", 1000 * k, **more) | case)
        status = "wrong" if k == 7 else "ok"
        rows.append(result(k, "onnxruntime", 700 * k, **more, status=status) | case)
    operators = [{"name": "aten.view", "cases": 40, "count": 90, "ns": 2e7}]
    left_out = {"cases": 40, "calls": 90, "trace_ns": 2e7, "operators": operators}
    trace = {"file": "m.yaml", "total_ns": 1e9, "covered_ns": 1e9}
    path = tmp_path_factory.mktemp("large") / "r.jsonl"
    return write_results(path, rows, traces=[trace], left_out=left_out)


def test_hundreds_of_cases_do_not_bury_the_report(large):
    lines = opmark("report", large).stdout.splitlines()
    assert len(lines) < 90
    assert all(len(line) <= 100 for line in lines if "/dtype=" not in line)
    (failed,) = [line for line in lines if line.startswith("aten.")]
    assert "1x12x7x64" in failed
    commands = [line.split() for line in lines[-12:] if line.startswith("    opmark run")]
    assert [re.search(r"1x12x(\d+)", each[2])[1] for each in commands] == ["300", "299", "298"]
    assert commands[0][3:7] == ["-b", "torch", "-b", "onnxruntime"]
    assert opmark("report", large, "--all-cases").stdout.count("\naten.") >= 300


def test_what_was_left_out_or_guessed_is_named(large):
    for form in ("table", "md", "html"):
        text = words(large, "--format", form)
        assert (
            "Left out to save time: 40 cases, with 2.0% of the model's operator time: view" in text
        )
        assert re.search(r"Guessed in part: 1 case, with 0.4% .* lacked: string", text)
    assert as_json(large, "--summary")["models"][0]["left_out"]["calls"] == 90


def test_the_command_of_a_call_measures_it_again(tmp_path):
    rows = [result(9, "opmark", 100, count=2)]
    (model,) = as_json(write_results(tmp_path / "r.jsonl", rows))["models"]
    (row,) = cells(*shlex.split(model["most_to_gain"][0]["command"])[2:], "--runs", 2)
    assert (row["backend"], row["status"], row["elements"]) == ("opmark", "ok", 9)


def last_lines(tmp_path, times, *, status="ok", **run):
    """The end of the report of a sum and a transpose that take PyTorch 1000 ns each."""
    rows = []
    for case, op in enumerate(("cumsum", "transpose"), 1):
        rows.append(result(case, "torch", 1000, count=1, op=op))
        for label, pair in times.items():
            more = {"status": status} if op == "transpose" else {}
            rows.append(result(case, label, pair[case - 1], count=1, op=op, **more))
    report = opmark("report", write_results(tmp_path / "r.jsonl", rows, **run)).stdout
    return " ".join(report.partition("Use libopmark in the model")[2].split())


def test_the_report_ends_with_the_line_to_paste(tmp_path):
    line = "import opmark.torch; opmark.torch.accelerate()"
    text = last_lines(tmp_path, {"opmark": (100, 100), "torch-opmark": (500, 1000)})
    assert text.startswith("torch-opmark saves 500 ns, which is 25% of")
    assert text.endswith(line)
    text = last_lines(tmp_path, {"opmark": (100, 100)})
    assert "-b torch-opmark measures that inside PyTorch" in text
    assert text.endswith(line)


def test_the_line_is_not_offered_without_a_gain(tmp_path):
    assert last_lines(tmp_path, {}).startswith("Add -b torch-opmark")
    assert "is not shown to save time" in last_lines(tmp_path, {"torch-opmark": (1001, 1100)})


@pytest.mark.parametrize(("second", "status"), [(2000, "ok"), (100, "wrong")])
def test_a_partial_gain_names_the_results_file(tmp_path, second, status):
    name = 'my "runs"\\r.jsonl'
    command = ["opmark", "run", "m.yaml", f"--output={name}"]
    text = last_lines(tmp_path, {"torch-opmark": (500, second)}, status=status, command=command)
    assert ast.literal_eval(text.rpartition("accelerate")[2]) == name
