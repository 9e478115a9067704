"""Decides whether the outputs of an operator that is defined in Python are right.

noise.py measures how far rounding can move the reference, and rule.py judges a result by that.
"""
