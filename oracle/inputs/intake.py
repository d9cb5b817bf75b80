"""Checks that each case reaches the sides as it was meant, and says which parts of it are a command's arguments.

A bundled adapter's `case_check()` gives the name of one of `_CHECKS`, followed by that function's other arguments.
A scenario puts "steps" in front of the check for one step. An empty check stands for a side that takes all of a case.
"""

import pickle
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from oracle.adapters._case import KEYS, as_record, given_by, is_record
from oracle.errors import OracleError, nearest
from oracle.inputs.source import Payload
from oracle.values.payload import Foreign, pack, unpack, unpack_builtin
from oracle.worker.copies import InputFile
from oracle.worker.intake import WHOLE_CASE
from oracle.worker.sequences.steps import REQUEST_KEYS, carries_ids, is_sequence, mistake_in

Check = Sequence[Any]
Keys = Collection[str] | None
"""The keys of a dict case that reach a side, or None where all of the case does."""

_AHEAD_BYTES = 64 << 20
_AHEAD_SECONDS = 5.0
_ADDRESS_KEYS = ("url", "uri", "endpoint", "route")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_ARGUMENT_KEYS = {"args", "argv"}
_RECORD_EXAMPLE = 'write it like {"stdin": {"$bytes": "BASE64"}, "files": {"src/a.txt": "text"}, "exit": 0}'
_UNREAD = object()
"""Stands for a case that holds the user's own classes, which only a worker may load."""


class _Misfit(Exception):
    """A case cannot be given to a side. The arguments are the cause, which follows the side's name, and a hint."""


def _placeholders(case: object, keys: Sequence[str], optional: Sequence[str]) -> Keys:
    if not isinstance(case, dict):
        kind = "file" if isinstance(case, InputFile) else type(case).__name__
        hint = f'write each case like {{"{keys[0]}": ...}} in a .jsonl file'
        if "stdin" in optional:
            hint += f"; if the braces are the command's own, write '{{{keys[0]}}}' in single quotes"
        raise _Misfit(f"has {{{keys[0]}}}, which only a dict can fill, and this case is of type {kind}", hint)
    for key in keys:
        if key not in case:
            others = ", ".join(map(repr, case)) or "none"
            raise _Misfit(f"has {{{key}}}, and this case has no such key", f"add it; the case's keys are {others:.200}")
    return (*keys, *optional)


def _command(case: object, keys: Sequence[str]) -> Keys:
    record = as_record(case, keys)
    _placeholders(record, keys, KEYS)
    assert isinstance(record, dict)
    try:
        given_by(record, keys)
    except ValueError as error:
        raise _Misfit(f"cannot be given this case: {error}", _RECORD_EXAMPLE) from None
    return [*keys, "stdin", "exit", *(["files"] if isinstance(record.get("files"), Mapping) else [])]


def _stdin(case: object) -> Keys:
    if is_record(case):
        return _command(case, ())
    if isinstance(case, dict) and (
        "stdin" in case or (case.keys() & _ARGUMENT_KEYS and case.keys() <= {*_ARGUMENT_KEYS, *KEYS, "env", "cwd"})
    ):
        key = min(map(str, case.keys() & _ARGUMENT_KEYS or case.keys() - {*KEYS}))
        hint = f'add {{{key}}} to the command; to send the whole case as JSON, write {{"stdin": ...}} around it'
        raise _Unplaced(f"has no placeholder, so it would get the key {key!r} as JSON on stdin", hint)
    return None


class _Unplaced(_Misfit):
    """A misfit only if no side takes the case apart. Beside one that does, reading it as JSON is deliberate."""


def _request(case: object) -> Keys:
    if is_sequence(case) and (mistake := mistake_in(case)):
        hint = 'to send a text such as {0.id}, write {{0.id}}; to send the whole list as JSON, write {"body": [...]}'
        raise _Misfit(f"cannot play it: {mistake}", hint)
    if not isinstance(case, dict):
        return None
    named = {str(key).lower(): value for key, value in case.items()}
    addresses = [named.get("path")]
    if named.keys() <= {*REQUEST_KEYS, *_ADDRESS_KEYS}:
        addresses += map(named.get, _ADDRESS_KEYS)
    is_record = named.get("method") in _METHODS or any(isinstance(x, str) and x.startswith("/") for x in addresses)
    return REQUEST_KEYS if is_record else None


def _arguments(case: object, names: Sequence[str]) -> Keys:
    return names


def _sql(case: object, dialect: str) -> Keys:
    if isinstance(case, dict):
        hint = "use a .sql file, or give the side a `map` function that takes the SQL out of a record"
        raise _Misfit("takes SQL text, and this case is a dict", hint)
    return None


def _class_name(case: object) -> Keys:
    content = case.content if isinstance(case, InputFile) else case
    if isinstance(content, bytes) and content.startswith(b"\xca\xfe\xba\xbe"):
        hint = "to look classes up there, use --corpus class-names:JAR; to read the given files, drop classpath"
        raise _Misfit("would not use its classpath, since this case is a class file and not a class's name", hint)
    return None


