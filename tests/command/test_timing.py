"""What a figure includes. A busy machine only makes calls longer, so no test here needs a call to
be nearly as quick as it could be."""

import os
import statistics
import time

import pytest
from support import cells, opmark

CASE = "transpose/shape=40x30"
MS = 1e6


@pytest.mark.parametrize(
    "ending",
    ["worker.join()", "return worker"],
    ids=["waits for its thread", "returns before its thread ends"],
)
def test_time_is_wall_time_to_the_end_of_the_work(plugin, ending):
    path = plugin(f"""
        def transpose(x, out, *, perm):
            worker = threading.Thread(target=lambda: (time.sleep(0.02), right(x, out, perm)))
            worker.start()
            {ending}
        """)
    start = time.monotonic_ns()
    (cell,) = cells(CASE, "-b", path, "--runs", 6)
    assert cell["median_ns"] >= 20 * MS
    assert cell["mean_ns"] * cell["calls"] < time.monotonic_ns() - start
    assert cell["gb_per_s"] == pytest.approx(9600 / cell["time_ns"], rel=1e-3)


def test_work_left_running_is_wrong(plugin):
    path = plugin("""
        def transpose(x, out, *, perm):
            threading.Timer(60, right, (x, out, perm)).start()
        """)
    assert cells(CASE, "-b", path, "--runs", 6)[0]["status"] == "wrong"


def test_compiling_is_reported_apart(plugin):
    path = plugin("""
        def transpose(x, out, *, perm):
            time.sleep(0 if calls else 0.3)
            right(x, out, perm)
        """)
    (cell,) = cells(CASE, "-b", path, "--time", 0.02)
    assert cell["first_call_ns"] >= 300 * MS > cell["median_ns"]


def test_a_view_is_timed_through_to_its_copy(plugin):
    path = plugin("def transpose(x, out, *, perm): return x.transpose(perm)")
    (cell,) = cells("transpose/shape=2000x2000", "-b", path, "--runs", 6)
    assert cell["status"] == "ok"
    assert cell["gb_per_s"] < 1000


def speeding_up(plugin, pauses):
    """The cell of a plug-in whose calls sleep for pauses[n] seconds once its input has changed n
    times, and not at all after that. The input changes a few times before the rounds, and then
    once per round."""
    path = plugin(f"""
        pauses, seen = {pauses}, set()
        def transpose(x, out, *, perm):
            seen.add(x.tobytes())
            if len(seen) <= len(pauses):
                time.sleep(pauses[len(seen) - 1])
            right(x, out, perm)
        """)
    (cell,) = cells(CASE, "-b", path, "--rounds", 24, "--time", 0.005, "--warmup", 0)
    return cell


def test_after_a_slow_start_the_rounds_are_run_again(plugin):
    samples = speeding_up(plugin, 19 * [0.05])["samples_ns"]
    assert len(samples) == 24
    assert statistics.median(samples[:6]) < 50 * MS


def test_a_backend_that_keeps_getting_faster_is_marked(plugin):
    assert speeding_up(plugin, 19 * [0.1] + 24 * [0.03])["unsettled"]


def test_the_thread_count_in_force_is_recorded(plugin, tmp_path):
    path = plugin("""
        def set_threads(count): return 1
        def transpose(x, out, *, perm): right(x, out, perm)
        """)
    run = (CASE, "-b", path, "-b", "opmark", "--threads", "1,2", "--runs", 1, "-o", tmp_path / "r")
    counts = [(cell["threads"], cell["threads_in_force"]) for cell in cells(*run)]
    assert counts == [(1, 1), (1, 1), (2, 1), (2, 2)]
    assert opmark("report", tmp_path / "r").stdout.count("on 1 thread") == 1


def test_more_threads_than_cores_is_marked():
    one, many = cells(CASE, "-b", "opmark", "--threads", f"1,{os.cpu_count() + 1}", "--runs", 2)
    assert (one.get("oversubscribed"), many.get("oversubscribed")) == (None, True)


def test_one_sample_has_no_spread():
    run = (CASE, "-b", "opmark", "--runs", 10, "--rounds", 1)
    (cell,) = cells(*run)
    assert (len(cell["samples_ns"]), cell["calls"], cell["iqr_ns"]) == (1, 10, None)
    assert "unknown" in opmark("run", *run).stdout


def test_warmup_and_runs_are_counted_and_percentiles_are_per_call(plugin, tmp_path):
    path = plugin(f"""
        def transpose(x, out, *, perm):
            right(x, out, perm)
            time.sleep(0.05 if calls % 17 == 0 else 0.001)
            open({str(tmp_path / "calls")!r}, "w").write(str(calls))
        """)
    (cell,) = cells(CASE, "-b", path, "--warmup", 300, "--runs", 100)
    # The first call, the warm-up, and then some to check the plug-in and to warm up each sample.
    untimed = int((tmp_path / "calls").read_text()) - 100
    assert 301 <= untimed < 10 * 300  # the warm-up is not repeated in each of the 20 rounds
    assert cell["calls"] == 100
    assert cell["p50_ns"] < 50 * MS <= cell["p99_ns"]


def test_peak_bytes_counts_temporaries(plugin):
    path = plugin("""
        def transpose(x, out, *, perm):
            np.ones(100_000_000, np.uint8)
            right(x, out, perm)
        """)
    (cell,) = cells(CASE, "-b", path, "--runs", 1)
    assert 95e6 < cell["peak_bytes"] < 110e6


def test_backends_take_turns_on_the_same_changing_inputs(plugin, tmp_path):
    source = f"""
        def transpose(x, out, *, perm):
            right(x, out, perm)
            with open({str(tmp_path / "log")!r}, "a") as log:
                print(__file__[-4], x.view(np.uint32).sum(), file=log)
        """
    a, b = plugin(source, "a"), plugin(source, "b")
    cells(CASE, "-b", a, "-b", b, "--runs", 12, "--warmup", 0)
    calls = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    by_input = {}
    for backend, total in calls:
        by_input[total] = by_input.get(total, "") + backend
    rounds = [order for order in by_input.values() if order in ("ab", "ba")]
    assert len(rounds) >= 11  # the last round's inputs serve the final checks too
    assert set(rounds) == {"ab", "ba"}


def test_the_seed_decides_the_inputs(plugin):
    path = plugin("def transpose(x, out, *, perm): raise NotImplementedError(x.tobytes().hex())")
    seen = [cells(CASE, "-b", path, "--seed", seed, status=2)[0]["reason"] for seed in (5, 5, 6)]
    assert seen[0] == seen[1] != seen[2]
