"""Plays a sequence of requests on one side, and carries that side's own ids from its responses to its requests."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, urljoin

import httpx

from oracle import Crashed, Unsupported, context
from oracle.adapters._made_ids import CLOSE, OPEN, EarlierIds, Kind, Labels
from oracle.adapters._payload import as_bytes
from oracle.adapters._request import Requests, target_of
from oracle.adapters._response import Exchange
from oracle.worker.answers import remarks
from oracle.worker.sequences.fields import ABSENT, Given, url_parts
from oracle.worker.sequences.naming import (
    LONG,
    is_url,
    last_word,
    looks_made_up,
    looks_random,
    names_an_id,
    owner_of,
    resource_of,
)
from oracle.worker.sequences.responses import NOT_SENT, Responses
from oracle.worker.sequences.steps import (
    SAFE_METHODS,
    Reference,
    leaves,
    method_of,
    pieces,
    read_field,
    references_in,
    request_of,
    with_texts,
)
from oracle.worker.untimed import start_the_clock_again

Step = dict[str, Any]
Field = tuple[str, ...]
_URL_HEADERS = ("location", "link", "refresh")


class _NotSent(Exception):
    """A step's request cannot be made on this side."""


class Player:
    """One sequence on one side."""

    def __init__(
        self, steps: Sequence[Step], requests: Requests, send: Callable[[httpx.Request], Exchange], earlier: EarlierIds
    ) -> None:
        self._steps, self._requests, self._send, self._earlier = steps, requests, send, earlier
        self._labels = Labels(earlier)
        self._given: dict[int, tuple[Given, str]] = {}
        """By step: what its response gave, and the URL that gave it."""
        self._at_hand: dict[str, str] = {}
        self._deleted: set[str] = set()

    def play(self) -> Responses:
        """Send every step that can be sent. The headers and the statuses are reported beside the output."""
        responses = Responses()
        parts: defaultdict[str, dict[int, object]] = defaultdict(dict)
        try:
            for number, step in enumerate(self._steps):
                start_the_clock_again()
                try:
                    request = self._request(step)
                    exchange = self._send(request)
                except (_NotSent, Unsupported) as why:
                    responses[number] = {NOT_SENT: str(why)}
                    continue
                except Crashed as crash:
                    raise Crashed(f"at step {number}, {crash}") from None
                responses[number], acted_on = self._read(number, request, exchange)
                for name, part in acted_on.items():
                    parts[name][number] = part
        finally:
            self._labels.hand_on(context.case_id)
        context.observe("response", parts)
        remarks["statuses"] = [response.get("status") or response[NOT_SENT] for response in responses.values()]
        return responses

    def _request(self, step: Step) -> httpx.Request:
        self._at_hand = {}
        return self._requests.of_record(as_record(step, self._requests, self._filled))

    def _filled(self, text: str, place: str) -> object:
        """A reference that stands alone in JSON keeps its value's type."""
        if place in ("path", "url"):
            return self._in_url(text, is_path=place == "path")
        parts = pieces(text)
        if place == "json" and len(parts) == 1 and isinstance(parts[0], Reference) and not parts[0].as_text:
            return self._value(parts[0])
        return "".join(part if isinstance(part, str) else as_bytes(self._value(part)).decode() for part in parts)

    def _in_url(self, text: str, *, is_path: bool) -> str:
        filled = ""
        for part in pieces(text):
            if isinstance(part, str):
                filled += part
            elif (
                isinstance(value := self._value(part), str)
                and is_path
                and not filled
                and _is_address(part.field, value)
            ):
                if (own := self._requests.path_for(urljoin(self._given[part.step][1], value))) is None:
                    raise _NotSent(f"{part} leads away from the side's own URL")
                filled = own
            else:
                filled += quote(as_bytes(value), safe="")
        return filled

    def _value(self, reference: Reference) -> object:
        value = self._given[reference.step][0].at(reference.field) if reference.step in self._given else ABSENT
        if value is ABSENT:
            raise _NotSent(f"there was no {reference._replace(as_text=False)}")
        for field, text in _candidates(reference.field, value):
            if label := self._labels.of(text, self._kind(reference.step, field)):
                self._at_hand[text] = label
        return value

    def _read(self, number: int, request: httpx.Request, exchange: Exchange) -> tuple[Step, dict[str, Any]]:
        response, path = exchange.response, _path_of(self._steps[number])
        given = Given(response.headers.multi_items(), exchange.body)
        self._given[number] = given, f"{self._requests.origin}{target_of(request).decode()}"
        body = given.body if given.is_json else exchange.body.decode(errors="surrogateescape")
        self._earlier.look_up(str(value) for _, value in leaves([body, given.headers.get("location", "")]))
        refused = response.status_code >= 400
        if not refused:
            self._learn(number, given, made=request.method not in SAFE_METHODS)
            if request.method == "DELETE":
                self._deleted |= set(self._at_hand.values())
        short = {text: label for text, label in self._at_hand.items() if len(text) < LONG}

        def in_header(name: str, value: object) -> object:
            return with_texts(value, lambda text: self._labels.in_text(text, short, url=name in _URL_HEADERS))

        shown: Any = self._labels.applied(body, path, short, in_prose=refused)
        if b":/" in exchange.body or b":\\/" in exchange.body:
            shown = with_texts(shown, partial(self._requests.own_address.sub, f"{OPEN}own address{CLOSE}"))
        output = {"status": response.status_code, "body": shown}
        if not given.is_json:
            output["body"] = shown.encode(errors="surrogateescape")
        if exchange.compared_headers:
            output["headers"] = {name: in_header(name, value) for name, value in exchange.compared_headers.items()}
        headers = {name: in_header(name, value) for name, value in exchange.acted_on["headers"].items()}
        return output, {**exchange.acted_on, "headers": headers}

    def _learn(self, number: int, given: Given, *, made: bool) -> None:
        """Label the ids that this response gives."""
        step = self._steps[number]
        declared = [read_field(name) for name in step.get("ids", ())]
        alike = _operation_of(step)
        for outer in sorted({*declared, *self._used[alike]}):
            for field, text in _candidates(outer, given.at(outer)):
                in_url = field != outer or (field[-1].lstrip("-").isdigit() and field[0] == "headers")
                if in_url:
                    is_id = text.isdigit() or looks_random(text)
                else:
                    is_id = outer in declared or _is_id(field, text, self._places[alike, outer], made=made)
                if not is_id or _is_echo(step, field, text):
                    continue
                kind = self._kind(number, field)
                label = self._labels.of(text, kind, earlier=not made)
                if not label and in_url:
                    label = self._at_hand.get(text)
                if not label or (made and label in self._deleted and text not in self._at_hand):
                    label = str(Reference(number, field))[1:-1]
                    self._labels.add(text, label, {kind, *self._used[alike].get(outer, ())}, made=made)
                self._at_hand[text] = label

    def _kind(self, number: int, field: Field) -> Kind:
        resource = resource_of(_path_of(self._steps[number]))
        return (owner_of(field, resource), last_word(field)) if field[0] == "body" else (resource, "id")

    @cached_property
    def _used(self) -> Mapping[tuple[str, str], Mapping[Field, set[Kind]]]:
        """By operation: the fields of its responses that later steps use, and the kinds of id that they use them as."""
        used: defaultdict[tuple[str, str], defaultdict[Field, set[Kind]]] = defaultdict(lambda: defaultdict(set))
        for step in self._steps:
            path = str(step.get("path"))
            for place, reference in references_in(step):
                kind = owner_of(place, resource_of(_path_of(step))), last_word(place)
                if place == ("path",):
                    kind = resource_of(path.partition(f"{{{reference.step}.")[0]), "id"
                used[_operation_of(self._steps[reference.step])][reference.field].add(kind)
        return used

    @cached_property
    def _places(self) -> Mapping[tuple[tuple[str, str], Field], list[Field]]:
        """By operation and field: where in their requests later steps use it."""
        places = defaultdict(list)
        for step in self._steps:
            for place, reference in references_in(step):
                places[_operation_of(self._steps[reference.step]), reference.field].append(place)
        return places


