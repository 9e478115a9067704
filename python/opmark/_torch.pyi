"""The C side of opmark.torch. A kernel stays registered while the object for it lives."""

from collections.abc import Container

def load(library: bytes, /) -> None:
    """Finds libtorch's functions, or raises AttributeError."""

def start_probe(fall_through: object, /) -> object:
    """Checks this result of get_kernel, and registers the CPU kernel of opmark::probe."""

def end_probe() -> None:
    """Raises AttributeError unless a call of opmark::probe has found what it expects."""

def configure(
    tensor: type, parameter: type, faster_products: Container[str], has_mkl: bool, /
) -> None: ...
def slots() -> list[tuple[str, str, str, int]]:
    """For each: its overload, its dispatch key, its arguments, and the calls taken so far."""

def register(slot: int, original: object, /) -> object:
    """`original` is from get_kernel, and gets the calls that we decline."""

def choose(signatures: bytes | None, /) -> None:
    """Takes only these calls: a count and then that many sorted signatures, all of 64 bits."""

def rehearse(threads: int, /) -> list[tuple[int, str]]:
    """Starts a rehearsal on this thread, or with 0 none. Returns what the last one has noted:
    signatures, with their operators' names."""
