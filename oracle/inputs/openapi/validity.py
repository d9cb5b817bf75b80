"""Tells whether a request that shrinking has simplified is still one that the document allows."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import quote, unquote_plus

import jsonschema_rs

from oracle.inputs.openapi.document import value_at

Step = dict[str, Any]


class Validity:
    """A parameter may only be dropped, and only if it is optional. A JSON body may become any in its schema."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._validator = cache(self._validator_for)

    def allows(self, before: Step, after: Step) -> bool:
        """Whether `after` is as valid as `before`, a step that was generated."""
        method, _, path = str(before.get("operation")).partition(" ")
        item = f"/paths/{_escaped(path)}"
        operation = f"{item}/{method.lower()}"
        lost = _parameters(before) - _parameters(after)
        try:
            declared = [self._resolved(pointer)[1] for pointer in self._declared(item, operation)]
            optional = {(each.get("in"), each["name"].lower()) for each in declared if not each.get("required")}
            if not lost <= optional:
                return False
            if before.get("body") == after.get("body"):
                return True
            validator = self._validator(item, operation) if isinstance(before["body"], dict | list) else None
            # A reference is no valid id until it is filled in, so the body need only have no new fault.
            return validator is not None and _faults(validator, after["body"]) <= _faults(validator, before["body"])
        except (LookupError, ValueError):
            return False

    def _declared(self, *holders: str) -> Iterator[str]:
        for holder in holders:
            count = len(value_at(self._document, holder).get("parameters", ()))
            yield from (f"{holder}/parameters/{index}" for index in range(count))

    def _resolved(self, pointer: str) -> tuple[str, dict[str, Any]]:
        seen = {pointer}
        while "$ref" in (value := value_at(self._document, pointer)) and (pointer := value["$ref"][1:]) not in seen:
            seen.add(pointer)
        return pointer, value

    def _validator_for(self, item: str, operation: str) -> Any:
        if "swagger" in self._document:
            found = map(self._resolved, self._declared(item, operation))
            holders = [pointer for pointer, each in found if each.get("in") == "body"]
        else:
            pointer, body = self._resolved(f"{operation}/requestBody")
            holders = [f"{pointer}/content/{_escaped(name)}" for name in body["content"] if "json" in name]
        if len(holders) != 1:
            return None
        is_old = not str(self._document.get("openapi")).startswith(("3.1", "3.2"))
        kind = jsonschema_rs.Draft4Validator if is_old else jsonschema_rs.Draft202012Validator
        return kind({**self._document, "allOf": [{"$ref": f"#{holders[0]}/schema"}]}, validate_formats=True)


def _escaped(name: str) -> str:
    return quote(name.replace("~", "~0").replace("/", "~1"))


def _parameters(step: Step) -> set[tuple[str, str]]:
    names = [unquote_plus(pair.partition("=")[0]) for pair in step.get("query", "").split("&") if pair]
    return {*(("query", name.lower()) for name in names), *(("header", name) for name in step.get("headers", ()))}


def _faults(validator: Any, body: object) -> set[str]:
    return {repr((error.instance_path, error.message)) for error in validator.iter_errors(body)}
