"""What a module-info.class declares."""

from collections.abc import Callable
from typing import Any

from oracle.adapters.javap.listing import Listing
from oracle.adapters.javap.text import NotUnderstood, confirmed_name, confirmed_string, rows

_ROW = (
    r" +(?:#?\d+(?:,([0-9a-f]+))?)(?: +// ?(?:\.\.\. (?:to|with) )?(.*?)(?: +ACC_\w+)*(?: (?:to|with) \.\.\. \d+)?)?\n"
)


def module(listing: Listing) -> dict[str, Any] | None:
    """The module's name, flags, version and directives, or None for any other class."""
    attribute = listing.attributes.get("Module")
    if attribute is None:
        return None
    text, cursor = attribute
    left = rows(text.removeprefix("\n"), _ROW)[::-1]

    def line() -> tuple[int, str]:
        if not left:
            raise NotUnderstood("the Module attribute ends too soon")
        flags, comment = left.pop().groups()
        return int(flags or "0", 16), comment or ""

    def name() -> str:
        return confirmed_name(line()[1], cursor.name())

    def flagged() -> dict[str, Any]:
        flags, printed = line()
        found = {"name": confirmed_name(printed, cursor.name()), "flags": flags}
        cursor.take(2)
        return found

    def versioned() -> dict[str, Any]:
        return flagged() | {"version": confirmed_string(line()[1], cursor.optional_text() or "") or None}

    def package() -> dict[str, object]:
        return flagged() | {"to": [name() for _ in cursor.rows()]}

    def service() -> dict[str, object]:
        return {"name": name(), "with": [name() for _ in cursor.rows()]}

    found = versioned()
    sections: dict[str, Callable[[], object]]
    sections = {"requires": versioned, "exports": package, "opens": package, "uses": name, "provides": service}
    for section, read in sections.items():
        confirmed_string(line()[1], section)
        found[section] = [read() for _ in cursor.rows()]
    return found


def module_api(listing: Listing) -> dict[str, object] | None:
    """Without versions and order, which come from the build. The order of a service's providers counts."""
    found = module(listing)
    return found and {
        "name": found["name"],
        "flags": found["flags"],
        "requires": {each["name"]: each["flags"] for each in found["requires"]},
        "exports": {each["name"]: sorted(each["to"]) for each in found["exports"]},
        "opens": {each["name"]: sorted(each["to"]) for each in found["opens"]},
        "uses": sorted(found["uses"]),
        "provides": {each["name"]: each["with"] for each in found["provides"]},
    }
