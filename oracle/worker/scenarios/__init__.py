"""Plays a sequence of calls on a side."""
