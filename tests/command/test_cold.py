"""With --cold, each call works on another copy of the tensors."""

from support import cells

CASES = ("cumsum/shape=30000", "sample_exponential/shape=3000/lam=1,2", "fftn/shape=500/out=fresh")


def test_every_kind_of_backend_stays_right():
    results = cells(*CASES, "-b", "opmark", "-b", "numpy", "--cold", "--rounds", 2)
    assert {(cell["status"], cell["cold"]) for cell in results} == {("ok", True)}


def test_no_copy_is_used_twice_in_a_batch_and_all_hold_the_same_inputs(plugin, tmp_path):
    path = plugin(f"""
        log = open({str(tmp_path / "log")!r}, "w", buffering=1)
        def transpose(x, out, *, perm):
            print(x.ctypes.data, out.ctypes.data, hash(x.tobytes()), file=log)
            right(x, out, perm)
        """)
    cells("transpose/shape=9x9", "-b", path, "--cold", "--runs", 63, "--rounds", 1, "--warmup", 0)
    calls = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    batches = [calls[start : start + 64] for start in range(1, len(calls) - 63)]
    assert any(
        [len(set(column)) for column in zip(*batch, strict=True)] == [64, 64, 1]
        for batch in batches
    )


def test_working_on_only_some_copies_is_wrong(c_plugin, plugin):
    lazy = c_plugin(
        "static void *first; if (!first) first = call->outputs[0].data;"
        "if (first == call->outputs[0].data) right(call)",
    )
    also_lazy = plugin(
        """
        seen = []
        def cumsum(x, out, **_):
            seen.append(x.ctypes.data)
            if x.ctypes.data == seen[0]:  # the copy that is checked
                np.cumsum(x, out=out)
        """,
        "other",
    )
    for cell in cells("cumsum/shape=99", "-b", lazy, "-b", also_lazy, "--cold", "--rounds", 2):
        assert "copies of its output" in cell["reason"]
