"""The laws that a check can ask for, declared once for the command line, the config file and Python."""

import os
import re
from collections.abc import Mapping

from attrs import frozen

from oracle.errors import OracleError
from oracle.plan.options import values as v
from oracle.plan.options.declare import option
from oracle.plan.options.keywords import Function, SideLike
from oracle.plan.sides import Side, from_table


def _side(value: object) -> object:
    if isinstance(value, Mapping):
        try:
            return from_table(dict(value), "it")
        except OracleError as error:
            raise ValueError(error.message) from None
    if isinstance(value, Side) or callable(value) or hasattr(value, "run_batch"):
        return value
    return v.text(value)


def _schema(value: object) -> object:
    if not isinstance(value, str | os.PathLike | Mapping):
        raise ValueError("expected the path of a JSON Schema file, or the schema itself")
    return dict(value) if isinstance(value, Mapping) else v.text(value)


def _exit_codes(value: object) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple | range) else str(value).replace(" ", "")
    if not re.fullmatch(r"\d{1,3}(,\d{1,3})*", text, re.ASCII):
        raise ValueError("expected exit statuses with commas between them, such as 0,1,2")
    return text


@frozen(kw_only=True)
class Laws:
    """Each field asks for a law. It is a flag, a config key and a keyword of `check`."""

    deterministic: bool = option(
        "Check that processes with different hash seeds give the same outcome.", heading="Laws"
    )
    round_trip: SideLike | None = option(
        "Check that the side INVERSE turns each output back into the input.", _side, "INVERSE"
    )
    idempotent: bool = option("Check that running the side on its own output changes nothing.")
    invariant: tuple[Function, ...] = option("Check that FUNC(input, output) is true.", v.function, "FUNC", many=True)
    same_under: tuple[Function, ...] = option(
        "Check that passing the input through FUNC first does not change the outcome.", v.function, "FUNC", many=True
    )
    relation: tuple[Function, ...] = option(
        "Check that an oracle.relation(...) holds, or FUNC(call, input) is true.", v.function, "FUNC", many=True
    )
    schema: str | dict[str, object] | None = option(
        "Check that each output fits this JSON Schema.", _schema, "FILE", path=True
    )
    exit_codes: str | None = option("Check that the side exits only with these statuses.", _exit_codes, "0,1,2")
    silent: bool = option("Check that the side gives no stray output, warning or log line.")
    text_in_json: SideLike | None = option(
        "Check that each word and number of the side's text is in the JSON that JSON_SIDE gives.", _side, "JSON_SIDE"
    )
    must_accept: tuple[str, ...] = option(
        "Check that the cases whose ids match this glob give a value.", v.text, "GLOB", many=True
    )
    must_reject: tuple[str, ...] = option(
        "Check that the cases whose ids match this glob are rejected.", v.text, "GLOB", many=True
    )
    expected: str | None = option(
        "Check that each output matches the file with this suffix beside its input.", v.text, "SUFFIX"
    )
    fails_cleanly: bool = option(
        "Check that each case gives a value or a clear refusal, and no crash, hang, stack trace or stray file."
    )
    restore: Function | None = option(
        "Check that replacing a scenario's object with FUNC(object), at any step, changes nothing.", v.function, "FUNC"
    )
    documented: str | None = option(
        "Law: the command's --help and this file name the same flags.", v.text, "FILE", path=True
    )
