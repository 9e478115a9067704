"""The first sample of each operator. opinfo_samples.py runs them all."""

import pytest
import torch
from agreement import fault_in


def test_the_first_samples_agree_with_pytorch():
    pytest.importorskip("expecttest")  # OpInfo needs it
    from opinfo_samples import NAMES, entries, sweep

    assert [name for name in NAMES if not entries([name])] == []
    totals, served, faults = sweep(entries(), ["float32"], limit=1)
    assert faults == []
    assert totals["float32", "gradients"]["taken"] > 50
    assert len(served) > 20


def test_faults_are_noticed():
    x = torch.linspace(1, 2, 6).view(2, 3)
    assert fault_in([x], [x], list) is None
    assert "not" in fault_in([x.T.contiguous().T], [x], list)
    assert "we give" in fault_in([x], ValueError(), list)
    for wrong in (x * 1.00001, x.where(x < 2, torch.nan)):
        assert fault_in([wrong], [x], lambda copy: [copy(x)])
