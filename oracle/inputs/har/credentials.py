"""Finds a recording's credentials, and makes the stand-ins that are sent for those which a request cannot lack."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote, urlsplit

from oracle.inputs.har.entries import Entry
from oracle.inputs.har.grants import grants_in
from oracle.support.case_credentials import named_in_text
from oracle.support.credentials import in_command, is_credential
from oracle.worker.sequences.fields import Given
from oracle.worker.sequences.naming import LONG, looks_random
from oracle.worker.sequences.steps import leaves

_ALWAYS = re.compile(r"authorization|authentication|cookie|csrf|xsrf|^x-(.*-)?(auth|session|signature|apikey|key)(-|$)")
_PASSWORD = re.compile(
    r"(?i)passw(or)?d|passphrase|secret|^saml(response|art)|code_?verifier|(^|_)(pwd|pass|pin|otp|cvv|cvc)$"
)
_GRANTS = ("code", "ticket", "assertion", "client_assertion")
"""Single sign-on passes these. A product has a code too, so the value must be long and random."""
_SETTING = re.compile(r"(?i)(_|-|[a-z](?=[A-Z]))(id|name|type|url|hint|required|enabled|length|policy|at)$")


def is_secret(name: str, value: str) -> bool:
    """Whether a parameter or a field of this name and value is a credential. A password may look like anything."""
    if is_credential(name, value) or (value and _PASSWORD.search(name) and not _SETTING.search(name)):
        return True
    if len(value) < 2 * LONG or " " in value:
        return False
    return (name in _GRANTS and looks_random(value)) or value in in_command(f" {value}", {})


def is_secret_header(name: str, value: str) -> bool:
    """Whether a header holds a credential."""
    if "idempotency" in name or name.startswith("access-control-"):
        return False
    return bool(_ALWAYS.search(name) or is_secret(name, value) or any(in_command(f" {value}", {})))


def secrets_in_text(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """The name and the span of each credential in a body that is multipart, XML, GraphQL or the like."""
    return ((name, (start, end)) for name, (start, end) in named_in_text(text) if is_secret(name, text[start:end]))


class StandIns:
    """One made-up password for each credential, so that signing up and then logging in still works."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._numbers: dict[str, int] = {}
        self._grants = set(grants_in(entries))
        found = {secret for entry in entries for secret in _secrets_of(entry)} | {value for _, value in self._grants}
        self._spellings = {
            spelling: secret
            for secret in found
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1])
            if len(secret) >= LONG and not secret.isalpha()  # a word or a short text would turn up by chance
        }
        longest_first = sorted(self._spellings, key=len, reverse=True)
        self._anywhere = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def is_secret(self, name: str, value: str) -> bool:
        """Whether a parameter or a field is a credential, by itself or by the requests that it is part of."""
        return is_secret(name, value) or (name, value) in self._grants

    def of(self, secret: str) -> str:
        """It meets the usual rules for passwords, and says nothing of the real one."""
        return f"Withheld-{self._numbers.setdefault(secret, len(self._numbers) + 1)}-by-oracle"

    def within(self, text: str) -> str:
        """The text with a stand-in for each credential that the recording shows elsewhere under a telling name."""
        return self._anywhere.sub(lambda found: self.of(self._spellings[found[0]]), text)


def _secrets_of(entry: Entry) -> Iterator[str]:
    url, text = urlsplit(entry.url), (entry.body or b"").decode(errors="replace")
    yield unquote(url.password or "")
    for name, value in entry.headers:
        if name == "cookie":
            cookies = (cookie.strip().partition("=") for cookie in value.split(";"))
            yield from (content for key, _, content in cookies if is_secret(key, content) or key.endswith("sid"))
        elif name != "referer" and is_secret_header(name, value):
            scheme, _, token = value.rpartition(" ")
            yield token
            with suppress(ValueError):
                yield base64.b64decode(token if scheme.lower() == "basic" else "").decode().partition(":")[2]
    named = entry.fields()
    named += [(field[-1], value) for field, value in leaves({"body": entry.given.body}) if isinstance(value, str)]
    yield from (value for name, value in named if is_secret(name, value))
    inner = [value for _, value in leaves(Given((), entry.body or b"").body) if isinstance(value, str)]
    yield from (each[start:end] for each in (text, *inner) for _, (start, end) in secrets_in_text(each))
