"""FFTW's rows say which of its searches finished."""

import pytest
from support import BUILD, cells

pytestmark = pytest.mark.skipif(
    not (BUILD / "opmark-fftw.so").exists(), reason="needs `make peers`"
)


@pytest.fixture
def method(tmp_path):
    def plan(case, *flags):
        env = {"XDG_CACHE_HOME": str(tmp_path)}
        (cell,) = cells(case, "-b", "fftw", "--runs", 1, *flags, env=env)
        assert cell["status"] == "ok", cell["reason"]
        return cell["method"]

    return plan


@pytest.mark.parametrize("case", ["fftn/shape=16x6/axes=0", "irfftn/shape=4x5"])
def test_a_small_transform_gets_the_patient_plan(method, case):
    assert method(case, "--timeout", 600) == "FFTW_PATIENT"
    assert method(case, "--timeout", 2) == "FFTW_PATIENT"  # from the wisdom


def test_a_large_transform_gets_the_measured_plan(method):
    assert method("fftn/shape=150000x8/axes=1") == "FFTW_MEASURE"


def test_a_search_that_ran_out_of_time_is_not_called_measured(method):
    for _ in range(2):  # the second finds the first one's wisdom
        assert method("fftn/shape=120960", "--timeout", 2).startswith("FFTW_ESTIMATE")
