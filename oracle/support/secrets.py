"""Keeps credentials out of everything that is stored or shown. `oracle.support.credentials` finds them.

For HTTP and SQL sides, a credential is a URL's password or `odbc_connect`, a variable, header or query parameter with a
telling name, or any other variable of 8 characters or more outside the host and port. A secret of under four characters
is hidden only in names. A golden that echoes a secret changes with it.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from urllib.parse import quote, quote_plus, unquote

from oracle.errors import OracleError
from oracle.support import shell

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_CREDENTIAL = re.compile(r"auth|token|key|secret|pass|pwd|cookie|signature|credential|odbc_connect", re.IGNORECASE)
_URL = re.compile(
    r"(?P<scheme>.*?(?P<http>https?)?://)"
    # SQLAlchemy lets a password hold a bare /, ? or #. In HTTP, that may be a port and then a path with an @.
    r"(?P<user>[^/?#]*@|[^/?#:\[]*:(?(http)(?!(?:\d*|\$\{\w+\})[/?#]))[^@]*@)?"
    r"(?P<host>[^/?#]*)(?P<path>[^?]*)(?P<query>.*)",
    re.DOTALL,
)
_PARAMETER = re.compile(r"(?<=[?&])([^=&]*)=([^&#]*)")
_MARK = b"<secret "
_ANY_MARK = b"(%s[0-9a-f]{6}>)" % _MARK
_CUT = re.compile(r"""(\n(?:  \| )?|…|['"]?\.\.\.)""".encode())
"""What may stand where a limit has cut a text short: the end of a line, the start of a quoted one, or an ellipsis."""
_SHORTEST_HALF = 4
_LONG = 8
"""A shorter value that nothing marks as a credential is a setting, such as "v2". Masking it would mangle outputs."""


def hide_in_url(url: str) -> str:
    """A URL fit to show. `${NAME}` stays, since it tells the reader where the credential comes from."""
    parts = _URL.fullmatch(url)
    if not parts:
        return url

    def hide(parameter: re.Match[str]) -> str:
        secret = _CREDENTIAL.search(parameter[1]) and not re.fullmatch(r"\$?\{\w+\}", parameter[2])
        return f"{parameter[1]}=***" if secret else parameter[0]

    user = "***@" if parts["user"] else ""
    return parts["scheme"] + user + parts["host"] + parts["path"] + _PARAMETER.sub(hide, parts["query"])


class Secrets:
    """Learns credentials, such as those in a side's URL and headers, and masks them wherever they turn up."""

    def __init__(self) -> None:
        self._forms: set[bytes] = set()
        self._pattern: re.Pattern[bytes] | None = None

    def url(self, url: str) -> str:
        """The URL with each `${NAME}` filled in, escaped as its place needs."""
        if parts := _URL.fullmatch(url):
            url = (
                parts["scheme"]
                + self._expand(parts["user"] or "", safe=":" if ":" not in (parts["user"] or "") else "")
                + VARIABLE.sub(lambda found: _lookup(found[1]), parts["host"])
                + self._expand(parts["path"], safe="/")
                + self._expand(parts["query"], safe="")
            )
        else:
            url = VARIABLE.sub(lambda found: _lookup(found[1]), url)
        if parts := _URL.fullmatch(url):
            if parts["user"]:
                user, _, password = parts["user"][:-1].partition(":")
                self.add(base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode())
                self.add(unquote(password))
                if not password and len(user) >= _LONG:  # A token given as the user's name.
                    self.add(unquote(user))
            for name, value in _PARAMETER.findall(parts["query"]):
                if _CREDENTIAL.search(name) and "{" not in value:
                    self.add(unquote(value))
        return url

    def header(self, name: str, value: str) -> str:
        """The header's value with each `${NAME}` filled in."""
        value = self._expand(value).strip()
        if _CREDENTIAL.search(name):
            scheme, _, rest = value.partition(" ")
            self.add(rest if rest and scheme.isalpha() else value)
            if name.lower() == "cookie":
                for cookie in re.findall(rf"=([^;]{{{_LONG},}})", value):
                    self.add(cookie)
        return value

    def _expand(self, text: str, *, safe: str | None = None) -> str:
        def fill(found: re.Match[str]) -> str:
            value = _lookup(found[1])
            if len(value) >= _LONG or _CREDENTIAL.search(found[1]):
                self.add(value)
            return value if safe is None else quote(os.fsencode(value), safe=safe)

        return VARIABLE.sub(fill, text)

    def add(self, *secrets: str) -> None:
        """Learn each secret, and the ways in which URLs, JSON, HTML, Python and shells spell it."""
        import html

        for secret in filter(None, secrets):
            raw = os.fsencode(secret)
            escaped = json.dumps(secret)[1:-1]
            spellings = [quote(raw, safe=""), quote(raw), quote_plus(raw), escaped, escaped.replace("/", "\\/")]
            spellings += [html.escape(secret), repr(secret)[1:-1], secret.replace("'", "'\"'\"'")]
            self._forms |= {raw, base64.b64encode(raw), *map(os.fsencode, spellings)}
        if self._forms:
            longest_first = sorted(self._forms, key=len, reverse=True)
            self._pattern = re.compile(b"|".join([*map(re.escape, longest_first), _ANY_MARK]))

    def found_in(self, data: bytes) -> bool:
        """False where masking would surely change nothing."""
        return _MARK in data or any(form[:_SHORTEST_HALF] in data for form in self._forms)

    def mask(self, data: bytes, *, keep_marks: bool = False, cut: bool = False) -> bytes:
        """Data that is compared, with a mark for each secret. `cut` is for text that a limit may have shortened.

        Different data stay different: each secret has its own mark, and text that looks like a mark is marked.
        """
        if not self._pattern:
            return data
        data = self._pattern.sub(lambda found: found[0] if keep_marks and found[1] else _mark(found[0]), data)
        return self._without_halves(data, _mark) if cut else data

    def mask_text(self, text: str) -> str:
        """As `mask`, for a message."""
        return self.mask(text.encode(errors="backslashreplace")).decode(errors="replace")

    def as_variables(self, line: str, env: Mapping[str, str]) -> str:
        """A shell line with a variable for each secret: the one in `env` that holds it, or one named after its mark."""
        values = {name: os.fsencode(value.strip()) for name, value in sorted(env.items())}
        names = {_mark(value).decode(): name for name, value in values.items() if value in self._forms}
        masked = self.mask(line.encode(), keep_marks=True).decode()
        return shell.with_variables(
            masked, _ANY_MARK.decode(), lambda mark: names.get(mark) or mark.strip("<>").replace(" ", "_").upper()
        )

    def hide(self, text: str) -> str:
        """Text that is shown and never compared, with *** for each secret."""
        if not self._pattern:
            return text
        data = self._pattern.sub(lambda found: found[1] or b"***", text.encode(errors="surrogatepass"))
        return self._without_halves(data, lambda _: b"***").decode(errors="surrogatepass")

    def _without_halves(self, data: bytes, stand_in: Callable[[bytes], bytes]) -> bytes:
        """Replace the start of a secret before each place where the data may have been cut, and its end after one."""
        starts = [form for form in self._forms if form[:_SHORTEST_HALF] in data]
        ends = [form[::-1] for form in self._forms if form[-_SHORTEST_HALF:] in data]
        pieces = _CUT.split(data) if starts or ends else [data]
        for index, piece in enumerate(pieces):
            if size := _overlap(piece, starts):
                piece = piece[:-size] + stand_in(piece[-size:])
            if size := _overlap(piece[::-1], ends):
                piece = stand_in(piece[:size]) + piece[size:]
            pieces[index] = piece
        return b"".join(pieces)


def _overlap(text: bytes, forms: list[bytes]) -> int:
    """The length of the longest start of a form that `text` ends with, or 0 if there is none worth hiding."""
    present = (form for form in forms if form[:_SHORTEST_HALF] in text)
    starts = (form[:size] for form in present for size in range(_SHORTEST_HALF, len(form)))
    return max((len(start) for start in starts if text.endswith(start)), default=0)


@cache
def _mark(secret: bytes) -> bytes:
    # Slow and short, so that a report is of little use for guessing the secret.
    return _MARK + hashlib.pbkdf2_hmac("sha256", secret, b"oracle", 50_000, 3).hex().encode() + b">"


def _lookup(name: str) -> str:
    # CI systems give an empty value for a secret that they lack, and two sides that both answer 401 show nothing.
    if not (value := os.environ.get(name, "").strip()):
        raise OracleError(f"the environment variable {name} is not set, or is empty", hint=f"export {name}=...")
    return value
