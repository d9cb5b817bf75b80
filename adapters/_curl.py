"""An HTTP request as a curl command."""

import base64
import re

import httpx

from oracle.adapters._request import target_of
from oracle.support import shell

_NEEDS_CARE = {"--globoff": r"[\[\]{}]", "--path-as-is": r"/\.\.?(/|\?|$)"}
"""The options that keep curl from rewriting a URL, each with the URLs that need it."""


def curl(request: httpx.Request, *, follow_redirects: bool = False, login: str = "") -> str:
    """A line that sends the same method, target, headers and body, and prints the response with its headers.

    `login` is the USER:PASSWORD of the side's URL. It is given as that, so that the password can be a variable.
    """
    url = f"{request.url.scheme}://{request.url.netloc.decode()}{target_of(request).decode()}"
    words = ["curl", "-sSi", *(option for option, pattern in _NEEDS_CARE.items() if re.search(pattern, url))]
    if follow_redirects:
        words.append("--location")
    if request.method == "HEAD" and not request.content:
        words.append("--head")
    elif request.method != ("POST" if request.content else "GET"):
        words += ["-X", request.method]
    words += [url, *_headers(request, login)]
    if not request.content:
        return shell.command(words)
    return f"{shell.printing(request.content)} | {shell.command([*words, '--data-binary', '@-'])}"


def basic_authorization(login: str) -> str:
    """The Authorization header for a USER:PASSWORD."""
    return "Basic " + base64.b64encode(login.encode()).decode()


def _headers(request: httpx.Request, login: str) -> list[str]:
    curls_own = {"host": request.url.netloc.decode(), "accept": "*/*"}
    words = []
    if request.content:
        curls_own["content-length"] = str(len(request.content))
        if "content-type" not in request.headers:
            words += ["-H", "content-type:"]  # curl would call the body a form
    for name, value in ((name.decode(), value.decode()) for name, value in request.headers.raw):
        if login and (name.lower(), value) == ("authorization", basic_authorization(login)):
            words += ["-u", login]
        elif curls_own.get(name.lower()) != value:
            words += ["-H", f"{name}: {value}" if value else f"{name};"]
    return words
