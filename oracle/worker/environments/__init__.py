"""Holds a Python process to its interpreter, release or revision."""
