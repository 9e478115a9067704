"""What memory costs a backend does not depend on the cases before. Nothing here is timed."""

from pathlib import Path

import pytest
from support import cells

pytestmark = pytest.mark.needs_package  # and a build without sanitizers, which replace malloc

BRIEFLY = ("--runs", 12, "--warmup", 3, "--time", 0.001, "--threads", 1)
SPECTRUM = "rfftn/dtype=float64/shape=256x512/out=fresh"
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


@pytest.mark.parametrize(
    "before", [(), ("cumsum/shape=1500000/out=fresh",)], ids=["alone", "after"]
)
def test_temporaries_cost_no_page_faults(before):
    backends = ("-b", "numpy", "-b", "opmark-py", "-b", "opmark")
    results = cells(*before, SPECTRUM, *backends, *BRIEFLY)[-3:]
    assert [cell["page_faults"] < 1 for cell in results] == [True] * 3
    assert 3e6 < results[0]["peak_bytes"] < 3.6e6  # the input, the output and one temporary


def test_page_faults_are_counted_per_call(plugin, c_plugin):
    in_python = plugin("""
        import mmap
        def transpose(x, out, *, perm):
            mmap.mmap(-1, 50 * mmap.PAGESIZE)[:: mmap.PAGESIZE] = bytes(50)
            right(x, out, perm)
        """)
    in_c = c_plugin(
        """const int page = getpagesize();
        char *pages = mmap(0, 50 * page, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        for (int k = 0; k < 50; k++) pages[k * page] = 1;
        munmap(pages, 50 * page); right(call)""",
        before="#include <sys/mman.h>",
    )
    for case, path in (("transpose/shape=9x9", in_python), ("cumsum/shape=9", in_c)):
        (cell,) = cells(case, "-b", path, *BRIEFLY, "--rounds", 3)
        assert cell["page_faults"] == pytest.approx(50, abs=2)


# The case of length 7 leaves a hole of 60 MB beneath a block that stays.
FRAGMENTING = """
    static void *volatile blocks[3];
    if (call->inputs[0].shape[0] == 7 && !blocks[0]) {
        for (int k = 0; k < 3; k++) blocks[k] = malloc(30 << 20);
        free(blocks[0]), free(blocks[1]);
    }
    char *volatile large = malloc(40 << 20);
    for (int k = 0; k < 40; k++) large[k << 20] = 1;
    free(large);
    right(call)"""


def test_a_hole_from_an_earlier_case_spares_no_page_faults(c_plugin):
    cases = [f"cumsum/shape={length}" for length in (6, 7, 8)]
    first, _, last = cells(
        *cases, "-b", c_plugin(FRAGMENTING), "--runs", 3, "--time", 0.001, "--warmup", 0
    )
    assert last["page_faults"] == pytest.approx(first["page_faults"], rel=0.5)
    assert first["page_faults"] > 0


@pytest.mark.skipif(not HUGE_PAGES.exists(), reason="needs transparent huge pages")
def test_pytorch_asks_for_huge_pages(plugin):
    pytest.importorskip("torch")
    path = plugin("""
        import torch
        def transpose(x, out, *, perm):
            tensor = torch.empty(1 << 24)
            middle, inside = tensor.data_ptr() + (1 << 25), False
            for line in open("/proc/self/smaps"):
                first = line.split()[0]
                if "-" in first:
                    start, end = (int(bound, 16) for bound in first.split("-"))
                    inside = start <= middle < end
                elif inside and first == "VmFlags:":
                    raise NotImplementedError(line)
        """)
    cell, _ = cells("transpose/shape=2", "-b", path, "-b", "opmark", *BRIEFLY)
    assert "hg" in cell["reason"].split()


@pytest.mark.parametrize("backend", ["opmark", "torch"])
def test_the_heap_has_stopped_growing_before_the_first_sample(backend):
    pytest.importorskip("torch")
    (cell,) = cells("aten.gelu/self=128x3072", "-b", backend, "--runs", 3, "--threads", 1)
    assert cell["page_faults"] < 1
