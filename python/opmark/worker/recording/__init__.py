"""Turns a model's calls into cases: as it runs (`opmark record`), or from a profiler trace.

This runs inside users' scripts, so it needs nothing but PyTorch, and imports that late.
"""
