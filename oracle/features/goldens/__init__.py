"""Recorded outcomes: keeping a `golden:DIR` up to date, and pytest's `golden` fixture."""
