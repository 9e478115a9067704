"""Where `make peers` has put each framework."""

import pytest
from support import BUILD


def interpreter(backend):
    is_with_torch = backend in ("numpy", "onnxruntime", "torch-compile")
    folder = BUILD / "peers" / ("torch" if is_with_torch else backend)
    if not (folder / ".complete").exists():
        pytest.skip("needs `make peers`")
    return folder / "bin/python"
