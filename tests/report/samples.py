"""Small reports, built by hand, for the tests of every format."""

import io

from oracle.core.results import Report
from oracle.report import formats, terminal
from oracle.support.json_records import from_json

HOSTILE = "<img src=x onerror=alert(1)></script>\0\x1b[31m\ud800\u202e]]>`|\r\n  ::error::x\n```\n##[error]y @someone"


class Screen(io.StringIO):
    def isatty(self):
        return True


def record(run):
    return from_json(Report, run)


def render(run, format):
    return formats.render(record(run), format)


def plain(run):
    return terminal.plain(record(run))


def returned(value, /, **extra):
    return {"kind": "returned", "summary": repr(value)[:200], "text": repr(value), **extra}


def example(subject=None, reference=None, **extra):
    return {
        "case": "big.json",
        "input": "b'18446744073709551616'",
        "shrunk": True,
        "subject": subject or returned(1.8446744073709552e19),
        "reference": reference or returned(18446744073709551616),
        **extra,
    }


def finding(number=0, **extra):
    return {
        "id": f"{0x3FA9C1D2 + number:08x}",
        "subject": "mine",
        "title": "returns float where the reference returns int",
        "severity": "wrong-value",
        "count": 2,
        "cases": ["big.json", "bigger.json"],
        "example": example(),
        "commands": {"replay": f"oracle replay {0x3FA9C1D2 + number:08x}"},
        **extra,
    }


def comparison(*findings, agreed=8, **extra):
    disagreed = sum(each["count"] for each in findings)
    known = sum(each["count"] for each in extra.get("known", ()))
    counts = {"agreed": agreed, "both_raised": 0, "disagreed": disagreed, "known": known, "flaky": 0, "unsupported": 0}
    return {
        "name": "mine vs theirs",
        "status": "disagree" if findings else "agree",
        "seed": 7,
        "subject": {"name": "mine"},
        "reference": {"name": "theirs"},
        "counts": {"cases": sum(counts.values()), **counts},
        "findings": list(findings),
        **extra,
    }


def report(*comparisons, **extra):
    statuses = [each["status"] for each in comparisons]
    status = next((each for each in ("error", "disagree", "hollow") if each in statuses), "agree")
    return {"oracle": 1, "status": status, "timing": {}, "comparisons": list(comparisons), **extra}


def full(text="text"):
    """A report with every optional part, and `text` in every place that holds untrusted text."""
    printed = {"stdout": text, "stderr": text, "argument": text}
    error = {"type": text, "message": text, "traceback": text}
    values = example(
        {"kind": "returned", "summary": text, "text": text, "value": text, **printed},
        {"kind": "returned", "summary": text, "text": text + "!", "value": text + "!", **printed},
        case=text,
        input=text,
        original=text,
        after=[text],
        differences=[{"path": text, "change": text, "subject": text, "reference": None}],
        explanation=[text],
        images={"subject": text},
    )
    errors = example({"kind": "failed", "summary": text, "error": error})
    texts = {"subject": text, "title": text, "kind": text, "cases": [text, text + "2"], "hints": [text]}
    reason = {"check": text, "message": text, "commonest": text, "hint": text}
    side = {"name": text, "version": text, "file": text, "python": text}
    survivor = {"path": text, "line": 3, "diff": text, "reached": True, "input": text}
    compared = comparison(
        finding(example=values, more=[errors], commands={"replay": text}, **texts),
        name=text,
        subject=side,
        reference=side,
        known=[finding(1, accepted={"reason": text, "link": text, "expires": text})],
        hollow=[reason],
        notes=[text],
        rules=[{"rule": text, "cases": 1, "matched": True}],
        unsupported=[{"reason": text, "count": 1, "cases": [text]}],
        replays=1,
        labels={text: 3},
        coverage={"percent": 50.0, "files": [{"path": text, "percent": 50.0, "missing": text}]},
        mutation={"total": 4, "caught": 3, "partial": text, "survivors": [survivor]},
        rerun=text,
    )
    search = [{"seconds": 0.5, "branches": 3, "findings": 0}, {"seconds": 2, "branches": 9, "findings": 1}]
    times = {"seconds": 2.0, "subject_seconds": 1.0, "reference_seconds": 0.5, "search": search}
    return report(
        compared,
        comparison(agreed=0, name="broken", status="error", error=text),
        comparison(agreed=0, name="absent", status="skipped", skipped=text),
        hollow=[reason],
        timing={"seconds": 2.5, "comparisons": {text: times}},
        matrices=[{"name": text, "sides": [text, "b"], "agreed": [[9, 4], [4, 9]], "compared": [[9, 9], [9, 9]]}],
    )


_REASON = {"check": "min-values", "message": "nothing was compared"}
_SKIPPED = comparison(agreed=0, status="skipped", skipped="no JDK")
NOT_GREEN = {
    "disagree": report(comparison(finding())),
    "hollow": report(comparison(status="hollow", hollow=[_REASON])),
    "error": report(comparison(agreed=0, status="error", error="no such module")),
    "error in no comparison": report(comparison(), status="error"),
    "all skipped": report(_SKIPPED, status="hollow", hollow=[_REASON]),
    "no comparisons": report(),
    "interrupted": report(comparison(), status="hollow", interrupted=True),
    "agree with findings": report(comparison(finding(), status="agree")),
}
PARTLY_SKIPPED = report(comparison(name="ran"), _SKIPPED)
