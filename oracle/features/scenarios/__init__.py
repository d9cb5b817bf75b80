"""Scenarios: two things with state get the same sequence of calls."""
