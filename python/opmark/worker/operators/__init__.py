"""Operators that are defined in Python, as their reference process sees them.

A kind of operator is a subclass of `definition.Operator`, which describes a case, draws its inputs
and computes its reference; file.py is the one for operator files, aten/ has the one for PyTorch's
operators, and kinds.py chooses. The rest serves every kind.
bridge.py answers the command, and trial.py judges outputs on one set of inputs.
"""
