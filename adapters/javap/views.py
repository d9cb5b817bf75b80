"""What can be asked of a class. Each view is plain data, with classes under their internal names (`a/B$C`).

A view of attributes is a dict with a key for each thing that has one: "class", or a member's `name:descriptor`.

An annotation also has "parameter" or "target" where those apply, and a record's components own annotations as
`component/NAME`. An annotation's value is a number, a bool, a str, a list, {"enum", "name"}, {"class"} or {"type",
"values"}. A handler is [from, to, target, class], and "enclosing" is [class, "name:descriptor"].
"""

from collections.abc import Callable
from typing import Any, TypeVar

from oracle.adapters.javap.code import code
from oracle.adapters.javap.elements import annotations_on, default_of
from oracle.adapters.javap.listing import Attributes, Listing
from oracle.adapters.javap.module import module, module_api
from oracle.adapters.javap.text import (
    NotUnderstood,
    confirm,
    confirmed_name,
    confirmed_string,
    escaped,
    one_line,
    whole,
)

_T = TypeVar("_T")
_VISIBLE, _SUPER, _STRICT, _ENUM = 0x0005, 0x0020, 0x0800, 0x4000
_NAME = r'"(?:[^"\\]|\\.)*"|[^ ]+'
_PARAMETER_FLAGS = {"final": 0x0010, "mandated": 0x8000, "synthetic": 0x1000}


def members(listing: Listing) -> set[tuple[str, str, int]]:
    """The name, descriptor and access flags of each field and method."""
    return {member[:3] for member in listing.members}


def declared(listing: Listing) -> set[tuple[str, str, int]]:
    """The members that source code stands for. Whether `strictfp` leaves a flag depends on the compiler's target."""
    return {
        (member.name, member.descriptor, member.flags & ~_STRICT)
        for member in listing.members
        if not listing.is_synthetic(member) and member.name != "<clinit>"
    }


def header(listing: Listing) -> dict[str, object]:
    """The class's name, flags, supertypes and format version."""
    return {
        "name": listing.name,
        "flags": listing.flags,
        "super": listing.super,
        "interfaces": listing.interfaces,
        "version": list(listing.version),
    }


def _each(read: Callable[[Attributes], _T | None], *, components: bool = False) -> Callable[[Listing], dict[str, _T]]:
    """The view that holds what `read` finds on the class and on each member."""

    def view(listing: Listing) -> dict[str, _T]:
        owners = {"class": listing.attributes, **listing.member_attributes}
        if components:
            owners |= {f"component/{name}": attributes for name, _, attributes in listing.components}
        return {key: found for key, owner in owners.items() if (found := read(owner)) is not None}

    return view


def _signature(attributes: Attributes) -> str | None:
    if (found := attributes.get("Signature")) is None:
        return None
    signature = found[1].text()
    confirm(whole(r" #\d+ +//(.*)\n", found[0])[1], one_line(signature))
    return signature


def _exceptions(attributes: Attributes) -> list[str] | None:
    if (found := attributes.get("Exceptions")) is None:
        return None
    thrown = found[1].names()
    confirm(found[0], one_line(f"throws {', '.join(thrown)}").replace("/", "."))
    return thrown or None


def _constant(attributes: Attributes) -> str | int | float | None:
    if (found := attributes.get("ConstantValue")) is None:
        return None
    kind, value = whole(r" (int|long|float|double|String) ?(.*)\n", found[0]).groups()
    cursor = found[1]
    if kind == "String":
        return confirmed_string(value, cursor.name())
    return cursor.file.confirmed_number(value, cursor.number())


def _annotation_tags(attributes: Attributes) -> str | None:
    tags: list[str] = []
    annotations_on(attributes, tags)
    default_of(attributes, tags)
    return "".join(tags) or None


def _parameters(attributes: Attributes) -> list[dict[str, object]] | None:
    if (found := attributes.get("MethodParameters")) is None:
        return None
    text, cursor = found
    parameters: list[dict[str, object]] = []
    expected = "Name Flags"
    for _ in cursor.rows(1):
        name, flags = cursor.optional_text(), cursor.number()
        modifiers = [word for word, flag in _PARAMETER_FLAGS.items() if flags & flag]
        parameters.append({"name": name, "modifiers": modifiers})
        expected += f"\n{'<no name>' if name is None else escaped(name)} {' '.join(modifiers)}"
    confirm(text, expected)
    return parameters


