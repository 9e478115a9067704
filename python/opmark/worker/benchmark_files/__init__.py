"""Benchmark files of other projects, which opmark runs unchanged.

A module file is a problem in KernelBench's format, and an answer file has a `ModelNew` for it. The
files of PyTorch's operator_benchmark are the other kind. Both become programs (../programs).
"""
