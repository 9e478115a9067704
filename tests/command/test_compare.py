"""The regression gate. The slowdowns here are large: `opmark calibrate` measures the fine ones."""

import json

import pytest
from made_up import timed, write_results
from support import BUILD, opmark, read_lines, refusal

CASE = "cumsum/shape=5000"
BRIEFLY = ("--time", 0.1, "--threshold", "40%", "--quiet")


def compared(*arguments, status=0):
    return json.loads(opmark("compare", *arguments, "--format", "json", status=status).stdout)


@pytest.fixture
def base(c_plugin):
    return c_plugin("right(call)", "old")


@pytest.fixture
def slowed(c_plugin):
    return c_plugin("right(call); right(call); right(call)", "slow")


def test_a_slowdown_exits_1_and_a_gain_0(base, slowed, tmp_path):
    stored = tmp_path / "r.jsonl"
    (case,) = compared(CASE, "-b", base, "-b", slowed, *BRIEFLY, "-o", stored, status=1)["cases"]
    assert case["verdict"] == "slower"
    assert 1.4 < case["ratio_low"] <= case["ratio"] <= case["ratio_high"]
    assert [len(row["samples_ns"]) for row in read_lines(stored)[1:]] == [case["workers"]] * 2
    assert compared(CASE, "-b", slowed, "-b", base, *BRIEFLY)["cases"][0]["verdict"] == "faster"


def test_each_pass_has_fresh_workers(c_plugin, tmp_path):
    log = tmp_path / "pids"
    before = f"""__attribute__((constructor)) static void note(void) {{
        FILE *file = fopen("{log}", "a"); fprintf(file, "%d\\n", getpid()); fclose(file); }}"""
    path = c_plugin("right(call)", before=before)
    whole = compared(CASE, "-b", path, "-b", path, *BRIEFLY)
    (case,) = whole["cases"]
    assert (whole["base"], whole["new"], case["verdict"]) == ("base", "new", "same")
    assert len(set(log.read_text().split())) >= 2 * (case["workers"] + case["long_passes"]) + 8
    assert case["generations"] == case["workers"] >= 8


def test_more_cases_need_more_evidence(base):
    cases = [f"cumsum/shape={5000 + k}" for k in range(8)]
    whole = compared(*cases, "-b", base, "-b", base, "--time", 0.01, "--threshold", "900%", "-q")
    assert min(case["workers"] for case in whole["cases"]) >= 11


def test_a_wrong_side_exits_3(base, c_plugin):
    done = opmark("compare", CASE, "-b", base, "-b", c_plugin("", "bad"), *BRIEFLY, status=3)
    assert "bad: out[0] is" in done.stdout


def test_noise_is_named_with_what_to_do(c_plugin, tmp_path):
    # A worker's speed depends on its place in the pass, and the order reverses every third pass.
    path = c_plugin(
        "for (int k = 0; k <= 2 * (nth / 9 % 2 ? nth % 3 : 2 - nth % 3); k++) right(call)",
        before=f"""static long nth;
        __attribute__((constructor)) static void count(void) {{
            FILE *file = fopen("{tmp_path}/workers", "a");
            fputc('x', file); nth = ftell(file); fclose(file); }}""",
    )
    whole = compared(CASE, "-b", path, "-b", path, "--time", 0.005, "--threshold", "0.1%", "-q")
    assert whole["cases"][0]["verdict"] == "inconclusive"
    assert "raise --time" in whole["cases"][0]["reason"]
    assert "too noisy" in whole["notes"][0]


def test_a_gate_that_compared_nothing_does_not_pass(base):
    done = opmark("compare", "transpose/shape=4", "-b", base, "-b", base, status=2)
    assert "no case ran on both sides" in done.stderr


