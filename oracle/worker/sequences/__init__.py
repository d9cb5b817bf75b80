"""Sequences of HTTP requests, as far as both a side and the parent must understand them."""
