"""What can be asked of a class. Each view is plain data, with classes under their internal names (`a/B$C`).

A view of attributes is a dict with a key for each thing that has one: "class", or a member's `name:descriptor`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from oracle.adapters.javap.code import code
from oracle.adapters.javap.elements import annotations_on, default_of
from oracle.adapters.javap.listing import INTERFACE, SYNTHETIC, Listing
from oracle.adapters.javap.text import Attributes, NotUnderstood, class_name, erased, number, unescape, whole

_T = TypeVar("_T")
_VISIBLE, _SUPER, _STRICT, _ENUM = 0x0005, 0x0020, 0x0800, 0x4000
_NAME = r'"(?:[^"\\]|\\.)*"|\S+'


def members(listing: Listing) -> set[tuple[str, str, int]]:
    return {member[:3] for member in listing.members}


def declared(listing: Listing) -> set[tuple[str, str, int]]:
    """The members that source code stands for. Whether `strictfp` leaves a flag depends on the compiler's target."""
    return {
        (member.name, member.descriptor, member.flags & ~_STRICT)
        for member in listing.members
        if not member.flags & SYNTHETIC and member.name != "<clinit>"
    }


def header(listing: Listing) -> dict[str, Any]:
    return {
        "name": listing.name,
        "flags": listing.flags,
        "super": listing.super,
        "interfaces": _interfaces(listing),
        "version": list(listing.version),
    }


def _interfaces(listing: Listing) -> list[str]:
    """javap prints them only in the declaration, from the generic signature where there is one."""
    if not listing.interface_count:
        return []
    # In `Outer<T>.Inner`, the dot is a dollar.
    declaration = erased(re.sub(r">(\.[^<>,. ]+)+", lambda found: found[0].replace(".", "$"), listing.declaration))
    listed = declaration.rpartition(" extends " if listing.flags & INTERFACE else " implements ")[2]
    names = [name.strip().replace(".", "/") for name in listed.split(",")]
    if len(names) != listing.interface_count or not all(map(listing.has_constant, names)):
        raise NotUnderstood(f"expected {listing.interface_count} interfaces in {listing.declaration!r}")
    return names


def _each(read: Callable[[Attributes, Listing], _T | None]) -> Callable[[Listing], dict[str, _T]]:
    """The view that holds what `read` finds on the class and on each member."""

    def view(listing: Listing) -> dict[str, _T]:
        owners = {"class": listing.attributes, **listing.member_attributes}
        return {key: found for key, owner in owners.items() if (found := read(owner, listing)) is not None}

    return view


def _signature(attributes: Attributes, listing: Listing) -> str | None:
    text = attributes.get("Signature")
    return text and unescape(whole(r" #\d+ +// (.+)\n", text)[1])


def _exceptions(attributes: Attributes, listing: Listing) -> list[str] | None:
    text = attributes.get("Exceptions")
    thrown = text and whole(r"\n  throws(?: (.+))?\n", text)[1]
    return thrown.replace(".", "/").split(", ") if thrown else None


def _constant(attributes: Attributes, listing: Listing) -> str | int | float | None:
    text = attributes.get("ConstantValue")
    if text is None:
        return None
    kind, _, value = unescape(whole(r" ((?:int|long|float|double|String).*)\n", text)[1]).partition(" ")
    return value if kind == "String" else number(value)


def _parameters(attributes: Attributes, listing: Listing) -> list[dict[str, Any]] | None:
    if attributes.get("MethodParameters") is None:
        return None
    found = []
    for row in attributes.rows("MethodParameters", r"  (.+)\n", heading=r"\n  Name +Flags"):
        line = unescape(row[1]).rstrip(" ")
        # A name that fills its column of 31 runs straight into its flags.
        ends = (end for end in range(len(line), 0, -1) if end >= 31 or end == len(line))
        for end in ends:
            name, flags = line[:end].rstrip(" "), line[end:].split()
            if {"final", "mandated", "synthetic"}.issuperset(flags) and (
                name == "<no name>" or listing.has_constant(name)
            ):
                found.append({"name": None if name == "<no name>" else name, "modifiers": sorted(flags)})
                break
        else:
            raise NotUnderstood(f"cannot tell the parameter's name in {line!r}")
    return found


def inner_classes(listing: Listing) -> dict[str, dict[str, Any]]:
    pattern = rf"  ((?:[a-z]+ )*)(#\d+= )?#\d+( of #\d+)?; +// (?(2)(.*?)=)class ({_NAME})(?(3) of class ({_NAME}))\n"
    return {
        class_name(row[5]): {
            "name": row[4],
            "outer": row[6] and class_name(row[6]),
            "modifiers": sorted(row[1].split()),
        }
        for row in listing.attributes.rows("InnerClasses", pattern)
    }


def record_components(listing: Listing) -> list[dict[str, Any]] | None:
    if listing.attributes.get("Record") is None:
        return None
    components = []
    for row in listing.attributes.rows("Record", r"  (\S.*);\n    descriptor: (.+)\n((?:    .*\n|\n)*)"):
        name, attributes = listing.variable_name(row[1], row[2]), Attributes(row[3], indent=4)
        components.append({"name": name, "descriptor": row[2], "signature": _signature(attributes, listing)})
    return components


def permitted_subclasses(listing: Listing) -> list[str]:
    return [class_name(row[1]) for row in listing.attributes.rows("PermittedSubclasses", r"  (\S.*)\n")]


def source_file(listing: Listing) -> str | None:
    text = listing.attributes.get("SourceFile")
    return text and whole(r' "(.*)"\n', text)[1]


def api(listing: Listing) -> dict[str, Any]:
    """What other code can depend on, without what differs between two compilers of one source."""
    visible = {member for member in declared(listing) if member[2] & _VISIBLE}
    keys = {"class", *(f"{name}:{descriptor}" for name, descriptor, _ in visible)}
    surface = header(listing) | {"flags": listing.flags & ~_SUPER, "members": visible}
    del surface["version"]
    for name in ("signatures", "exceptions", "constants", "annotations", "annotation-defaults"):
        surface[name] = {key: value for key, value in VIEWS[name](listing).items() if key in keys}
    # Since Java 17 an enum with bodies is sealed, which nobody can tell from outside.
    surface["permitted-subclasses"] = [] if listing.flags & _ENUM else sorted(permitted_subclasses(listing))
    surface["record-components"] = record_components(listing)
    surface["nested"] = inner_classes(listing).get(listing.name)
    return surface


VIEWS: dict[str, Callable[[Listing], Any]] = {
    "members": members,
    "declared": declared,
    "header": header,
    "signatures": _each(_signature),
    "exceptions": _each(_exceptions),
    "constants": _each(_constant),
    "annotations": _each(lambda attributes, _: annotations_on(attributes) or None),
    "annotation-defaults": _each(lambda attributes, _: default_of(attributes)),
    "inner-classes": inner_classes,
    "record-components": record_components,
    "permitted-subclasses": permitted_subclasses,
    "parameters": _each(_parameters),
    "source-file": source_file,
    "code": code,
    "api": api,
}
# These need none of a member's attributes, which are most of javap's work.
NEED_NO_ATTRIBUTES = {"members", "declared", "header", "inner-classes", "permitted-subclasses", "source-file"}
