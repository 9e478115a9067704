"""The gate never passes in silence: stalls, few rounds, and files that do not match."""

import json
import random
from pathlib import Path

import pytest
from made_up import as_json, result, timed, write_results
from support import opmark, read_lines

CASE = "cumsum/shape=5000"
BRIEFLY = ("--time", 0.1, "--threshold", "40%", "--quiet")
# Runs of the first release, whose run lines do not count their cases.
RELEASED = Path(__file__).with_name("released-runs.jsonl")


def compared(*arguments, status=0):
    return json.loads(opmark("compare", *arguments, "--format", "json", status=status).stdout)


def verdicts(*arguments, status=0):
    return [case["verdict"] for case in compared(*arguments, status=status)["cases"]]


@pytest.fixture
def napping(c_plugin):
    """A call sleeps for 200 µs, and every `period` calls for longer."""

    def build(name, period=1, stall_ms=0):
        stall = f"++calls % {period} ? 0 : {1000 * stall_ms}"
        return c_plugin(f"static int calls; right(call); usleep(200 + ({stall}))", name)

    return build


@pytest.mark.parametrize(("period", "stall_ms", "time"), [(100, 60, 0.15), (30, 25, 0.05)])
def test_rare_stalls_are_a_slowdown(napping, period, stall_ms, time, tmp_path):
    sides = ("-b", napping("old"), "-b", napping("new", period, stall_ms))
    flags = ("--time", time, "--threshold", "30%", "-q", "-o", tmp_path / "r")
    (case,) = compared(CASE, *sides, *flags, status=1)["cases"]
    assert case["new_ns"] > 1.3 * case["base_ns"]
    assert [row["fastest"] for row in as_json(tmp_path / "r")["results"]] == [True, False]


def test_the_end_of_stalls_is_a_gain(napping):
    sides = ("-b", napping("old", 60, 30), "-b", napping("new"))
    assert verdicts(CASE, *sides, *BRIEFLY) == ["faster"]


def test_same_needs_a_worker_that_lived_long(c_plugin):
    path = c_plugin("right(call)")
    (case,) = compared(CASE, "-b", path, "-b", path, *BRIEFLY)["cases"]
    assert case["verdict"] == "same"
    assert case["calls"] * case["new_ns"] > 0.01e9


def test_a_run_counts_stalls_in_its_ranks(napping, c_plugin):
    steady = c_plugin("right(call); usleep(500)", "steady")
    done = opmark("run", CASE, "-b", napping("stalling", 200, 300), "-b", steady, "--format=json")
    stalling, steady = json.loads(done.stdout)["results"]
    assert (stalling["stalls"], steady["fastest"]) == (True, True)
    assert stalling["time_ns"] > 2 * stalling["median_ns"]


def test_untimed_calls_cannot_take_every_stall(c_plugin):
    """Calls of 6 ms alternate between warming and being timed."""
    body = "static int calls; right(call); usleep(++calls % 2 == {} ? 6000 : 16000)"
    paths = [c_plugin(body.format(k), f"p{k}") for k in (0, 1)]
    done = opmark("run", CASE, "-b", paths[0], "-b", paths[1], "--rounds", 16, "--time", 0.01,
                  "--format=json")  # fmt: skip
    for row in json.loads(done.stdout)["results"]:
        assert sum(sample > 16e6 for sample in row["samples_ns"]) >= 3


def rounds(time, count=40, stalled=(), stall=0):
    return [time * (1 + 0.001 * (k % 5)) + stall * (k in stalled) for k in range(count)]


@pytest.fixture
def pair(tmp_path):
    def write(old, new, **more):
        rows = timed(1, "a", old), timed(1, "a", new, **more)
        return [write_results(tmp_path / f"{k}", [row]) for k, row in enumerate(rows)]

    return write


@pytest.mark.parametrize(
    ("stalled", "stall", "waited", "verdict"),
    [
        ((5, 15, 25, 35), 2.2e6, 0, "slower"),
        ((9, 29), 5e6, 0, "slower"),
        (range(0, 40, 3), 1e5, 0, "inconclusive"),
        ((20,), 5e6, 0, "inconclusive"),
        ((5, 15, 25, 35), 2.2e6, 0.6, "inconclusive"),
        ((), 0, 0, "same"),
    ],
)
def test_stalls_in_stored_runs(pair, stalled, stall, waited, verdict):
    files = pair(rounds(215e3), rounds(215e3, 40, stalled, stall), waited=waited)
    assert verdicts(*files, status=int(verdict == "slower")) == [verdict]


def test_small_stalls_show_in_single_calls(pair):
    new = rounds(215e3, 40, range(0, 40, 3), 1e5)
    assert verdicts(*pair(rounds(215e3), new, p50_ns=215e3, p99_ns=2e6), status=1) == ["slower"]


@pytest.mark.parametrize("count", range(1, 9))
def test_few_rounds_show_a_large_change(pair, count):
    old = rounds(1000, count, (0,), 20000 * (count > 2))
    assert verdicts(*pair(old, rounds(8000, count)), status=1) == ["slower"]
    assert verdicts(*pair(rounds(8000, count), old)) == ["faster"]


