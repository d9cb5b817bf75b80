"""Finds where the subject is slower than the reference."""
