"""Runs a comparison from its inputs to its report."""
