"""A call as a small graph of canonical operations, which each framework runs in its own way.

`values` has the graph and its primitives, `operations` the larger operations that a framework may
have a kernel for, `inputs` the graph's leaves, and `program` the steps that a call takes.
"""