@pytest.mark.needs_package
def test_two_builds_of_the_library():
    library = f"opmark@{BUILD}/lib/libopmark.so"
    assert compared(CASE, "-b", library, "-b", "opmark", *BRIEFLY)["cases"][0]["verdict"] == "same"
    assert "nowhere.so" in refusal("compare", CASE, "-b", "opmark@nowhere.so", "-b", "opmark")


def run_with_times(path, time_ns, *arguments):
    """A real results file, with steady times in place of those that a busy machine gives."""
    opmark("run", *arguments, "--runs", 8, "-o", path)
    head, *rows = read_lines(path)
    times = dict.fromkeys(["median_ns", "mean_ns", "p50_ns", "p90_ns", "p99_ns"], time_ns)
    return write_results(
        path, [row | times | {"samples_ns": 8 * [time_ns]} for row in rows], **head
    )


def test_stored_runs(base, slowed, tmp_path):
    old = run_with_times(tmp_path / "old.jsonl", 1000, CASE, "cumsum/shape=7", "-b", base)
    new = run_with_times(tmp_path / "new.jsonl", 3000, CASE, "-b", slowed)
    notes = " ".join(compared(old, new, status=1)["notes"])
    assert "weaker evidence" in notes
    assert f"1 cell is only in {old}, and not compared: cumsum/dtype=float32/shape=7 (old," in notes
    assert "machines" not in notes
    assert opmark("compare", old, new, "--format", "csv", status=1).stdout.count("\n") == 2
    head, *rows = read_lines(new)
    write_results(new, rows, **head | {"machine": {"cpu": "Another", "cores": 1}})
    assert "different machines (Another with 1 core; " in opmark("compare", new, old).stdout
    assert "no cell in common" in refusal("compare", old, new, "--filter", "shape=7")


def test_labels_stay_text(base, slowed):
    sides = ("-b", f"=<script>|={base}", "-b", slowed, *BRIEFLY)
    summary = opmark("compare", CASE, *sides, "--format", "md", status=1).stdout
    assert "&lt;script&gt;\\|" in summary
    assert "| slower |" in summary


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-b opmark", "two backends"),
        ("only.jsonl", "two results files"),
        ("-b opmark -b opmark --threshold 0.5", "with its sign"),
        ("-b opmark -b opmark --threshold -3%", "above 0"),
        ("-b opmark -b opmark --format gbench", "format of a comparison"),
    ],
)
def test_bad_usage(arguments, words):
    assert words in refusal("compare", *arguments.split())


def test_calibration_counts_both_methods():
    runs = ("--identical-runs", 1, "--slowed-runs", 1, "--slowdown", "900%", "--neighbour")
    lines = opmark(
        "calibrate", CASE, *runs, "--time", 0.01, "--threshold", "100%", "-q"
    ).stdout.splitlines()
    identical, slowed = (line.split()[4:7] for line in lines if "runs that exit 1" in line)
    assert (identical, slowed) == (["0", "of", "1"], ["1", "of", "1"])


def test_a_stall_is_found_among_many_cases(base, c_plugin):
    """With so much time in all, the new side first looks for stalls alone."""
    stalling = c_plugin("static int n; right(call); if (++n % 1000 == 0) usleep(30000)")
    others = [f"transpose/shape={k}" for k in range(1, 50)]
    flags = ("--threshold", "40%", "--time", 0.101, "--quiet")
    case = compared(CASE, *others, "-b", base, "-b", stalling, *flags, status=1)["cases"][0]
    assert case["ratio"] > 1.5
    assert case["long_passes"] > case["workers"]


def test_failures_and_lost_cases_are_not_passed_over(base, c_plugin, tmp_path):
    short = "if (call->inputs[0].shape[0] > 9) right(call); else return "
    narrow = c_plugin(short + 'om_plugin_unsupported(call, "short")', "narrow")
    leniently = ("--time", 0.01, "--threshold", "9000%", "--quiet")
    arguments = (CASE, "cumsum/shape=7", "-b", base, "-b", narrow, *leniently)
    assert compared(*arguments, "--strict", status=3)["cases"][1]["lost"]
    assert "declined a case that the base ran" in opmark("compare", *arguments, status=4).stderr
    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    opmark("run", CASE, "-b", base, "--runs", 3, "-o", old)
    opmark("run", CASE, "cumsum/shape=7", "-b", c_plugin(short + "0"), "--runs", 3, "-o", new)
    unclear, wrong = compared(old, new, status=3)["cases"]
    assert ("too few rounds" in unclear["reason"], wrong["verdict"]) == (True, "wrong")


