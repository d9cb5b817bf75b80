"""The hints that a comparison would give, for a value that differs from the `golden` fixture's record."""

from oracle.core.outcomes import Kind, Outcome
from oracle.core.rules import Rules
from oracle.core.verdict import judge
from oracle.triage.collect import Member
from oracle.triage.criterion import Trial
from oracle.triage.hints import hints_for
from oracle.triage.rule_check import RuleCheck, as_keywords
from oracle.triage.symptoms import symptoms_of
from oracle.values.node import Frozen
from oracle.values.wire import dump_frozen

_MOST_SYMPTOMS = 5


def hints_between(new: Frozen, old: Frozen, rules: Rules) -> list[str]:
    """Each rule is written as the keyword to pass to `golden`."""
    ours, theirs = (Outcome(Kind.RETURNED, dump_frozen(value)) for value in (new, old))
    trial = Trial("", b"", ours, theirs, judge(ours, theirs, rules))
    members = [Member(trial, symptom) for symptom in symptoms_of(trial)[:_MOST_SYMPTOMS]]
    checks = [RuleCheck([member], [], rules, judge, as_keywords) for member in members]
    return list(dict.fromkeys(hint for check in checks for hint in hints_for(check, dict(trial.verdict.rounding))))
