"""Where a run's HTTP sides are, for the inputs that name hosts and paths of their own."""

from typing import NamedTuple

from oracle.inputs.source import Supply
from oracle.runner.launch import Launch
from oracle.worker.targets import APPS, WEB, parse_target, split_app


class WebSide(NamedTuple):
    launch: Launch
    url: str
    """Empty for an app that oracle runs itself."""
    path: str
    """What each request's path is added to."""


def web_sides(supply: Supply) -> list[WebSide]:
    """The sides whose cases are HTTP requests, as far as their strings tell. The subject is first."""
    found = []
    for launch in filter(None, (supply.subject, *supply.others)):
        target = parse_target(launch.target)
        target = parse_target(target.argument) if target.kind == "scenario" else target
        if target.kind in APPS:
            found.append(WebSide(launch, "", (split_app(target.argument) or ("", False, ""))[2].partition("?")[0]))
        elif target.kind in WEB:
            url = target.argument if target.kind == "http" else str(launch.options.get("url", ""))
            path = url.partition("://")[2].partition("?")[0].partition("/")[2]
            found.append(WebSide(launch, url if target.kind == "http" else "", f"/{path}"))
    return found
