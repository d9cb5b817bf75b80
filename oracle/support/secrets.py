"""Taking credentials from the environment, and keeping them out of everything that is stored or shown."""

import base64
import hashlib
import html
import json
import os
import re
from functools import cache
from urllib.parse import quote, quote_plus, unquote

from oracle.errors import OracleError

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
        return _MARK in data or any(form in data for form in self._forms)

    def mask(self, data: bytes, *, keep_marks: bool = False) -> bytes:
        """Different data stay different: each secret has its own mark, and text that looks like a mark is marked."""
        if not self._pattern:
            return data
        return self._pattern.sub(lambda found: found[0] if keep_marks and found[1] else _mark(found[0]), data)

    def hide(self, text: str) -> str:
        """Text that is shown and never compared, with *** for each secret."""
        if not self._pattern:
            return text
        data = self._pattern.sub(lambda found: found[1] or b"***", text.encode(errors="surrogatepass"))
        return data.decode(errors="surrogatepass")

    def mask_text(self, text: str) -> str:
        return self.mask(text.encode(errors="backslashreplace")).decode(errors="replace")


@cache
def _mark(secret: bytes) -> bytes:
    # Slow and short, so that a report is of little use for guessing the secret.
    return _MARK + hashlib.pbkdf2_hmac("sha256", secret, b"oracle", 50_000, 3).hex().encode() + b">"


def _lookup(name: str) -> str:
    # CI systems give an empty value for a secret that they lack, and two sides that both answer 401 show nothing.
    if not (value := os.environ.get(name, "").strip()):
        raise OracleError(f"the environment variable {name} is not set, or is empty", hint=f"export {name}=...")
    return value
