"""Measures which of a side's code runs."""
