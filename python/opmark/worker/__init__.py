"""Hosts a Python framework or plug-in for the opmark command.

The command carries a zipped copy of this package and runs it in any interpreter that has NumPy,
from Python 3.9 on. So it imports itself only by relative names, and never needs the extension.
"""
