"""Declares an option as a field of a record, and fills such a record from what a user gave."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import attrs

from oracle.errors import OracleError, nearest
from oracle.plan.options import values

Record = TypeVar("Record")


@attrs.frozen
class Spec:
    help: str
    read: values.Reader
    metavar: str | None
    many: bool
    short: str | None
    path: bool
    """The value may be a file's path, so it matters where it was given."""


def option(
    help: str,
    read: values.Reader = values.flag,
    metavar: str | None = None,
    *,
    default: Any = None,
    many: bool = False,
    short: str | None = None,
    path: bool = False,
) -> Any:
    """A field that is also a flag, a config key and a keyword argument. Without `read` it is a switch."""
    if default is None:
        default = () if many else False if read is values.flag else None
    return attrs.field(default=default, metadata={"spec": Spec(help, read, metavar, many, short, path)})


def specs(*records: type) -> dict[str, Spec]:
    return {field.name: field.metadata["spec"] for record in records for field in attrs.fields(record)}


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_values(
    given: Mapping[str, Any], *records: type, where: str = "{key}", others: Iterable[str] = ()
) -> dict[str, Any]:
    """Check and convert options. `where` says how the user wrote one, from its {key} or {flag}. None is "not given"."""
    known, found = specs(*records), {}
    for key, value in given.items():
        name = key.replace("-", "_")
        place = where.replace("{key}", key).replace("{flag}", flag_name(name))
        if name not in known:
            spellings = [option if where == "{key}" or "_" in key else option.replace("_", "-") for option in known]
            raise OracleError(f"{place} is not an option", hint=nearest(key, [*spellings, *others]))
        if value is not None:
            found[name] = _read(known[name], value, place)
    return found


def build(record: type[Record], found: Mapping[str, Any]) -> Record:
    """The record, from those of the values that are its own."""
    return record(**{name: found[name] for name in specs(record) if name in found})


def changed(record: Any) -> dict[str, Any]:
    """The options that are not at their defaults."""
    fields = attrs.fields(type(record))
    return {field.name: value for field in fields if (value := getattr(record, field.name)) != field.default}


def as_flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        for item in (
            [f"{value[0]}/{value[1]}"] if name == "shard" else value if isinstance(value, tuple | list) else [value]
        ):
            shown = f"{item:g}" if isinstance(item, float) and float(f"{item:g}") == item else str(item)
            words += [flag_name(name)] if item is True else [flag_name(name), shown]
    return words


def _read(spec: Spec, value: Any, place: str) -> Any:
    if spec.many and isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    read = []
    for item in value if spec.many and isinstance(value, list | tuple) else [value]:
        try:
            read.append(spec.read(item))
        except ValueError as error:
            raise OracleError(f"{place} cannot be {item!r:.200}", hint=str(error)) from None
    return tuple(read) if spec.many else read[0]
