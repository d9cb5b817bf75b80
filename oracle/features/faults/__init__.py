"""Broken inputs, derived from good ones."""
