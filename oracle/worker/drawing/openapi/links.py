"""Which operation gives the ids that another takes: the document's links, and those that its names suggest."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from schemathesis.core.errors import InvalidStateMachine
from schemathesis.specs.openapi.stateful import collect_transitions

from oracle.errors import OracleError
from oracle.worker.sequences.naming import names_an_id
from oracle.worker.sequences.steps import SAFE_METHODS, leaves

Slot = tuple[str, ...]
"""A place in a request, such as ("path_parameters", "id") or ("body", "owner", "id")."""
Field = tuple[str, ...]

EXPRESSION = re.compile(r"\$(?:request|response)\.[^{}]*")
_CONTAINERS = {"path": "path_parameters", "query": "query", "header": "headers"}
_LOCATION = "$response.header.Location#regex:"


class Link(NamedTuple):
    """A way to fill some slots of a request from an earlier one, or from its response."""

    source: str
    values: Mapping[Slot, object]
    """Constants, and runtime expressions such as `$response.body#/id`."""
    stated: bool
    """True where the document has it, and False where it was inferred."""


def field_of(expression: str) -> Field:
    """The field of a response, or the slot of a request, that a runtime expression names."""
    if expression.startswith(_LOCATION):
        return "headers", "location", "-1"
    where, _, pointer = expression.partition("#")
    side, part, *name = where.split(".", 2)
    if part == "body":
        names = (each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:])
        return ("body", *("0" if each == "*" else each for each in names))
    return _CONTAINERS.get(part, part), *(each.lower() if side == "$response" else each for each in name)


def links_into(schema: Any, operations: Mapping[str, Any]) -> dict[str, list[Link]]:
    """By operation, the links that lead to it. Where a resource can be created, its id comes from there."""
    schema.analysis.inject_links()
    try:
        transitions = collect_transitions([each.ok() for each in schema.get_all_operations()]).operations
    except InvalidStateMachine as error:
        raise OracleError(" ".join(str(error).split()), hint="correct the document's links") from None
    found: dict[str, list[Link]] = {}
    for label, operation in operations.items():
        incoming = transitions[label].incoming if label in transitions else []
        followed = [each for each in incoming if each.status_code[0] in "23d" and each.source.label != label]
        links = [link for each in followed for link in _links(each)]
        made = {slot for link in links if _creates(operations[link.source], operation) for slot in link.values}
        links += _by_path(operation, operations, made | {slot for link in links if link.stated for slot in link.values})
        made = {slot for link in links if _creates(operations[link.source], operation) for slot in link.values}
        found[label] = [
            link
            for link in links
            if link.stated or _creates(operations[link.source], operation) or not made.issuperset(link.values)
        ]
    return found


def made_by(operations: Mapping[str, Any], links: Mapping[str, Sequence[Link]]) -> dict[str, set[Field]]:
    """By operation that writes, the fields of its response that hold ids which the server made."""
    made: defaultdict[str, set[Field]] = defaultdict(set)
    for link in (link for into in links.values() for link in into):
        for slot, value in link.values.items():
            for expression in EXPRESSION.findall(value) if isinstance(value, str) else ():
                field = field_of(expression)
                if expression.startswith("$response") and (names_an_id(field) or names_an_id(slot)):
                    made[link.source].add(field)
    for label, operation in operations.items():
        for name, property in _properties(operation).items():
            if name in ("id", "uuid") and (property.get("readOnly") or property.get("format") == "uuid"):
                made[label].add(("body", name))
    return {label: made[label] for label, each in operations.items() if each.method.upper() not in SAFE_METHODS}


def _links(link: Any) -> list[Link]:
    """An inferred link may copy fields such as a name too. Those go apart, or no update would ever change them."""
    values: dict[Slot, object] = {(each.container_name, each.name): each.expression for each in link.parameters}
    if isinstance(link.body, (dict, list, str)):
        values.update((("body", *place), value) for place, value in leaves(link.body))
    if link.is_inferred and not _properties(link.source):
        values = {slot: _or_id(value) if is_for_an_id(slot) else value for slot, value in values.items()}
    ids = {slot: value for slot, value in values.items() if is_for_an_id(slot) or not link.is_inferred}
    rest = {slot: value for slot, value in values.items() if slot not in ids}
    return [Link(link.source.label, part, not link.is_inferred) for part in (ids, rest) if part]


def _or_id(expression: object) -> object:
    """Where a response has no schema, its id may be called as the parameter is, or just `id`."""
    found = re.fullmatch(r"(\$response\.body#/)(?!id$)(\w+)", str(expression))
    return f"{found[1]}id|{found[2]}" if found else expression


def is_for_an_id(slot: Slot) -> bool:
    """Whether a request is likely to fail without a real value in this slot."""
    return slot[0] == "path_parameters" or names_an_id(slot)


def _creates(source: Any, target: Any) -> bool:
    """Whether `source` may make what `target` takes, and does not just take the same thing itself."""
    if source.method.upper() == "POST":
        return not (source.path.startswith(target.path) and target.path.endswith("}"))
    return source.method.upper() == "PUT" and "201" in source.responses.status_codes


def _by_path(operation: Any, operations: Mapping[str, Any], linked: set[Slot]) -> Iterator[Link]:
    """`POST /things` gives the id for `/things/{id}`, and `PUT /things/{id}` chooses it."""
    for found in re.finditer(r"/\{([^{}]+)\}(?=/|$)", operation.path):
        slot, collection = ("path_parameters", found[1]), operation.path[: found.start()]
        post = operations.get(f"POST {collection}") or operations.get(f"POST {collection}/")
        put = operations.get(f"PUT {operation.path[: found.end()]}")
        if slot in linked:
            continue
        parents: dict[Slot, object] = {
            ("path_parameters", name): f"$request.path.{name}" for name in re.findall(r"\{([^{}]+)\}", collection)
        }
        if post:
            properties = _properties(post)
            name = next((name for name in (found[1], "id", "uuid") if name in properties), None)
            given = _LOCATION if not name and _gives_location(post) else f"$response.body#/{name or found[1]}"
            yield Link(post.label, {**parents, slot: given if name else _or_id(given)}, False)
        elif put and put is not operation:
            yield Link(put.label, {**parents, slot: f"$request.path.{found[1]}"}, True)


def _gives_location(operation: Any) -> bool:
    responses = operation.responses.iter_successful_responses()
    return any(name.lower() == "location" for each in responses for name in each.definition.get("headers", {}))


def _properties(operation: Any) -> dict[str, dict[str, Any]]:
    """Those of the object that a success answers with."""

    def resolved(schema: Any) -> Any:
        for _ in range(20):
            if not isinstance(schema, dict) or "$ref" not in schema:
                break
            schema = operation.schema.root_resolver.resolve_local_fragment(schema["$ref"][1:])
        return schema if isinstance(schema, dict) else {}

    found = {}
    for response in operation.responses.iter_successful_responses():
        whole = resolved(response.get_raw_schema())
        for part in (whole, *map(resolved, whole.get("allOf", ()))):
            found.update({name: resolved(each) for name, each in resolved(part.get("properties")).items()})
    return found
