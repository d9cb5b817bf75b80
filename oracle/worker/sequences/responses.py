"""A sequence's output. Every worker imports this, so it imports nothing."""

EACH_BODY = "*.body"
"""The `main_part` of a sequence's outcome: in a rule, `$` is the body of each response."""
NOT_SENT = "not sent"
"""The key under which a step says why it has no response."""


class Responses(dict):  # type: ignore[type-arg]
    """Each response's status and body, by the number of its step."""
