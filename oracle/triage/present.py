"""A finding as the report holds it."""

from typing import Any

from oracle.triage.examples import Describe, brief_example, full_example
from oracle.triage.findings import FIXED, FLAKY, ORDER_DEPENDENT, Finding

NOT_ACCEPTABLE = (FLAKY, ORDER_DEPENDENT, FIXED)
"""No stored example can tell when one of these is fixed."""


def as_json(finding: Finding, subject: str, describe: Describe, *, full: bool) -> dict[str, Any]:
    shown: dict[str, Any] = {
        "id": finding.id,
        "subject": subject,
        "title": finding.title,
        "kind": finding.kind,
        "severity": finding.severity,
        "count": len(finding.cases),
        "cases": finding.cases,
        "hints": finding.hints,
    }
    commands = {}
    if finding.example:
        example = full_example(finding.example, finding.original or finding.example, describe, explained=full)
        shown["example"] = example | ({"after": finding.after} if finding.after else {})
        shown["more"] = [brief_example(member, describe) for member in finding.more if full]
        if "stored" in example and finding.kind not in (ORDER_DEPENDENT, FIXED):
            commands["replay"] = f"oracle replay {finding.id}"
    if finding.accepted:
        shown["accepted"] = {name: getattr(finding.accepted, name) for name in ("reason", "link", "expires")}
        shown["accepted"] |= {key: item for key, item in (("when", finding.when), ("covered", finding.covered)) if item}
        shown |= {"evidence": finding.evidence} if finding.evidence else {}
    elif finding.kind == FIXED:
        commands["prune"] = "oracle accept --prune"
    elif finding.kind not in NOT_ACCEPTABLE:
        commands["accept"] = f"oracle accept {finding.id} --reason '...'"
        if "resembles" in finding.evidence:
            commands["when"] = f"oracle accept {finding.id} --when '...'"
            commands["alike"] = f"oracle accept {finding.id} --alike"
        shown["evidence"] = finding.evidence
    return shown | {"commands": commands}
