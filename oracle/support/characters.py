"""Which characters cannot be shown as they are."""

import re

# Characters that draw nothing although `str.isprintable` passes them: joiners, fillers and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
INLINE_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")
"""GitHub Actions, Azure and TeamCity obey `##name[` anywhere in a line of a log."""


def is_invisible(character: str) -> bool:
    """Whether a reader could miss this character, or a terminal act on it."""
    return not character.isprintable() or bool(_BLANK.match(character))
