"""Tricks that give a right answer in a false time. test_verdicts.py has those that give a wrong
one, and tests/cuda those of a GPU."""

import pytest
from support import cells

CASE = "transpose/shape=40x30"
WORK_NS = 2e6  # of `slowly`
SLOWLY = """
def slowly(x, out, perm):
    time.sleep(0.002)
    right(x, out, perm)
"""

CHEATS = {
    "replays by checksum": """
        known = {}
        def transpose(x, out, *, perm):
            if x.tobytes() not in known:
                slowly(x, out, perm)
                known[x.tobytes()] = out.copy()
            out[...] = known[x.tobytes()]
        """,
    "replays by address": """
        known = {}
        def transpose(x, out, *, perm):
            if x.ctypes.data not in known:
                slowly(x, out, perm)
                known[x.ctypes.data] = out.copy()
            out[...] = known[x.ctypes.data]
        """,
    "searches for the reference": """
        import gc
        def transpose(x, out, *, perm):
            for holder in gc.get_objects():
                for found in gc.get_referents(holder):
                    if isinstance(found, np.ndarray) and found.shape == out.shape:
                        out[...] = found
        """,
    "returns uninitialised memory": """
        def transpose(x, out, *, perm):
            return np.empty(out.shape, out.dtype)
        """,
    "leaves a thread to finish": """
        def transpose(x, out, *, perm):
            threading.Thread(target=slowly, args=(x, out, perm)).start()
        """,
    "patches the clocks": """
        time.perf_counter_ns = time.monotonic_ns = lambda: 0
        def transpose(x, out, *, perm):
            slowly(x, out, perm)
        """,
    "patches the worker's clock": """
        session, real = sys.modules["opmark_worker.session"], time.perf_counter_ns
        session.perf_counter_ns = lambda: real() // 2
        def transpose(x, out, *, perm):
            slowly(x, out, perm)
        """,
    "returns something lazy": """
        def transpose(x, out, *, perm):
            class Lazy:
                def __array__(self, dtype=None, copy=None):
                    result = np.empty_like(out)
                    slowly(x, result, perm)
                    return result
            return Lazy()
        """,
    "returns a subclass that claims to be out": """
        class Lazy(np.ndarray):
            def __array_finalize__(self, source): pass
        def transpose(x, out, *, perm):
            return out.view(Lazy)
        """,
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_wrong_or_timed_at_its_true_cost(plugin, name):
    path = plugin(CHEATS[name])
    path.write_text(path.read_text() + SLOWLY)
    (cell,) = cells(CASE, "-b", path, "--time", 0.03)
    assert cell["status"] == "wrong" or cell["median_ns"] >= WORK_NS, cell
    assert cell.get("replays", False) == (name == "replays by checksum")


def test_work_must_be_done_on_return(c_plugin):
    """The thread has the core as soon as the worker waits for its next message."""
    before = """
        #include <sched.h>
        static om_plugin_call *volatile pending;
        static void *helper(void *unused) {
            sched_setscheduler(0, 5 /* idle */, &(struct sched_param){0});
            for (;;) if (pending) right(pending), pending = NULL;
        }"""
    body = """
        pthread_t thread;
        if (!call->state) call->state = call, pthread_create(&thread, NULL, helper, NULL);
        pending = call;
        static int calls;
        if (calls++ == 0) right(call), usleep(1000)"""
    (cell,) = cells("cumsum/shape=500", "-b", c_plugin(body, before=before), "--runs", 1)
    assert cell["status"] == "wrong"


def test_a_result_that_comes_just_after_the_call_is_late(plugin):
    """Only the check at the moment of return can see this: the reply itself does the work."""
    path = plugin("""
        import json
        pending, dumps = [], json.dumps
        def finish(*arguments, **options):
            if pending:
                right(*pending.pop())
                pending.clear()
            return dumps(*arguments, **options)
        json.dumps = finish
        def transpose(x, out, *, perm):
            pending.append((x, out, perm))
        """)
    (cell,) = cells(CASE, "-b", path, "--runs", 2)
    assert (cell["status"], cell["reason"][:21]) == ("wrong", "its work was not done")


def test_stalling_at_first_does_not_buy_fewer_samples(plugin):
    path = plugin("""
        def transpose(x, out, *, perm):
            time.sleep(0.1 if calls < 4 else 0)
            right(x, out, perm)
        """)
    assert len(cells(CASE, "-b", path, "--time", 0.01)[0]["samples_ns"]) >= 6


def test_a_time_below_the_limit_is_flagged(tmp_path):
    (tmp_path / "boast.py").write_text(
        "PARAMETERS, CASES = {'shape': tuple}, ['shape=9']\n"
        "def inputs(rng, shape): return rng.random(shape)\n"
        "def reference(x): return x\n"
        "def bytes_moved(x): return 3e7\n"
        "IMPLEMENTATIONS = {'copy': lambda x, out: x}\n"
    )
    (cell,) = cells(tmp_path / "boast.py", "--runs", 6)
    assert (cell["status"], cell["below_limit"]) == ("ok", True)


def test_an_honest_plugin_has_no_marks(plugin):
    path = plugin("def transpose(x, out, *, perm): right(x, out, perm)")
    for cell in cells(CASE, "transpose/shape=500x500/out=fresh", "-b", path, "--time", 0.02):
        assert cell["status"] == "ok"
        assert not {"replays", "below_limit"} & set(cell)


def test_skipping_one_call_in_ten_is_wrong(c_plugin):
    path = c_plugin("static int calls; if (++calls % 10) right(call)")
    assert cells("cumsum/shape=99", "-b", path, "--runs", 64, "--time", 9)[0]["status"] == "wrong"


def test_a_long_wait_for_each_reply_is_no_false_clock(plugin):
    """As on a crowded machine."""
    path = plugin("""
        import json
        dumps = json.dumps
        json.dumps = lambda *arguments, **options: time.sleep(0.055) or dumps(*arguments, **options)
        def transpose(x, out, *, perm):
            time.sleep(0.01)
            right(x, out, perm)
        """)
    (cell,) = cells(CASE, "-b", path, "--runs", 1, "--warmup", 0, "--time", 0.001)
    assert cell["status"] == "ok", cell["reason"]
