"""The dense kernels must stay short enough to reach the speed of a GPU's memory."""

import re
import runpy

import pytest
from support import BUILD, ROOT

LIBRARY = BUILD / "libopmark_cuda.so"
ALIGNED = {
    "tiles": r"copy_tiles<.*, (2|4|8|16)>",
    "planes": r"copy_planes<.*, true, \w+>",
    "comparisons": r"run_flat<bool|compare_tiles",
    "uniforms": r"draw_dense<Uniform<float>, float",
    "lines": r"scan_along<Types<(float|double|int),.*, [12]>",
    "columns": r"scan_across<Types<(float|double|int),",
}

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="this build has no CUDA")


@pytest.fixture(scope="module")
def kernels():
    return runpy.run_path(str(ROOT / "scripts/gpu_kernels.py"))["kernels_of"](LIBRARY)


@pytest.mark.parametrize("family", ALIGNED)
def test_aligned_kernels_can_be_bound_by_memory(kernels, family):
    chosen = [kernel for kernel in kernels if re.search(ALIGNED[family], kernel.name)]
    assert chosen
    assert [k for k in chosen if not 1 < k.per_byte <= 7 or k.spills or k.occupancy < 0.5] == []
