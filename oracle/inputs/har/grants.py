"""Finds the codes of single sign-on in a recording. A product has a code too, so the request around one must tell."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from oracle.inputs.har.entries import Entry

_NAMES = re.compile(r"(?i)(o?auth_?|device_?)?code|ticket|oauth_verifier")
_COMPANIONS = frozenset({"granttype", "redirecturi", "codeverifier", "sessionstate", "idtoken", "oauthtoken"})
_PATH = re.compile(r"(?i)(^|[/_-])(o?auth2?|oidc|openid|sso|cas|callback|login|sign-?in)([/_.-]|$)")
_WORD = re.compile(r"[A-Z_]+|[A-Z]?[a-z_-]+|\d{1,3}")
_TICKET = re.compile(r"(ST|PT)-\d+-")


def grants_in(entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """The name and the value of each."""
    states = set()  # those with which a client has asked to be authorized
    for entry in entries:
        fields = dict(entry.fields())
        if "response_type" in fields and "state" in fields:
            states.add(fields["state"])
        is_sure = fields.get("state") in states or any(name.replace("_", "").lower() in _COMPANIONS for name in fields)
        is_likely = _PATH.search(urlsplit(entry.url).path)
        for name, value in entry.fields():
            if _NAMES.fullmatch(name) and (
                is_sure or _TICKET.match(value) or (is_likely and not _WORD.fullmatch(value))
            ):
                yield name, value
