"""Which side each subject is held against, and who agrees with whom among three or more."""

from collections.abc import Callable, Sequence
from itertools import combinations

from attrs import evolve

from oracle.core.outcomes import Answer, Ballot, Kind, outcome_of
from oracle.core.results import AgreementMatrix
from oracle.core.rules import Rules
from oracle.core.verdict import Standing, judge
from oracle.plan.comparison import Comparison
from oracle.plan.sides import Side

RulesBetween = Callable[[int, int], Rules]

NO_MAJORITY = "on some cases there was no majority, so each side was held against one that it differs from"


class Pairing:
    """Says which side a subject is held against, and under which rules."""

    def __init__(self, comparison: Comparison) -> None:
        rules, sides = comparison.options.rules, comparison.sides
        self._rules = [[_rules_for(rules, a, b) for b in sides] for a in sides]
        self._vote, self._names = comparison.options.vote, comparison.labels

    def rules(self, a: int, b: int) -> Rules:
        """The rules under which two sides are compared."""
        return self._rules[a][b]

    def against(self, subject: int, row: Sequence[Answer]) -> int:
        """The side that a subject is held against, given every side's answer to a case."""
        return majority_for(subject, row, self.rules)[0] if self._vote else len(row) - 1

    def counterpart(self, subject: int, row: Sequence[Answer]) -> tuple[int, Answer]:
        """That side and its answer. Where a vote was not unanimous, the answer carries the ballot."""
        if not self._vote:
            return len(row) - 1, row[-1]
        side, has_majority = majority_for(subject, row, self.rules)
        if _unanimous(row) or (outcome := outcome_of(row[side])).kind is Kind.UNSUPPORTED:
            return side, row[side]
        ballot = Ballot(self._names, row, side, has_majority)
        return side, evolve(outcome, remarks={**outcome.remarks, "ballot": ballot})


def _unanimous(row: Sequence[Answer]) -> bool:
    return type(row[0]) is bytes and row.count(row[0]) == len(row)


def lacks_majority(answer: Answer) -> bool:
    """Whether a subject's counterpart comes from a vote that had no majority."""
    ballot = None if isinstance(answer, bytes) else answer.remarks.get("ballot")
    return ballot is not None and not ballot.has_majority


def _rules_for(rules: Rules, a: Side, b: Side) -> Rules:
    """One implementation in two environments can keep its error classes. A golden is the subject itself, as it was."""
    one_name = a.golden or b.golden or (isinstance(a.target, str) and a.target == b.target)
    return evolve(rules, one_implementation=True) if one_name else rules


class Matrix:
    """Counts, for each pair of sides, the cases that both answered and those on which they agreed."""

    def __init__(self, sides: int, rules: RulesBetween) -> None:
        self._rules = rules
        self._sides = range(sides)
        self._unanimous = 0
        self._agreed = [[0] * sides for _ in self._sides]
        self._compared = [[0] * sides for _ in self._sides]

    def see(self, answers: Sequence[Sequence[Answer]]) -> None:
        for row in zip(*answers, strict=True):
            if _unanimous(row):
                self._unanimous += 1
                continue
            outcomes = [outcome_of(answer) for answer in row]
            for i, j in (*combinations(self._sides, 2), *((i, i) for i in self._sides)):
                standing = judge(outcomes[i], outcomes[j], self._rules(i, j)).standing
                for a, b in {(i, j), (j, i)} if standing is not Standing.UNSUPPORTED else ():
                    self._compared[a][b] += 1
                    self._agreed[a][b] += standing is not Standing.DISAGREED

    def record(self, name: str, sides: Sequence[str]) -> AgreementMatrix:
        """The counts, as the report holds them."""
        agreed, compared = (
            tuple(tuple(count + self._unanimous for count in row) for row in rows)
            for rows in (self._agreed, self._compared)
        )
        return AgreementMatrix(name, tuple(sides), agreed, compared)


def majority_for(subject: int, row: Sequence[Answer], rules: RulesBetween) -> tuple[int, bool]:
    """The side to hold the subject against, and whether there is a majority. Without one, a side it differs from."""
    others = [index for index in range(len(row)) if index != subject]
    if _unanimous(row):
        return others[0], True
    outcomes = [outcome_of(answer) for answer in row]

    def standing(i: int, j: int) -> Standing:
        return judge(outcomes[i], outcomes[j], rules(i, j)).standing

    voters = [index for index in range(len(row)) if standing(index, index) is not Standing.UNSUPPORTED]
    rivals = [index for index in voters if index != subject]
    majority = [i for i in rivals if 2 * sum(standing(i, j) is not Standing.DISAGREED for j in voters) > len(voters)]
    # Agreement within a tolerance is not transitive, so a member of the majority may still differ from the subject.
    candidates = majority or rivals or others
    differing = (index for index in candidates if standing(subject, index) is Standing.DISAGREED)
    return next(differing, candidates[0]), bool(majority) or len(voters) < 2
