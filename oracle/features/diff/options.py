"""What a user asks of `oracle diff`, beside a comparison's options."""

from pathlib import Path

from attrs import frozen

SEARCH_SECONDS = 30.0


@frozen(kw_only=True)
class Asked:
    """Where the calls come from. With no commands and no folders, it is the project's tests and doctests."""

    commands: tuple[str, ...] = ()
    folders: tuple[Path, ...] = ()
    """Recordings that `oracle record` made."""
    search: float = SEARCH_SECONDS
    shrinks: bool = True
