"""Draws and shrinks generated inputs with Hypothesis, in a worker that may import the code under test.

Hypothesis itself needs Python 3.10, so this does too.
"""
