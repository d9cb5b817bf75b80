"""A sequence of requests as one shell line: curl for each, and jq to carry a value from one to another."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import httpx

from oracle.adapters._request import Requests
from oracle.adapters._sequence import as_record
from oracle.support import shell
from oracle.worker.sequences.steps import Reference, pieces, references_in

_MARK = "oracle0carried0"
_DESCEND = (
    'reduce %s[] as $k (.; if type == "string" then if ($k | type) == "number" '
    'then [sub("[?#].*"; "") | splits("/") | select(. != "")][$k] else capture("[?&]\\($k)=(?<v>[^&#]*)").v end '
    "else .[$k] end)"
)


def curl_sequence(
    steps: Sequence[dict[str, Any]], requests: Requests, curl: Callable[[httpx.Request], str], *, reset: object
) -> str:
    """The line prints each response with its headers. It ends at a value that a response lacks."""
    givers = {reference.step for step in steps for _, reference in references_in(step)}
    commands = [] if reset is None else [f"{curl(requests.build(reset))} > /dev/null"]
    variables: dict[str, str] = {}

    def marked(text: str, place: str) -> str:
        """The text with a mark for each reference, whose variable is set first."""
        result, parts = "", pieces(text)
        for part in parts:
            if isinstance(part, str):
                result += part
                continue
            is_json = place == "json" and len(parts) == 1 and not part.as_text
            last = "tojson" if is_json else "@uri" if place in ("path", "url") else "tostring"
            if place == "path" and not result:
                last = f'sub("^https?://[^/]*"; "") | ltrimstr({json.dumps(requests.base_path)}) | ltrimstr("/")'
            program = shell.quoted(f"{_reader(part)} | values | {last}")
            if (reading := f'printf %s "$r{part.step}" | jq -Rsre {program}') not in variables:
                variables[reading] = f"v{len(variables)}"
                commands.append(f"{variables[reading]}=$({reading})")
            result += f"{_MARK}{variables[reading]}{'j' if is_json else 't'}"
        return result

    for number, step in enumerate(steps):
        record = as_record(step, requests, marked)
        request = requests.of_record(record)
        # A value that stands alone in JSON brings its own quotes, if it has any.
        body = re.sub(rf'"({_MARK}v\d+j)"'.encode(), rb"\1", request.content)
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        bare = httpx.Request(request.method, request.url, headers=headers, content=body, extensions=request.extensions)
        line = shell.with_variables(curl(bare), rf"{_MARK}v\d+[jt]", lambda mark: mark[len(_MARK) : -1])
        commands.append(
            f"r{number}=$({line}) && printf '%s\\n' \"$r{number}\"" if number in givers else f"{line} && echo"
        )
    return " && ".join(commands)


def _reader(reference: Reference) -> str:
    """A jq program that takes the value out of what `curl -i` printed."""
    part, *names = reference.field
    if part == "body":
        start = 'split("\\r\\n\\r\\n")[-1] | fromjson'
    else:
        name = re.escape(names.pop(0) if names else "")
        pattern = f"\n(?i:set-cookie): *{name}=(?<v>[^;\r]*)" if part == "cookies" else f"\n(?i:{name}): *(?<v>[^\r]*)"
        start = f"capture({json.dumps(pattern)}).v"
    keys = [int(name) if re.fullmatch(r"-?[0-9]+", name) else name for name in names]
    if part == "body" and len(keys) == 1:
        either = keys if isinstance(keys[0], int) else names[0].split("|")
        return f"{start} | ({' // '.join(f'.{json.dumps([key])}' for key in either)})"
    return f"{start} | {_DESCEND % json.dumps(keys)}" if keys else start