_CHECKS: dict[str, Callable[..., Keys]] = {
    "placeholders": _placeholders,
    "command": _command,
    "stdin": _stdin,
    "request": _request,
    "arguments": _arguments,
    "sql": _sql,
    "class name": _class_name,
}


def checked(
    cases: Iterator[tuple[str, Payload]], checks: Mapping[str, Check], *, ahead: bool
) -> Iterator[tuple[str, Payload]]:
    """The same cases, each checked against every side's check, by label, before it is given out.

    With `ahead`, as many as can be held are checked before the first is given out.
    """
    held: deque[tuple[str, Payload]] = deque()
    room, deadline = _AHEAD_BYTES, time.monotonic() + _AHEAD_SECONDS
    passed = _passed(cases, checks)
    for case in passed if ahead else ():
        held.append(case)
        room -= 200 + (len(case[1]) if isinstance(case[1], bytes) else 0)
        if room < 0 or time.monotonic() > deadline:
            break
    while held:
        yield held.popleft()
    yield from passed


def _passed(cases: Iterator[tuple[str, Payload]], checks: Mapping[str, Check]) -> Iterator[tuple[str, Payload]]:
    kinds = {check[0] for check in checks.values() if check}
    only_dicts, only_keys = kinds <= {"arguments", "stdin", "request", "sql"}, kinds <= {"arguments", "placeholders"}
    last_keys = None
    for case_id, payload in cases:
        if isinstance(payload, bytes) and (pickle.EMPTY_DICT in payload or not only_dicts):
            case = _value(payload)
            keys = case.keys() if only_keys and type(case) is dict else None
            # Most dicts have the keys of the one before, which has passed.
            if keys is None or keys != last_keys:
                _check(case_id, case, checks)
                last_keys = keys
            if kinds & {"command", "stdin"} and b"$" in payload:
                payload = _with_plain_bytes(case, checks) or payload
        yield case_id, payload


def _with_plain_bytes(case: object, checks: Mapping[str, Check]) -> bytes | None:
    """A command's case with bytes for its tagged JSON, so that shrinking and searching change those, and not base64."""
    placeholders = [key for check in checks.values() if check and check[0] == "command" for key in check[1]]
    if not (isinstance(case, dict) and (is_record(case) or (placeholders and ("stdin",) not in checks.values()))):
        return None
    given = given_by(case, placeholders)._asdict()
    return pack(
        case | {key: given[key] for key in ("stdin", "files") if isinstance(case.get(key), dict) and given[key] != {}}
    )


def _check(case_id: str, case: object, checks: Mapping[str, Check]) -> None:
    if case is _UNREAD:
        return
    if any(check and check[0] == "steps" for check in checks.values()):
        of_a_step = {label: check[1:] if check and check[0] == "steps" else () for label, check in checks.items()}
        if carries_ids(case) and any("request" in check for check in of_a_step.values()):
            _check(case_id, case, of_a_step)
            return
        for number, step in enumerate(case if isinstance(case, list | tuple) else (), 1):
            _check(f"{case_id}, step {number}", step, of_a_step)
        return
    used: list[Keys] = []
    unplaced: list[OracleError] = []
    for label, check in checks.items():
        try:
            used.append(_CHECKS[check[0]](case, *check[1:]) if check else None)
        except _Misfit as misfit:
            error = OracleError(f"case {case_id}: {label} {misfit.args[0]}", hint=misfit.args[1])
            if not isinstance(misfit, _Unplaced):
                raise error from None
            unplaced.append(error)
    if unplaced and not used:
        raise unplaced[0]
    if unplaced or None in used or not isinstance(case, dict):
        return
    known = sorted({key for keys in used for key in keys or ()})
    kinds = {check[0] for check in checks.values()}
    # Any other side would be sent the remark, and refuse it.
    remarks = kinds <= {"placeholders", "command", "stdin"}
    for key in case:
        if key not in known and not (remarks and str(key).startswith("_")):
            hint = nearest(str(key), known)
            if key == "files" and "command" in kinds:
                hint = _RECORD_EXAMPLE
            elif remarks:
                hint += "; if the key is only a remark, start it with _"
            elif "request" in kinds:
                hint += '; to send the whole case as JSON, write {"body": ...}'
            raise OracleError(f"case {case_id}: no side uses its key {key!r}", hint=hint)


def _value(payload: bytes) -> object:
    if pickle.STACK_GLOBAL not in payload:  # It names no class, and the plain loader is several times as fast.
        return unpack(payload)
    try:
        return unpack_builtin(payload)
    except Foreign as foreign:
        return unpack(payload) if foreign.args == (InputFile.__module__,) else _UNREAD


def arguments_in(payload: bytes, keys: Collection[str]) -> object:
    """What is equal for two inputs only if commands get the same arguments from them. `keys` fill those arguments."""
    if not keys:
        return None
    case = _UNREAD if WHOLE_CASE in keys else _value(payload)
    return repr([(key in case, case.get(key)) for key in sorted(keys)]) if isinstance(case, dict) else payload
