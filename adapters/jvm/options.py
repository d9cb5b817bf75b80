"""Options inside a side string, for those who have no config file."""

from oracle import OracleError
from oracle.errors import nearest


def split_options(argument: str, *known: str) -> tuple[list[str], dict[str, str]]:
    """From `a,b,key=value` to its words and its options."""
    words, options = [], {}
    for part in filter(None, map(str.strip, argument.split(","))):
        key, equals, value = part.partition("=")
        if not equals:
            words.append(part)
        elif key in known:
            options[key] = value
        else:
            raise OracleError(f"there is no option {key!r}, in {argument!r}", hint=nearest(key, known))
    return words, options
