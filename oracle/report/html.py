"""One self-contained HTML page."""

from markupsafe import escape

from oracle.report.terminal import plain
from oracle.report.words import Json


def render(report: Json) -> str:
    return f'<!doctype html><meta charset="utf-8"><title>oracle</title><pre>{escape(plain(report))}</pre>\n'
