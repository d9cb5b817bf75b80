"""Declares an option as a field of a record, and fills such a record from what a user gave."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from enum import Flag, auto
from typing import Any, TypeVar

import attrs

from oracle.errors import OracleError, nearest
from oracle.plan.options import values

Record = TypeVar("Record")


class Role(Flag):
    """What an option belongs to. One with no role chooses the cases of a run, or judges the run as a whole."""

    NONE = 0
    ONE_CASE = auto()
    """It bears on how a single case is run or judged, so `replay` and `pin` keep it."""
    INCIDENTAL = auto()
    """It never changes what a run finds, so recipes and the commands that rerun a comparison leave it out."""
    INPUTS = auto()
    """It names inputs, and replaces those that a lower layer of settings names."""
    CORPUS = auto()
    """It says how a corpus is read."""
    RULE = auto()
    """It says when two values match, so the `golden` fixture takes it too."""
    MEASURE = auto()
    """It measures labels, coverage or speed beside the comparison, which a search for mutants does without."""
    REPORT = auto()
    """It is the path of a report, in the format that the option is named after."""
    NEEDS_REFERENCE = auto()
    """It means nothing in a check of laws."""


@attrs.frozen
class Spec:
    """What `option` was told of one option."""

    help: str
    read: values.Reader
    metavar: str | None
    many: bool
    short: str | None
    path: bool
    """The value may be a file's path, so it matters where it was given."""
    role: Role
    heading: str | None
    """In the help, it stands over this option and those that follow it in the record."""


def option(
    help: str,
    read: values.Reader = values.flag,
    metavar: str | None = None,
    *,
    role: Role = Role.NONE,
    default: object = None,
    many: bool = False,
    short: str | None = None,
    path: bool = False,
    heading: str | None = None,
) -> Any:
    """A field that is also a flag, a config key and a keyword argument. Without `read` it is a switch."""
    if default is None:
        default = () if many else False if read is values.flag else None
    spec = Spec(help, read, metavar, many, short, path, role, heading)
    return attrs.field(default=default, metadata={"spec": spec})


def specs(*records: type) -> dict[str, Spec]:
    """The options that these records declare, by name."""
    return {field.name: field.metadata["spec"] for record in records for field in attrs.fields(record)}


def flag_name(name: str) -> str:
    """The option's spelling on the command line."""
    return "--" + name.replace("_", "-")


def read_values(
    given: Mapping[str, object], *records: type, where: str = "{key}", others: Iterable[str] = ()
) -> dict[str, object]:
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


def build(record: type[Record], found: Mapping[str, object]) -> Record:
    """The record, from those of the values that are its own."""
    return record(**{name: found[name] for name in specs(record) if name in found})


def changed(record: attrs.AttrsInstance) -> dict[str, Any]:
    """The options that are not at their defaults."""
    fields = attrs.fields(type(record))
    return {field.name: value for field in fields if (value := getattr(record, field.name)) != field.default}


def as_flags(options: Mapping[str, object]) -> list[str]:
    """The words of a command line that sets these options."""
    words = []
    for name, value in options.items():
        items = value if isinstance(value, tuple | list) else [value]
        for item in ["/".join(map(str, items))] if name == "shard" else items:
            shown = f"{item:g}" if isinstance(item, float) and float(f"{item:g}") == item else str(item)
            words += [flag_name(name)] if item is True else [flag_name(name), shown]
    return words


def _read(spec: Spec, value: object, place: str) -> object:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    read = []
    for item in _items(value) if spec.many else [value]:
        try:
            read.append(spec.read(item))
        except ValueError as error:
            raise OracleError(f"{place} cannot be {item!r:.200}", hint=str(error)) from None
    return tuple(read) if spec.many else read[0]


def _items(value: object) -> Iterator[object]:
    """The values of a repeatable option. A mapping stands for KEY=VALUE, once for each of its members."""
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Mapping):
            yield from (f"{key}={_as_typed(setting)}" for key, setting in item.items())
        else:
            yield item


def _as_typed(setting: object) -> str:
    if isinstance(setting, timedelta):
        return f"{setting.total_seconds()}s"
    return ",".join(map(str, setting)) if isinstance(setting, list | tuple) else str(setting)
