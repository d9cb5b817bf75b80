"""Recorded traffic as cases: an HTTP archive, as browsers and proxies save it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from oracle.errors import OracleError, nearest
from oracle.inputs.har.entries import HINT, Entry, entries_of
from oracle.inputs.har.steps import steps_of
from oracle.inputs.source import Offer, Supply
from oracle.inputs.web_sides import web_sides
from oracle.values.payload import pack
from oracle.worker.sequences.naming import looks_made_up
from oracle.worker.sequences.steps import SAFE_METHODS, method_of, references_in, renumbered

_CODE = {".js", ".mjs", ".css", ".map", ".woff", ".woff2", ".ttf", ".otf", ".eot", ".ico", ".wasm", ".webmanifest"}
_PICTURES = {".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".avif"}


def recorded_cases(document: object, name: str, host: str | None, supply: Supply) -> Iterator[Offer]:
    """The requests to one host. From the first that writes or gives an id, they are one sequence."""
    entries = entries_of(document, name)
    host = _service(entries, name, host, supply)
    if others := Counter(entry.host for entry in entries if entry.host != host):
        hosts = ", ".join(other for other, _ in others.most_common(5)) + ", ..." * (len(others) > 5)
        supply.note(
            f"{name}: the requests to {host} are replayed, and not the {others.total():,} to {hosts};"
            f" to choose another host, write {name}#HOST"
        )
    own = [entry for entry in entries if entry.host == host]
    wanted = [entry for entry in own if not _is_static(entry)]
    if len(wanted) < len(own):
        supply.note(
            f"{name}: requests for scripts, styles, fonts and pictures are left out ({len(own) - len(wanted):,})"
        )
    steps, withheld = steps_of(wanted, entries)
    for entry, step in zip(wanted, steps, strict=True):
        if entry.body_lost:  # sent without it, the request would be another one
            request = f"{entry.method} {step['path']}, at log.entries[{entry.index}]"
            raise OracleError(
                f"{name} lacks all or part of the body of {request}", hint=f"{HINT}, or delete that entry"
            )
    if withheld:
        supply.note(
            f"{name}: its credentials ({', '.join(sorted(withheld))}) are not sent; a side's go in its option headers"
        )
    givers = {reference.step for step in steps for _, reference in references_in(step)}
    writers = {number for number, step in enumerate(steps) if method_of(step) not in SAFE_METHODS}
    start = min(givers | writers, default=len(steps))
    for entry, step in zip(wanted[:start], steps, strict=False):
        yield f"{name}[{entry.index}]", pack([step])
    if start < len(steps):
        numbers = {number: number - start for number in range(start, len(steps))}
        yield f"{name}[{wanted[start].index}:]", pack([renumbered(step, numbers) for step in steps[start:]])


def _service(entries: list[Entry], name: str, chosen: str | None, supply: Supply) -> str:
    """The host whose requests are replayed: the chosen one, a side's own, or the one that looks most like an API."""
    scores: Counter[str] = Counter()
    for entry in entries:
        scores[entry.host] += 0 if _is_static(entry) else 10 if entry.given.is_json and entry.status < 400 else 1
    if chosen is not None:
        if chosen.lower() not in scores:
            raise OracleError(f"{name} has no request to {chosen}", hint=nearest(chosen, list(scores)))
        return chosen.lower()
    own = {side.url.partition("://")[2].partition("/")[0].rpartition("@")[2].lower() for side in web_sides(supply)}
    return max(scores, key=lambda host: (host in own and scores[host] >= 10, scores[host]))


def _is_static(entry: Entry) -> bool:
    """Whether it fetches a part of a web page. A picture at an address with an id in it is the service's data."""
    path = PurePosixPath(urlsplit(entry.url).path)
    if entry.method != "GET" or entry.given.is_json:
        return False
    has_id = any(part.isdigit() or looks_made_up(part) for part in (*path.parent.parts, path.stem))
    return path.suffix.lower() in _CODE or (path.suffix.lower() in _PICTURES and not has_id)