def test_few_noisy_rounds_raise_few_alarms(tmp_path):
    noise = random.Random(1)

    def run(name):
        draws = [[1e3 * noise.lognormvariate(0, 0.2) for _ in range(5)] for _ in range(300)]
        return write_results(tmp_path / name, [timed(k, "a", each) for k, each in enumerate(draws)])

    files = run("old"), run("new")
    assert set(verdicts(*files)) == {"inconclusive"}
    assert "could not judge" in opmark("compare", *files, "--strict", status=4).stdout


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "r.jsonl"
    cases = [f"cumsum/shape={length}" for length in range(10, 16)]
    opmark("run", *cases, "-b", "a=opmark", "-b", "b=opmark", "--runs", 6, "-o", path)
    return path


@pytest.mark.parametrize(("lines", "cases"), [(1, 0), (2, 0), (5, 2), (12, 5)])
def test_a_killed_run_is_not_judged(whole, saved, lines, cases):
    cut = saved("".join(whole.read_text().splitlines(keepends=True)[:lines]))
    words = f"unfinished: it has {cases} of 6 cases"
    for old in (whole, cut):
        done = opmark("compare", old, cut, "--threshold", "9000%", status=4)
        assert words in done.stdout
        assert "could not judge" in done.stderr
    for form in ("table", "md", "json", "html"):
        assert words in opmark("report", cut, "--format", form).stdout
    assert words in opmark("report", cut, "--format", "csv").stderr
    assert opmark("report", whole).stderr == ""


def test_an_unfinished_base_leaves_cases_inconclusive(whole, saved):
    cut = saved("".join(whole.read_text().splitlines(keepends=True)[:5]))
    found = verdicts(cut, whole, "--threshold", "9000%", status=4)
    assert found == 4 * ["same"] + 8 * ["inconclusive"]


def released_runs():
    runs = []
    for line in RELEASED.read_text().splitlines(keepends=True):
        runs += [[]] * (json.loads(line)["type"] == "run")
        runs[-1].append(line)
    return runs


@pytest.mark.parametrize("lines", released_runs(), ids=["backward", "threads", "compare"])
def test_a_released_file_is_known_to_be_unfinished(saved, lines):
    assert as_json(saved("".join(lines)))["runs"][0]["finished"] is True
    for count in range(1, len(lines)):
        cut = saved("".join(lines[:count]))
        assert "unfinished" in opmark("report", cut).stdout
        opmark("compare", cut, cut, status=4)


def test_a_released_file_with_a_suites_thread_counts_is_in_doubt(saved):
    head, *rows = released_runs()[1]
    head = head.replace('"--threads","1,2",', "")
    old, new = saved("".join([head, *rows]), "old"), saved("".join([head, *rows[:-1]]), "new")
    assert "finished" not in as_json(new)["runs"][0]
    assert verdicts(old, new, status=4)[-1] == "skipped"


def test_cells_that_the_new_run_lacks(tmp_path):
    rows = [result(size, label, 100) for size in (1, 2) for label in "ab"]
    old = write_results(tmp_path / "old", rows)
    wide = ("--threshold", "900%")

    def new(kept, **run):
        return write_results(tmp_path / "new", kept, **run)

    assert verdicts(old, new(rows[:2]), *wide, status=4) == 2 * ["same"] + 2 * ["skipped"]
    assert verdicts(old, new(rows[:2], cases=1), *wide) == 2 * ["same"]
    compared(old, new(rows[:2], cases=1, shard={"index": 1, "count": 2}), *wide, status=4)
    compared(old, new(rows[::2], cases=2, missing={"b": "not installed"}), *wide, status=4)
    lacking = result(2, "b", 1, status="unsupported", lacks_operator=True)
    assert compared(old, new([*rows[:3], lacking]), *wide, "--strict", status=3)["cases"][3]["lost"]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "status"),
    [
        ("ok", "skipped", "skipped", 4),
        ("ok", "unsupported", "unsupported", 4),
        ("unsupported", "unsupported", "unsupported", 0),
        ("skipped", "skipped", "skipped", 4),
        ("unsupported", "skipped", "skipped", 4),
        ("wrong", "skipped", "skipped", 4),
        ("skipped", "ok", "inconclusive", 0),
        ("wrong", "ok", "inconclusive", 0),
        ("unsupported", "ok", "unsupported", 0),
    ],
)
def test_a_skipped_case(tmp_path, old, new, verdict, status):
    files = [
        write_results(tmp_path / name, [result(1, "a", 100), result(2, "a", 100, status=state)])
        for name, state in (("old", old), ("new", new))
    ]
    assert verdicts(*files, "--threshold", "900%", status=status) == ["same", verdict]


