"""The strategy for sequences of requests. A request that needs an id is preceded by one that makes it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import schemathesis
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument, Unsatisfiable, UnsatisfiedAssumption
from schemathesis.config import SchemathesisConfig
from schemathesis.core.errors import SchemathesisError, SerializationError
from schemathesis.core.result import Ok

from oracle.errors import OracleError
from oracle.worker.drawing.conjecture import filters_raising
from oracle.worker.drawing.openapi.links import EXPRESSION, Link, Slot, field_of, is_for_an_id, links_into, made_by
from oracle.worker.drawing.openapi.requests import Marks, step_for
from oracle.worker.sequences.steps import SAFE_METHODS, Reference, field_name, with_texts

if TYPE_CHECKING:
    from oracle.worker.sequences.steps import Step

Choice = TypeVar("Choice")

_LENGTHS = st.sampled_from([4, 20, 60, 120])
"""Short ones make findings that read well unshrunk. Long ones fill a page of a list, and spread the cost of a reset."""
_AGAIN = st.sampled_from([False, False, False, True, True])
_DEEPEST = 4
_EMBEDDED = re.compile(rf"^({EXPRESSION.pattern})$|\{{({EXPRESSION.pattern})\}}")
# Each shrinks toward False.
_USUALLY = st.sampled_from([False, *[True] * 6])
_SELDOM = st.sampled_from([*[False] * 7, True])


def sequences(document: dict[str, Any], prefix: str) -> st.SearchStrategy[list[Step]]:
    """`prefix` goes before each path. The document must refer to nothing outside itself."""
    try:
        api = _Api(document, prefix)
    except SchemathesisError as error:
        raise _malformed(error, "") from None

    @st.composite
    def sequence(draw: st.DrawFn) -> list[Step]:
        drawn = _Sequence(api, draw)
        drawn.add(first := draw(api.any_operation))
        assume(drawn.steps)
        for _ in range(draw(_LENGTHS) - len(drawn.steps)):
            if draw(_AGAIN):
                drawn.repeat()
            else:
                drawn.add(draw(api.any_operation if draw(_SELDOM) else api.near[first]))
        return drawn.steps

    return sequence()


@cache
def _below(limit: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(limit))


def _malformed(error: Exception, operation: str) -> OracleError:
    cause = " ".join(str(error).partition("\n\nTip")[0].split())[:600]
    return OracleError(f"the document is not valid{operation and f' at {operation}'}: {cause}", hint="correct it there")


class _Api:
    """What a document says, ready to draw from."""

    def __init__(self, document: dict[str, Any], prefix: str) -> None:
        # Credentials are each side's own. A fresh config also keeps a schemathesis.toml from naming other hosts.
        config = SchemathesisConfig.from_dict({"generation": {"with-security-parameters": False}})
        schema = schemathesis.openapi.from_dict(document, config=config)
        self.prefix = prefix
        self.operations: dict[str, Any] = {}
        for result in schema.get_all_operations():
            if not isinstance(result, Ok):
                error = result.err()
                raise _malformed(error, f"{(error.method or '').upper()} {error.path or ''}".strip())
            self.operations[result.ok().label] = result.ok()
        self.links = links_into(schema, self.operations)
        self.made = made_by(self.operations, self.links)
        self.cases = {label: operation.as_strategy() for label, operation in self.operations.items()}
        self.slots = {label: _slots_of(operation) for label, operation in self.operations.items()}
        self.any_operation = st.sampled_from(list(self.operations))
        self.near = {label: st.sampled_from(self._near(label)) for label in self.operations}

    def _near(self, label: str) -> list[str]:
        """The operations on the same resource, and those that share a source of ids with this one."""
        sources = {label, *(link.source for link in self.links[label])}
        collections = {self._collection(source) for source in sources}
        return [
            other
            for other, links in self.links.items()
            if self._collection(other) in collections or any(link.source in sources for link in links)
        ]

    def _collection(self, label: str) -> str:
        return str(self.operations[label].path).partition("/{")[0].rstrip("/")


class _Sequence:
    """One sequence, while it is drawn."""

    def __init__(self, api: _Api, draw: st.DrawFn) -> None:
        self.steps: list[Step] = []
        self._api, self._draw = api, draw
        self._cases: list[Any] = []
        self._marks = Marks()
        self._settled: dict[tuple[str, str] | None, tuple[Step, Any]] = {}

    def repeat(self) -> None:
        """Add an earlier request again. That shows what has changed since, and what a duplicate does."""
        number = self._one_of(range(len(self.steps)))
        self._append(self.steps[number], self._cases[number])

    def _one_of(self, choices: Sequence[Choice]) -> Choice:
        return choices[self._draw(_below(len(choices)))] if len(choices) > 1 else choices[0]

    def _append(self, step: Step, case: Any) -> None:
        self.steps.append(with_texts(step, str))  # a copy
        self._cases.append(case)

    def add(self, label: str, needed_by: tuple[str, ...] = ()) -> None:
        """Add a request, after any that it needs."""
        api, draw = self._api, self._draw
        values = self._linked(label, (*needed_by, label))
        # Where the links leave nothing to draw, the request is the same each time.
        settled = (label, repr(values)) if api.slots[label] <= values.keys() else None
        if settled in self._settled:
            self._append(*self._settled[settled])
            return
        try:
            with filters_raising():  # One request in a hundred that finds no value must not cost the whole sequence.
                case = draw(api.cases[label])
            self._share_keys(case, values)
            for slot, value in values.items():
                _put(case, slot, value)
            step = step_for(case, api.prefix, self._marks)
        except (SerializationError, Unsatisfiable, UnsatisfiedAssumption, InvalidArgument):
            return  # If no such request can ever be made, the report names the operation as one that never succeeded.
        except SchemathesisError as error:
            raise _malformed(error, label) from None
        if made := api.made.get(label):
            step["ids"] = sorted(map(field_name, made))
        self._append({**step, "operation": label}, case)
        if settled:
            self._settled[settled] = self.steps[-1], case

    def _linked(self, label: str, needed_by: tuple[str, ...]) -> dict[Slot, object]:
        """What some of the links into an operation put in its request."""
        links, values = self._api.links[label], dict[Slot, object]()
        # A made-up id tries the answer for a missing resource. A write with one could hit what the run did not make.
        if links and label.partition(" ")[0] in SAFE_METHODS and self._draw(_SELDOM):
            return values
        while links := [link for link in links if link.values.keys() - values.keys()]:
            # The link that fills most of the path goes first, so that a child and its parent belong together.
            gains = [sum(slot[0] == "path_parameters" for slot in link.values.keys() - values.keys()) for link in links]
            link = self._one_of([each for each, gain in zip(links, gains, strict=True) if gain == max(gains)])
            likely = link.stated or any(map(is_for_an_id, link.values))
            if not max(gains) and not self._draw(_USUALLY if likely else _SELDOM):
                links = [each for each in links if each.values.keys() != link.values.keys()]
                continue
            links = [each for each in links if each is not link]
            if (source := self._source_for(link, needed_by)) is not None:
                filled = {slot: self._value(value, source) for slot, value in link.values.items()}
                values = {slot: value for slot, value in filled.items() if value is not None} | values
        return values

    def _source_for(self, link: Link, needed_by: tuple[str, ...]) -> int | None:
        """The number of a step that the link can start from, which is added if there is none."""
        earlier = [number for number, step in enumerate(self.steps) if step["operation"] == link.source]
        if earlier:
            return self._one_of(earlier)
        if link.source in needed_by or len(needed_by) > _DEEPEST:
            return None
        self.add(link.source, needed_by)
        return len(self.steps) - 1 if self.steps and self.steps[-1]["operation"] == link.source else None

    def _value(self, given: object, source: int) -> object:
        """What a link's expression or constant stands for. None where the earlier request has no such part."""

        def evaluated(expression: str) -> object:
            if expression.startswith("$response"):
                return self._marks.of(Reference(source, field_of(expression)))
            container, *names = field_of(expression)
            value = getattr(self._cases[source], container, None)
            for name in names:
                value = value.get(name) if hasattr(value, "get") else None  # type: ignore[union-attr]
            return value

        if not isinstance(given, str):
            return given
        if EXPRESSION.fullmatch(given):
            return evaluated(given)
        return _EMBEDDED.sub(lambda found: str(evaluated(found[1] or found[2])), given)

    def _share_keys(self, case: Any, linked: dict[Slot, object]) -> None:
        """A key that the client chooses shows state only where two requests meet on it."""
        for name in [name for name in case.path_parameters if ("path_parameters", name) not in linked]:
            start = case.path.partition(f"{{{name}}}")[:2]
            alike = [each for each in self._cases if each.path.partition(f"{{{name}}}")[:2] == start]
            if len(alike) > 0 and self._draw(_USUALLY):
                case.path_parameters[name] = alike[-1].path_parameters[name]


def _slots_of(operation: Any) -> set[Slot]:
    """The parts that a request to an operation may have."""
    parameters: set[Slot] = {(each.location.container_name, each.name) for each in operation.iter_parameters()}
    return {*parameters, ("body",)} if operation.body else parameters


def _put(case: Any, slot: Slot, value: object) -> None:
    """Set a part of a request. Objects on the way to a part of its body are made, but arrays are not."""
    container, *names = slot
    if not names:
        setattr(case, container, value)
        return
    holder = getattr(case, container)
    for position, name in enumerate(names, 1):
        key = int(name) if isinstance(holder, list) and name.isdecimal() and int(name) < len(holder) else name
        if not hasattr(holder, "get") and type(key) is not int:
            return
        if position == len(names):
            holder[key] = value
        elif type(key) is int or key in holder or not names[position].isdecimal():
            holder = holder[key] if type(key) is int else holder.setdefault(key, {})
        else:
            return
