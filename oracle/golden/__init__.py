"""Recorded outcomes: the side `golden:DIR` and pytest's `golden` fixture."""

from oracle.golden.shapes import digest, image, tree

__all__ = ["digest", "image", "tree"]
