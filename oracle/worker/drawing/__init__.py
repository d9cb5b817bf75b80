"""Draws and shrinks generated inputs with Hypothesis, in a worker that may import the code under test."""
