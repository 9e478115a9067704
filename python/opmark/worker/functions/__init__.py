"""The functions that `opmark.bench` and `opmark.compare` send, with the caller's own arguments.

The first one is the reference, in operator.py, and each is a backend, in backend.py. PyTorch is
imported only if the functions or the arguments use it.
"""

# The end of the name of a file that holds one function. opmark/_shipping.py writes it.
SUFFIX = ".opmark-function.py"
