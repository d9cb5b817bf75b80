"""Draws requests from an OpenAPI document. Schemathesis gives each request, and infers links."""