SHORT, LONG = "cumsum/dtype=float32/shape=2000", "cumsum/dtype=float32/shape=4000"


def test_a_model_is_judged_by_its_counts_and_can_be_shown_again(c_plugin, saved, tmp_path):
    entries = [{"case": SHORT, "count": 1}, {"case": LONG, "count": 100}]
    model, stored = saved({"cases": entries}, "model.yaml"), tmp_path / "r.jsonl"
    old = c_plugin("right(call)", "old", export='OM_PLUGIN(.ops = ops, .version = "1.0");')
    new = c_plugin(
        "for (int k = call->inputs[0].shape[0] > 3000 ? 6 : 1; k--;) right(call)",
        "new",
        export='OM_PLUGIN(.ops = ops, .version = "2.0");',
    )
    flags = ("--time", 0.02, "--threshold", "100%", "--all-cases", "-o", stored)
    done = opmark("compare", model, "-b", old, "-b", new, *flags, status=1)
    assert "s left: 2 of 2 cases are open" in done.stderr
    assert "new (2.0) against old (1.0)" in done.stdout
    assert "The whole model: slower" in done.stdout
    assert opmark("report", stored).stdout == done.stdout
    assert opmark("compare", stored, status=1).stdout == done.stdout
    for form in ("md", "html", "notebook", "csv"):
        assert "slower" in opmark("report", stored, "--format", form).stdout
    whole = json.loads(opmark("report", stored, "--format", "json").stdout)
    overall, cases = whole["overall"], whole["cases"]
    times = [case["count"] * case["base_ns"] for case in cases]
    weighted = sum(time * case["ratio"] for time, case in zip(times, cases, strict=True))
    assert overall["ratio"] == pytest.approx(weighted / sum(times), rel=1e-4)
    assert whole["operators"] == [{"operator": "cumsum"} | overall]
    assert len(whole["results"]) == 4
    assert LONG not in opmark("report", stored, "--filter", "2000").stdout


def test_the_slower_cases_come_first_and_the_mean_is_geometric(tmp_path):
    runs = {"old": (100, 100, 100), "new": (100, 200, 400)}
    files = [
        write_results(tmp_path / name, [timed(k, "a", 8 * [t]) for k, t in enumerate(times)])
        for name, times in runs.items()
    ]
    lines = opmark("compare", *files, status=1).stdout.splitlines()
    assert [line.split()[5] for line in lines[1:4]] == ["+300.0%", "+100.0%", "+0.0%"]
    assert "Overall: slower, +100.0% [+100.0%, +100.0%], as the geometric mean of 3 cases." in lines


def test_an_edited_operator_file_is_named(tmp_path):
    def run(name, checksum):
        files = {"mine": {"file": "mine.py", "checksum": checksum}}
        return write_results(tmp_path / name, [timed(1, "a", 8 * [100])], operator_files=files)

    assert "defines mine changed" in opmark("compare", run("a", "1"), run("b", "2")).stdout
    assert "defines mine changed" not in opmark("compare", run("c", "1"), run("d", "1")).stdout


def test_a_budget_that_runs_out_does_not_pass(c_plugin):
    path = c_plugin("right(call); usleep(5000)")
    whole = compared(CASE, "-b", path, "-b", path, "--budget", 0.2, "-q", status=4)
    assert (whole["unfinished"], whole["cases"][0]["verdict"]) == (True, "inconclusive")
    assert "--budget ran out" in whole["notes"][0]
