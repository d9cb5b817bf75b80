"""What a tool concludes."""

from attrs import frozen


@frozen
class Verdict:
    """The exit code, and the lines to print."""

    exit_code: int
    lines: list[str]
