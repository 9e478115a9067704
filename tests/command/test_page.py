"""The HTML report: its data, and how it behaves in headless Chromium."""

import json
import re
import shutil
import subprocess

import pytest
from browser import Browser
from made_up import NOISE, result, write_results
from support import opmark, read_lines, refusal

HOSTILE = "=</script><img src=x onerror=alert(1)><!--'\"$(x) `y`|,{{data}}"
# These are left out of the run with sanitizers, where they would show nothing new.
in_browser = pytest.mark.needs_package


def page_of(*paths):
    page = paths[0].with_suffix(".html")
    opmark("report", *paths, "-o", page)
    return page


def commands(path):
    data = re.search(r'id="data".*?>(.*?)</script>', page_of(path).read_text())[1]
    return [row["command"] for group in json.loads(data)["groups"] for row in group["rows"]]


def shell_words(command):
    script = f"opmark() {{ printf '%s\\0' \"$@\"; }}; {command}"
    return subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]


def test_a_command_measures_its_cell_again(tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    flags = ("-b", "it's; $HOME=opmark", "--threads", 2, "--seed", 7, "--runs", 2)
    opmark("run", "cumsum/shape=99", *flags, "-o", first)
    (command,) = commands(first)
    opmark(*shell_words(command), "--runs", 2, "-o", second)
    (head, cell), (_, original) = read_lines(second), read_lines(first)
    assert head["seed"] == 7
    assert all(cell[key] == original[key] for key in ("case", "backend", "threads", "device"))


def test_a_command_has_the_interpreter_only_if_the_run_had(tmp_path):
    names = {"old": "torch", "torch": "torch", "my": "a b/my.py", HOSTILE: "opmark"}
    path = write_results(
        tmp_path / "r.jsonl",
        [result(1, label, 100, device="cuda", cold=True) for label in names],
        backends=[{"label": label, "name": name, "python": "p"} for label, name in names.items()],
        command=["opmark", "run", "--backend=old=torch@a/python", "--device", "cuda:1"],
    )
    words = [shell_words(command) for command in commands(path)]
    specs = ["old=torch@a/python", "torch", "a b/my.py", f"{HOSTILE}=opmark"]
    assert [each[3] for each in words] == specs
    assert words[0][4:] == ["--threads", "1", "--device", "cuda:1", "--seed", "0", "--cold"]


def test_the_page_has_the_licence_and_a_full_disk_is_an_error(tmp_path):
    path = write_results(tmp_path / "r.jsonl", [result(1, "a", 100)])
    assert "Permission is hereby granted" in page_of(path).read_text()
    assert "No space left" in refusal("report", path, "--format=html", "-o", "/dev/full")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    browser = Browser("chromium", tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def tab(chromium):
    """No page may raise an error, open a dialog, or ask for anything but itself."""
    yield chromium
    troubles = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")
    assert chromium.seen(*troubles) == []
    assert len(chromium.seen("Network.requestWillBeSent")) == 1


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """Backend a takes a quarter of b's time, and only a gains from threads. Day 2 is slower."""
    folder = tmp_path_factory.mktemp("runs")

    def run(day, scale):
        rows = [
            result(size, backend, scale * size * time, threads=threads, error=error)
            for size in (100, 10000)
            for threads, backend, time, error in (
                (1, "a", 2, 0),
                (1, "b", 8, 1e-6),
                (2, "a", 1, 0),
                (2, "b", 8, 1e-6),
            )
        ]
        return write_results(folder / f"{day}.jsonl", rows, started=f"2026-01-0{day}")

    return page_of(run(2, 2), run(1, 1))


def series(tab, chart):
    points = "[each.label, each.data.map(({x, y}) => [x, y])]"
    return dict(tab.value(f"Chart.getChart('{chart}').data.datasets.map((each) => {points})"))


@in_browser
def test_each_part_shows_the_right_figures(tab, two_runs):
    tab.open(two_runs)
    assert tab.texts("#headline") == ["a is the fastest in 4 of 4 cases."]
    assert tab.texts("#winners .heat") == [f"{x}.00\u00d7" for x in (1, 4, 1, 8)]
    assert tab.texts("#heat .heat") == 2 * ["1.00\u00d7", "5.66\u00d7"]
    throughput = series(tab, "throughput")
    assert throughput["b"] == [[800, 0.5], [800, 0.5], [80000, 0.5], [80000, 0.5]]
    assert throughput["limit, 1 thread"] == [[800, 16], [80000, 1600]]
    assert series(tab, "scaling")["a"] == [[1, 1], [2, pytest.approx(2)]]
    assert series(tab, "case-scaling")["b"] == [[1, 1], [2, 1]]
    assert series(tab, "accuracy")["b"][0] == [4, 1e-6]
    assert [x for x, _ in series(tab, "rounds")["a"]] == [40000 * noise for noise in NOISE]
    assert series(tab, "history")["a"] == [[0, 20000], [1, 40000]]
    assert tab.value("document.getElementById('roofline-card').hidden")  # no case has flops


@in_browser
def test_the_roofline_has_a_point_per_cell_and_a_roof_per_dtype_and_threads(tab, tmp_path):
    def row(size, threads, dtype, peak, **more):
        """Has 50 flops per byte, and reaches half the peak. A copy moves 8 GB/s."""
        flops = 400 * size
        limits = {"memory_ns": size, "compute_ns": flops / peak, "limit_ns": flops / peak}
        figures = {"flops": flops, "flops_dtype": dtype, "limit": "compute", **limits, **more}
        return result(size, "a", 2 * flops / peak, threads=threads, **figures)

    rows = [row(100, 1, "float32", 80), row(100, 2, "float32", 160), row(200, 1, "float64", 40)]
    rows += [result(300, "a", 100), result(400, "a", 100, flops=9, device="cuda", limit="copy")]
    tab.open(page_of(write_results(tmp_path / "r.jsonl", rows)))
    drawn = series(tab, "roofline")
    assert sorted(drawn.pop("a")) == [[50, 20], [50, 40], [50, 80]]
    assert {name: corners[1] for name, corners in drawn.items()} == {
        "float32, 1 thread: 80 GFLOP/s": [10, 80],
        "float32, 2 threads: 160 GFLOP/s": [20, 160],
        "float64, 1 thread: 40 GFLOP/s": [5, 40],
    }
    assert [800, 8] in series(tab, "throughput")["limit, 2 threads"]
    assert tab.texts("#rows td").count("compute") == 3


@in_browser
def test_the_keyboard_sorts_filters_opens_and_copies(tab, two_runs):
    tab.open(two_runs)
    tab.focus("#search")
    tab.call("Input.insertText", text="SHAPE=100")
    tab.press("Tab")
    tab.press("ArrowDown")
    assert tab.texts("#rows td:nth-child(3)") == 4 * ["●a"]
    tab.focus("#rows th:nth-child(5) button")
    tab.press("Enter")
    assert tab.texts("#rows td:nth-child(5)") == ["200 ns", "400 ns", "20.0 µs", "40.0 µs"]
    assert tab.texts("[aria-sort=ascending]") == ["Time"]
    tab.focus("#rows td button")
    tab.press("Enter")
    assert tab.texts(":focus #detail-case") == ["cumsum/dtype=float32/shape=100"]
    tab.press("Tab")
    tab.press("Enter")
    tab.call("Browser.grantPermissions", permissions=["clipboardReadWrite"])
    assert tab.value("navigator.clipboard.readText()") == (
        "opmark run cumsum/dtype=float32/shape=100 -b a --threads 2 --device cpu --seed 0"
    )


@in_browser
def test_the_charts_follow_the_theme(tab, two_runs):
    colours = "[getComputedStyle(document.body).color, Chart.getChart('rounds').options.color]"
    tab.open(two_runs, "dark")
    dark = tab.value(colours)
    tab.focus("#theme")
    tab.press("ArrowDown")
    for in_dark, in_light in zip(dark, tab.value(colours), strict=True):
        assert int(re.search(r"\d+", in_dark)[0]) > 128 > int(re.search(r"\d+", in_light)[0])


@in_browser
def test_users_text_stays_text(tab, tmp_path):
    rows = [result(1, HOSTILE, 100, name=HOSTILE, count=2, trace_ns=900)]
    rows += [result(1, "b", 1, status="wrong", reason=HOSTILE)]
    trace = {"file": HOSTILE, "total_ns": 1000, "covered_ns": 900}
    tab.open(page_of(write_results(tmp_path / "r.jsonl", rows, traces=[trace])))
    assert tab.texts("img") == []
    assert tab.texts("#rows .failed") == [f"wrong: {HOSTILE}"]
    assert tab.texts("#headline strong") == [HOSTILE]
    assert tab.texts("#sheets h2")[0] == f"Where the time goes in {HOSTILE}: 1 thread"


@in_browser
def test_a_models_chart_splits_each_bar_at_the_limit(tab, tmp_path):
    rows = [result(9, b, t, count=3, limit_ns=40) for b, t in [("torch", 100), ("quick", 60)]]
    tab.open(page_of(write_results(tmp_path / "r.jsonl", rows)))
    for number in (0, 1):
        datasets = f"Chart.getChart('model-chart-{number}').data.datasets"
        drawn = tab.value(f"{datasets}.map((each) => [each.label, each.data[0].x])")
        assert drawn == [
            ["at the limit", [0, 120]],
            ["above the limit", [120, 300]],
            ["quick", 180],
        ]
    assert tab.texts("#sheets .command button") == ["Copy"]


@in_browser
@pytest.mark.parametrize(
    ("rows", "headline"),
    [([], "No case has finished."), ([result(1, "a", 1, status="crashed")], "No result is ok.")],
)
def test_a_page_without_times_says_so(tab, tmp_path, rows, headline):
    tab.open(page_of(write_results(tmp_path / "r.jsonl", rows)))
    assert tab.texts("#headline") == [headline]


@in_browser
def test_20000_rows_make_a_small_document(tab, tmp_path):
    sizes = range(1, 5001)
    rows = [result(n, b, n + 100 * k, error=1e-7) for n in sizes for k, b in enumerate("abcd")]
    tab.open(page_of(write_results(tmp_path / "r.jsonl", rows)))
    assert tab.texts("#position") == ["1 to 30 of 20,000 results"]
    assert tab.value("document.querySelectorAll('*').length") < 2000
    tab.focus("#next")
    tab.press("Enter")
    assert tab.texts("#position") == ["31 to 60 of 20,000 results"]
    tab.focus("#search")
    tab.call("Input.insertText", text="shape=4999")
    assert tab.texts("#position") == ["1 to 4 of 4 results"]