def inner_classes(listing: Listing) -> dict[str, dict[str, object]]:
    """The entries of the InnerClasses attribute, by class name."""
    found: dict[str, dict[str, object]] = {}
    for row, cursor in listing.attributes.table("InnerClasses", r"  ((?:[a-z]+ )*)#[^;]+; +// (.*)\n"):
        inner, outer, name = cursor.name(), cursor.optional_name(), cursor.optional_text()
        cursor.take(2)
        rest = row[2].removeprefix("" if name is None else f"{one_line(name)}=")
        printed = whole(rf"class ({_NAME})(?: of class ({_NAME}))?", rest)
        entry: dict[str, object] = {
            "name": name,
            "outer": outer and confirmed_name(printed[2] or "", outer),
            "modifiers": sorted(row[1].split()),
        }
        if found.setdefault(confirmed_name(printed[1], inner), entry) != entry:
            raise NotUnderstood(f"the InnerClasses attribute says two things of {inner!r}")
    return found


def record_components(listing: Listing) -> list[dict[str, object]] | None:
    """A record's components, or None for any other class."""
    if listing.attributes.get("Record") is None:
        return None
    return [
        {"name": name, "descriptor": descriptor, "signature": _signature(attributes)}
        for name, descriptor, attributes in listing.components
    ]


def _classes(listing: Listing, attribute: str) -> list[str]:
    return [confirmed_name(row[1], cursor.name()) for row, cursor in listing.attributes.table(attribute, r"  (.+)\n")]


def permitted_subclasses(listing: Listing) -> list[str]:
    """The classes that may extend a sealed class."""
    return _classes(listing, "PermittedSubclasses")


def nesting(listing: Listing) -> dict[str, object]:
    """The class's nest host and nest members, and the method that encloses it."""
    host = enclosing = None
    if found := listing.attributes.get("NestHost"):
        host = confirmed_name(whole(r" class (.+)\n", found[0])[1], found[1].name())
    if found := listing.attributes.get("EnclosingMethod"):
        owner, method = found[1].name(), found[1].number()
        parts = [listing.file.name(method, part) for part in (0, 1) if method]
        confirm(found[0].partition("//")[2], one_line(".".join([owner.replace("/", "."), *parts[:1]])))
        enclosing = [owner, ":".join(parts) or None]
    return {"host": host, "members": _classes(listing, "NestMembers"), "enclosing": enclosing}


def source_file(listing: Listing) -> str | None:
    """The name of the file that the class was compiled from, if it says."""
    if (found := listing.attributes.get("SourceFile")) is None:
        return None
    name = found[1].text()
    confirm(found[0], f'"{one_line(name)}"')
    return name


def api(listing: Listing) -> dict[str, object]:
    """What other code can depend on, without what differs between two compilers of one source."""
    visible = {member for member in declared(listing) if member[2] & _VISIBLE}
    keys = {"class", *(f"{name}:{descriptor}" for name, descriptor, _ in visible)}
    keys |= {f"component/{name}" for name, _, _ in listing.components}
    surface = header(listing) | {"flags": listing.flags & ~_SUPER, "members": visible}
    del surface["version"]
    for name in ("signatures", "exceptions", "constants", "annotations", "annotation-defaults", "annotation-tags"):
        surface[name] = {key: value for key, value in VIEWS[name](listing).items() if key in keys}
    # Since Java 17 an enum with bodies is sealed, which nobody can tell from outside.
    surface["permitted-subclasses"] = [] if listing.flags & _ENUM else sorted(permitted_subclasses(listing))
    surface["record-components"] = record_components(listing)
    surface["nested"] = inner_classes(listing).get(listing.name)
    surface["module"] = module_api(listing)
    return surface


VIEWS: dict[str, Callable[[Listing], Any]] = {
    "members": members,
    "declared": declared,
    "header": header,
    "signatures": _each(_signature),
    "exceptions": _each(_exceptions),
    "constants": _each(_constant),
    "annotations": _each(lambda attributes: annotations_on(attributes, []) or None, components=True),
    "annotation-defaults": _each(lambda attributes: default_of(attributes, [])),
    "annotation-tags": _each(_annotation_tags, components=True),
    "inner-classes": inner_classes,
    "record-components": record_components,
    "permitted-subclasses": permitted_subclasses,
    "nesting": nesting,
    "module": module,
    "parameters": _each(_parameters),
    "source-file": source_file,
    "code": code,
    "api": api,
}
# These need none of a member's attributes, which are most of javap's work.
NEED_NO_ATTRIBUTES = {
    "members", "declared", "header", "inner-classes", "permitted-subclasses", "nesting", "module", "source-file",
}  # fmt: skip
