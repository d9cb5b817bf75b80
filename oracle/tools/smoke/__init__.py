"""Loads every file of a project, whether or not a test does."""
