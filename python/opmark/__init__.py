"""Fast tensor kernels for anything with the buffer protocol or DLPack."""

from ._core import __version__, get_isa, get_num_threads, set_num_threads

__all__ = ["__version__", "get_isa", "get_num_threads", "set_num_threads"]
