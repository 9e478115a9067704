# The C side of opmark.torch. A kernel stays registered while the object for it lives.

from collections.abc import Container

# Finds libtorch's functions, or raises AttributeError.
def load(library: bytes, /) -> None: ...

# Checks this result of get_kernel, and registers the CPU kernel of opmark::probe.
def start_probe(fall_through: object, /) -> object: ...

# Raises AttributeError unless a call of opmark::probe has found what it expects.
def end_probe() -> None: ...
def configure(
    tensor: type, parameter: type, faster_products: Container[str], has_mkl: bool, /
) -> None: ...

# For each slot: its overload, its dispatch key, its arguments, and the calls taken so far.
def slots() -> list[tuple[str, str, str, int]]: ...

# `original` is from get_kernel, and gets the calls that we decline. Without `types`, the
# letters of ext/torch/unboxed.h, all calls are boxed.
def register(slot: int, original: object, types: str, /) -> object: ...

# Takes only these calls: a count and then that many sorted signatures, all of 64 bits.
def choose(signatures: bytes | None, /) -> None: ...

# Starts a rehearsal on this thread, or with 0 none. Returns the signatures that the last one has
# noted, with their operators' names.
def rehearse(threads: int, /) -> list[tuple[int, str]]: ...
