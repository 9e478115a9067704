"""A program written against an earlier release keeps working."""

import pytest
from interface import RELEASED, promises


@pytest.fixture(scope="module")
def today():
    return promises()


def test_no_released_promise_is_broken(today):
    assert sorted(set(RELEASED.read_text().splitlines()) - today) == []


def test_additions_are_recorded(today):
    new = sorted(today - set(RELEASED.read_text().splitlines()))
    assert new == [], "run: PYTHONPATH=build/python build/venv/bin/python tests/interface.py"
