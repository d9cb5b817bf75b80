"""Frozen values: outputs as plain data. Workers run this code, so it needs only the standard library of Python 3.9."""