def as_record(step: Step, requests: Requests, fill: Callable[..., object]) -> Step:
    """A step's request. `fill` is given each text with its place: "path", "url", "json" or "text"."""
    record = request_of(step)
    headers = record.get("headers")
    if isinstance(headers, dict) and step.keys() & {"recorded", "operation"}:
        # The side's own headers hold its credentials, which nothing recorded or generated may replace.
        record["headers"] = {name: value for name, value in headers.items() if not requests.sets(name)}
    places = {"path": "path", "query": "url", "body": "url" if "x-www-form-urlencoded" in str(headers) else "text"}
    for key, value in record.items():
        place = places.get(key, "text") if isinstance(value, str) else "json" if key == "body" else "text"
        record[key] = with_texts(value, partial(fill, place=place))
    return record


def _path_of(step: Step) -> str:
    """The step's path, as a template where it has one."""
    return str(step.get("operation") or step.get("path") or "").rpartition(" ")[2]


def _operation_of(step: Step) -> tuple[str, str]:
    return method_of(step), re.sub(r"\{[^{}]*\}", "{}", _path_of(step))


def _is_address(field: Field, value: str) -> bool:
    return field == ("headers", "location") or is_url(value)


def _candidates(field: Field, value: object) -> Iterator[tuple[Field, str]]:
    """What may be an id in a field's value. In a URL that is the last segment or a parameter, and the rest counts."""
    if isinstance(value, str) and _is_address(field, value):
        with suppress(ValueError):
            segments, parameters = url_parts(value)
            yield from (((*field, "-1"), segment) for segment in segments[-1:])
            yield from (((*field, name), text) for name, text in parameters.items() if looks_made_up(text))
    elif type(value) in (str, int) and value != "":
        yield field, str(value)


def _is_id(field: Field, text: str, places: Sequence[Field], *, made: bool) -> bool:
    """Whether a carried value names something. A client also sends back plain data, in which a difference counts."""
    if field[0] == "cookies" or (names_an_id(field) and last_word(field) != "number"):
        return True
    addresses = any(place[0] != "body" for place in places)
    if names_an_id(field):
        return addresses
    if text.isdigit():
        return looks_made_up(text) and any(place == ("path",) or last_word(place) == "id" for place in places)
    return looks_random(text) and (made or addresses)


def _is_echo(step: Step, field: Field, text: str) -> bool:
    """Whether the request itself chose this value. What the server makes of such a value must count."""
    if text == str(step.get("path")).partition("?")[0].rstrip("/").rpartition("/")[2]:
        return True
    # A server may replace an `id` that it was sent. Any other field of the same name it has at most tidied.
    tidied = last_word(field) not in ("id", "uuid", "token", "cursor")
    return any(
        (str(value) == text and (place[-1] == field[-1] or not text.isdigit())) or (tidied and place[-1] == field[-1])
        for place, value in leaves(request_of(step))
    )
