"""PyTorch callables as operators: modules, operator_benchmark's tests and users' functions.

Each process builds the same `Program`. In the reference process, reference.py describes it and runs
it in float64. In a backend's worker, kernel.py points its tensors at the case's, so that all sides
compute on the same inputs and weights.
"""
