"""Opens what the caller has sent."""

from __future__ import annotations

import io
import linecache
import pickle
import sys
from pathlib import Path
from typing import Any, Callable


class _Eager(pickle.Unpickler):
    """Leaves out torch.compile, which would compile again for each dtype."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch._dynamo.eval_frame", "optimize"):
            return lambda *_, **__: lambda function: function
        return super().find_class(module, name)


class Parcel:
    def __init__(self, path: str, is_eager: bool = False) -> None:
        self.unpickler = _Eager if is_eager else pickle.Unpickler
        self.pickled_function = Path(path).read_bytes().partition(b"\n")[2]
        self.context: dict[str, Any] = pickle.loads(Path(path).with_name("context").read_bytes())
        sys.path[:] = self.context["path"]
        linecache.cache.update(self.context["sources"])
        with Path(path).with_name("arguments").open("rb") as file:
            self.arguments: tuple[tuple[Any, ...], dict[str, Any]] = pickle.load(file)
        self.function = self.new_function()
        torch, settings = sys.modules.get("torch"), self.context["torch"]
        if torch and settings:
            torch.set_grad_enabled(settings["grad"])
            torch.set_default_dtype(getattr(torch, settings["dtype"]))
            torch.set_float32_matmul_precision(settings["matmul"])

    def new_function(self) -> Callable[..., Any]:
        """A copy that has never been called, and so has cached nothing."""
        function: Callable[..., Any] = self.unpickler(io.BytesIO(self.pickled_function)).load()
        return function
