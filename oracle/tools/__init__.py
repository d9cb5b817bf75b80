"""The commands that run no comparison."""
