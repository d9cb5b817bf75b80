"""The law --schema."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from oracle.core.differences import Difference
from oracle.core.outcomes import Kind, Outcome
from oracle.core.paths import ANY, show
from oracle.core.rules import Rules
from oracle.errors import Missing, OracleError
from oracle.features.laws.law import ROOT, Law, broken
from oracle.values.node import ATOM, OPAQUE, ORDERED, SUBCLASS, Node, headroom, type_name

_MOST_ERRORS = 50
_REMARKS = {"$schema", "$id", "$comment", "$defs", "definitions", "title", "description", "default", "examples"}


class Fits(Law):
    """Each output must fit a JSON Schema."""

    def __init__(self, name: str, schema: str | dict[str, Any], root: Path) -> None:
        super().__init__(name)
        self._validator = _validator(schema, root)

    def breaches(self, subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Difference]:
        from referencing.exceptions import Unresolvable

        if subject.kind is not Kind.RETURNED:
            return
        try:
            with headroom():
                errors = list(islice(self._validator.iter_errors(self._document(subject.value)), _MOST_ERRORS))
        except _NotJson as stray:
            yield broken(f"gives what JSON cannot hold: {stray.args[0]}", *stray.args[1:])
            return
        except Unresolvable as lost:
            hint = "a $ref may name a part of the schema, or a file beside it; nothing is downloaded"
            raise OracleError(f"the schema's $ref {lost.ref} cannot be resolved", hint=hint) from None
        for error in errors:
            # A key that the schema does not name is data, as an index is.
            named = set(error.absolute_schema_path)
            steps = [
                ("key", key) if type(key) is str and key in named else ("index", ANY) for key in error.absolute_path
            ]
            rule = (
                error.message if error.validator == "required" else f"{error.validator} {error.validator_value!r:.60}"
            )
            yield broken(f"does not fit the schema at {show([*ROOT, *steps])}: {rule}", error.message[-250:])  # type: ignore[list-item]

    def _document(self, output: Any) -> Any:
        # JSON text would pass as a string, of which "properties" and "items" ask nothing.
        if type(output) is str and "string" not in self._validator.schema.get("type", ()):
            with suppress(ValueError):
                if isinstance(document := json.loads(output), dict | list):
                    return _as_json(document)
        return _as_json(output)


class _NotJson(Exception):
    pass


def _as_json(value: Any) -> Any:
    """A frozen value as `json` would write and read it."""
    kind = type(value)
    if kind is Node and value.kind in (SUBCLASS, ORDERED):
        return _as_json(value.content)
    if kind is Node and (value.kind, value.type) == (ATOM, "Decimal"):
        return _as_json(float(Decimal(value.content)))
    if kind in (list, tuple):
        return list(map(_as_json, value))
    if kind is dict:
        members = {_as_json(key) if type(key) is Node else key: _as_json(item) for key, item in value.items()}
        if strays := [key for key in members if type(key) is not str]:
            raise _NotJson(f"a key of type {type_name(strays[0])}")
        return members
    if kind is float and not math.isfinite(value):
        raise _NotJson(repr(value))
    if value is None or kind in (bool, int, float, str):
        return value
    raise _NotJson(type_name(value), *([value.content] if kind is Node and value.kind == OPAQUE else []))


def _validator(given: str | dict[str, Any], root: Path) -> Any:
    try:
        import jsonschema
        import referencing.jsonschema
    except ImportError:
        raise Missing("--schema needs jsonschema", hint="pip install 'oracle-difftest[schema]'") from None
    path = (root / (given if isinstance(given, str) else "schema")).absolute()
    schema, name = (_load(path), f"the schema {given}") if isinstance(given, str) else (given, "the schema")
    if not isinstance(schema, dict):
        raise OracleError(f"{name} is not a JSON object", hint='write one such as {"type": "array"}')
    draft = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise OracleError(f"{name} is not valid at {error.json_path}: {error.message}", hint="correct it") from None
    if not (schema.keys() - _REMARKS) & draft.VALIDATORS.keys():
        hint = "it needs a keyword such as type or properties; is this a sample of the data, and not its schema?"
        raise OracleError(f"{name} allows anything, so it would check nothing", hint=hint)
    dialect = referencing.jsonschema.specification_with(draft.META_SCHEMA["$schema"])
    loaded: dict[str, Any] = {}

    def retrieve(uri: str) -> Any:
        if urlsplit(uri).scheme not in ("", "file"):
            raise LookupError(uri)
        if uri not in loaded:
            contents = _load(path.parent / url2pathname(urlsplit(uri).path))
            loaded[uri] = referencing.Resource.from_contents(contents, default_specification=dialect)
        return loaded[uri]

    return draft(schema, registry=referencing.Registry(retrieve=retrieve), format_checker=draft.FORMAT_CHECKER)  # type: ignore[call-arg]


def _load(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise OracleError(f"cannot read the schema {path}: {error.strerror}", hint="check the path") from None
    except ValueError as error:
        raise OracleError(f"the schema {path} is not JSON: {error}", hint="correct that line") from None
