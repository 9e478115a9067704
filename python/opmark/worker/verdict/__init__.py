"""Decides whether the outputs of an operator that is defined in Python are right.

noise.py measures how far rounding can move the reference, and rule.py judges a result by that.
plan.py lets an operator say what it knows about a case, so that parts.py and projection.py can
make the check cheap. tally.py adds up the evidence on tiny outputs, and chance.py checks random
ones.
"""