def test_a_live_case_that_is_skipped_is_not_judged(tmp_path):
    sides = ("-b", "opmark", "-b", "opmark", "--time", 0.01, "--threshold", "900%", "-q")
    huge = "cumsum/shape=1000000000000"
    assert verdicts(CASE, huge, *sides, "-o", tmp_path / "r", status=4) == ["same", "skipped"]
    assert read_lines(tmp_path / "r")[0]["cases"] == 2
    assert verdicts(huge, *sides, status=4) == ["skipped"]


WIDE = ("--threshold", "900%")
CELLS = [result(size, label, 100) for size in (1, 2) for label in ("mine", "peer")]


@pytest.fixture
def finished(tmp_path):
    """Writes a run that is known to have measured all its cases."""

    def write(name, rows, **run):
        cases = len({(row["case"], row["threads"]) for row in rows})
        return write_results(tmp_path / name, rows, **{"cases": cases} | run)

    return write


def not_judged(old, new):
    """The reason for exit status 4, which must be in the report and on stderr."""
    done = opmark("compare", old, new, *WIDE, status=4)
    reason = done.stderr.partition("could not judge: ")[2].strip()
    assert reason
    assert reason in done.stdout
    return reason


@pytest.mark.parametrize(
    "change",
    [
        {"backend": "renamed"},
        {"backend": "renamed", "status": "unsupported"},
        {"threads": 2},
        {"cold": True},
        {"device": "cuda"},
    ],
    ids=str,
)
def test_a_cell_that_changed_its_name_is_not_judged(finished, change):
    rows = [row | change if row["backend"] == "mine" else row for row in CELLS]
    old, new = finished("old", CELLS), finished("new", rows)
    assert "skipped a case" in not_judged(old, new)
    cases = compared(old, new, *WIDE, status=4)["cases"]
    assert [(case["backend"], case["verdict"]) for case in cases] == [
        *2 * [("peer", "same")],
        *2 * [("mine", "skipped")],
    ]


@pytest.mark.parametrize("fewer", [CELLS[:2], CELLS[1::2]], ids=["cases", "backends"])
def test_cells_that_one_run_was_not_asked_for_are_named_and_fail_strict(finished, fewer):
    whole, part = finished("whole", CELLS), finished("part", fewer)
    for files in ((whole, part), (part, whole)):
        assert f"2 cells are only in {whole}" in opmark("compare", *files, *WIDE).stdout
        assert "2 cells in only one" in opmark("compare", *files, *WIDE, "--format=csv").stderr
        assert compared(*files, *WIDE, "--strict", status=4)["unpaired"] == 2
    compared(whole, finished("same", CELLS), *WIDE, "--strict")


def test_an_old_run_that_lacks_a_shard_is_not_judged(finished, saved):
    first, second = (
        finished(f"{index}", rows, plan="p", shard={"index": index, "count": 2})
        for index, rows in ((1, CELLS[:2]), (2, CELLS[2:]))
    )
    both = saved(first.read_text() + second.read_text())
    assert f"{first} is incomplete" in not_judged(first, both)
    assert "skipped a case" in not_judged(both, first)
    for same in (first, both):
        compared(same, same, *WIDE, "--strict")


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("in_one_run", [False, True])
def test_a_cell_that_is_in_a_file_twice_is_not_judged(finished, saved, side, in_one_run):
    plain, hidden = finished("plain", CELLS), [result(1, "mine", 1e6)]
    if in_one_run:
        twice = finished("twice", hidden + CELLS)
    else:
        twice = saved(finished("earlier", hidden).read_text() + plain.read_text())
    reason = not_judged(*[(twice, plain), (plain, twice)][side])
    assert f"{twice} has several results for cumsum/dtype=float32/shape=1 (mine," in reason


@pytest.mark.parametrize(
    "flaw", [{"status": "wrang"}, {"status": ""}, {"cold": "yes"}, {"threads": 1.5}], ids=str
)
def test_a_row_that_cannot_be_understood_is_not_judged(finished, flaw):
    good = finished("good", CELLS)
    bad = write_results(good.with_name("bad"), [CELLS[0] | flaw, *CELLS[1:]], cases=2)
    for files in ((good, bad), (bad, good), (bad, bad)):
        assert "bad:2: the line is damaged" in opmark("compare", *files, *WIDE, status=4).stderr


def test_a_damaged_run_line_is_no_other_machine(finished, saved):
    good = finished("good", CELLS, machine={"cpu": "One", "cores": 2})
    bad = saved(good.read_text().replace('"cases"', '"cases', 1))
    text = opmark("compare", good, bad, *WIDE, status=4).stdout
    assert f"{bad} does not say which machine" in text
    assert "different machines" not in text + opmark("report", good, bad).stdout


@pytest.mark.parametrize("others", [(), ("cumsum/shape=9",)])
def test_a_strict_run_does_not_pass_over_skipped_cells(others):
    run = ("run", "cumsum/shape=1000000000000", *others, "-b", "opmark", "--runs", 1)
    assert "1 cell was skipped" in opmark(*run, "--strict", status=4).stderr
    assert "skipped" in opmark(*run).stdout
