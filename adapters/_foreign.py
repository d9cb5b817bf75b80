"""A function of another language as a side: what `java:` and `node:` share.

Our own program in that language speaks the worker protocol. Its input is a list of arguments, and its output is
[result, error, the arguments that the call changed]. In those, each array is [form, type, content], since the language
tells apart more types than Python's plain values do. The values compare with any side's. The types go into `response`,
under the language's name, and so count only between two sides of one language. An error's fields
become its attributes, and count as those of a Python error do.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from oracle import Failed, OracleError, Rejected, context
from oracle.adapters.worker import Worker
from oracle.values.freeze import Unreadable
from oracle.worker.errors import DEFINED_BY

# The protocol moves to descriptors 3 and 4, out of reach of all that the function prints or reads, natively too.
_ASIDE = ["/bin/sh", "-c", 'exec "$@" 3>&1 4<&0 >&2 </dev/null', "sh"]
_LISTS = (list, tuple)

Types = defaultdict[str, list[str]]
"""The type of each part of a value, by its path without indexes. An ordinary type is the empty string."""


class Foreign(Worker):
    """A subclass says how to start its caller. `run` takes several arguments, for --unpack."""

    in_turn = True
    takes_arguments = True
    loaded_file: str | None = None
    """The module, jar or folder that the function came from."""
    library = ""
    """Whose errors they are, where the caller does not say. It is empty for the user's own code."""

    def __init__(self, argument: str, *, start_timeout: float = 60) -> None:
        super().__init__("", start_timeout=start_timeout)
        self.name = f"{self.side_kind}:{argument}"

    def caller(self) -> list[str]:
        raise NotImplementedError

    def arguments(self) -> list[str]:
        return [*_ASIDE, *self.caller()]

    def setup(self) -> None:
        super().setup()
        found: Any = self._call(self._live(), {"describe": True})
        if "problem" in found:
            self._link.kill()
            raise OracleError(found["problem"], hint=found["hint"])
        self.loaded_file, self._function, self._needs = found["file"], found["function"], found["needs"]

    def run(self, *arguments: object, **keywords: object) -> object:
        if keywords:
            hint = "make each case a list of the arguments, or drop --unpack to pass the dict as one"
            raise OracleError("--unpack makes keywords of a dict, and this language has none", hint=hint)
        outcome = self._outcome(super().run(arguments), arguments)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def run_batch(self, inputs: Sequence[Any], /) -> Iterator[object]:
        # JavaScript would call the function with the whole list and `undefined`, on both sides alike.
        if self._needs > 1 and not context.repeating and self._needs in (len(c) for c in inputs if type(c) in _LISTS):
            hint = "add --unpack; to pass a list as the first argument, put it inside another list as well"
            raise OracleError(
                f"it has {self._needs} parameters, and would get a case of as many items as one", hint=hint
            )
        for case, reply in zip(inputs, super().run_batch([(case,) for case in inputs]), strict=True):
            yield reply if isinstance(reply, Exception) else self._outcome(reply, (case,))

    def _outcome(self, reply: Any, arguments: Sequence[object]) -> object:
        result, error, changed = reply
        types: Types = defaultdict(list)
        outcome = _plain(result, "$", types)
        seen: dict[str, object] = {}
        for position, after in changed:
            after = _plain(after, f"argument {position}", types)
            if not _put_back(arguments[position], after):
                seen[f"argument {position} became"] = after
        for path, names in types.items():
            if any(names):
                seen[f"type of {path}"] = names[0] if len(set(names)) == 1 else names
        if error:
            verdict, kind, message, seen["error"], state, *library = error
            outcome = raised = (Rejected if verdict == "rejected" else Failed)(message, kind=kind)
            fields: Any = _plain(state, "error", defaultdict(list)) or {}
            vars(raised).update({name + "_" * hasattr(raised, name): item for name, item in fields.items()})
            vars(raised)[DEFINED_BY] = f"{self.side_kind} {kind} of {library[0] if library else self.library}"
        context.observe("response", {self.side_kind: seen})
        return outcome


def _put_back(argument: Any, after: object) -> bool:
    """Change the argument as the call changed its copy, which the worker then finds as with a Python function."""
    if isinstance(argument, dict) and isinstance(after, dict):
        argument.clear()
        argument.update(after)
    elif (type(argument), type(after)) in ((list, list), (bytearray, bytes)):
        argument[:] = after
    else:
        return False
    return True


def _plain(value: Any, path: str, types: Types) -> object:
    form, name, content = value if type(value) is list else ("", "", value)
    types[path].append(name)
    if form == "list":
        return [_plain(item, f"{path}[*]", types) for item in content]
    if form == "set":
        items = [_plain(item, f"{path}[*]", types) for item in sorted(content, key=repr)]
        with suppress(TypeError):
            if len(members := set(map(_hashable, items))) == len(items):
                return members
        return items
    if form == "map":
        return _mapping(content, path, types)
    if form == "decimal":
        return Decimal(content)
    if form == "opaque":
        return Unreadable(name, content)
    return _plain(content, f"{path}()", types) if type(content) is list else content


def _mapping(pairs: list[Any], path: str, types: Types) -> object:
    """A dict, or else a sorted list of pairs: where a key cannot be one in Python, or two would be the same there."""
    plain = []
    for key, item in pairs if all(type(key) is str for key, _ in pairs) else sorted(pairs, key=repr):
        below = f"{path}.{key}" if type(key) is str else f"{path}.*"
        plain.append((key if type(key) is str else _plain(key, f"{path} keys", types), _plain(item, below, types)))
    with suppress(TypeError):
        if len(mapping := {_hashable(key): item for key, item in plain}) == len(plain):
            return mapping
    return plain


def _hashable(value: object) -> object:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
