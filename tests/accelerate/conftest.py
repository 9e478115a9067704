import importlib.util

import pytest

# These tests import both at their top.
if not (importlib.util.find_spec("torch") and importlib.util.find_spec("opmark")):
    collect_ignore_glob = ["test_*.py"]


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.needs_package)


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True, scope="session")
def _without_matrix_instructions():
    """Products in 16 bits are then taken on every CPU."""
    from opmark.torch import _host

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_host, "cpu_flags", set)
        _host.connect.cache_clear()
        yield
    _host.connect.cache_clear()
