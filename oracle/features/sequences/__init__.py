"""Sequences of HTTP requests: how they shrink, and whether they reached the service at all."""
