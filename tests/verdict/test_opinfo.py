"""A seeded part of the sweep in opinfo.py, through the command."""

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")

from opinfo import supported, sweep  # noqa: E402


def test_pytorchs_own_samples_verify():
    report = sweep(supported(torch.float32, share=0.08), backward=True)
    faults = {name: faults[0] for name, (faults, _) in report.items() if faults}
    assert len(report) > 40
    assert len(faults) <= 0.1 * len(report), faults
    assert [each for each in faults.values() if each.startswith(("wrong", "crashed"))] == []
