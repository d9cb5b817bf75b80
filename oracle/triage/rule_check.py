"""Tries a rule on the cases of a run before a hint names it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice

from attrs import evolve

from oracle.core.differences import Difference, as_explained
from oracle.core.hollow import leaves_something
from oracle.core.outcomes import Outcome
from oracle.core.paths import Path, without_indexes
from oracle.core.rules import STRICT, Rules, within_main_part
from oracle.core.verdict import Verdict
from oracle.support.shell import quoted
from oracle.triage.collect import Member
from oracle.triage.criterion import Trial
from oracle.triage.rule_paths import Parts

Flags = Mapping[str, Sequence[str]]
"""Rules to add: the values of each flag, by the flag without its dashes."""

_MOST_CASES = 12
_MOST_BYTES = 1 << 20


def typed(flags: Flags) -> str:
    """As they are pasted into a command line."""
    return " ".join(f"--{flag} {quoted(value)}" for flag, values in flags.items() for value in values)


def as_keywords(flags: Flags) -> str:
    """As they are pasted into a call in Python."""
    keywords = []
    for flag, values in flags.items():
        settings = [_setting(flag, value) for value in values]
        mappings = [each for each in settings if isinstance(each, dict)]
        joined = {path: setting for each in mappings for path, setting in each.items()}
        given = [*(each for each in settings if not isinstance(each, dict)), *([joined] if joined else [])]
        if given:
            keywords.append(f"{flag.replace('-', '_')}={given[0] if len(given) == 1 else given!r}")
    return ", ".join(keywords)


def _setting(flag: str, text: str) -> object:
    if flag not in ("key", "rel-tol", "abs-tol"):
        return text
    path, equals, written = text.rpartition("=")
    setting = written if flag == "key" or written.endswith("s") else float(written)
    return {path: setting} if equals else setting


def with_flags(rules: Rules, flags: Flags) -> Rules:
    def texts(flag: str) -> tuple[str, ...]:
        return tuple(value for value in flags.get(flag, ()) if "=" in value or not flag.endswith("-tol"))

    def amount(flag: str, usual: float) -> float:
        return next((float(value) for value in flags.get(flag, ()) if "=" not in value), usual)

    return evolve(
        rules,
        ignore=rules.ignore + texts("ignore"),
        unordered=rules.unordered + texts("unordered"),
        key=rules.key + texts("key"),
        mask=rules.mask + texts("mask"),
        rel_tol=amount("rel-tol", rules.rel_tol),
        abs_tol=amount("abs-tol", rules.abs_tol),
        rel_tol_at=rules.rel_tol_at + texts("rel-tol"),
        abs_tol_at=rules.abs_tol_at + texts("abs-tol"),
    )


def hollows_out(parts: Parts, rules: Rules) -> bool:
    """Whether the rules would leave nothing of an outcome that has something."""
    return not leaves_something(parts.placed(rules), rules) and leaves_something(parts.placed(STRICT), STRICT)


class RuleCheck:
    """Holds some cases of one finding, its example first, and one case of each of some other findings."""

    def __init__(
        self,
        own: Sequence[Member],
        others: Sequence[Member],
        rules: Rules,
        judge: Callable[[Outcome, Outcome, Rules], Verdict],
        spell: Callable[[Flags], str] = typed,
    ) -> None:
        """`spell` writes rules as the user would give them."""
        self.example, self.rules, self.typed = own[0], rules, spell
        self._own, self._others, self._judge = [own[0], *_affordable(own[1:])], others, judge
        self._parts: dict[int, Parts] = {}

    @cached_property
    def differences(self) -> list[tuple[Trial, Difference]]:
        """Those that the finding is about, in each of its cases."""
        return [(each.trial, found) for each in self._own for found in as_explained(each.symptom.differences)]

    def parts(self, outcome: Outcome) -> Parts:
        if id(outcome) not in self._parts:
            self._parts[id(outcome)] = Parts(outcome, self.rules)
        return self._parts[id(outcome)]

    def paths(
        self, write: Callable[[Parts, list[Path]], list[str]] = Parts.to_loosen, part: Callable[[Path], Path] = tuple
    ) -> list[str]:
        """How a rule would name the finding's places. `part` cuts each difference's path short."""
        texts = []
        for member in self._own:
            found = [part(each.path) for each in as_explained(member.symptom.differences)]
            texts += write(self.parts(member.trial.subject), found)
        deep = tuple(text[2:] for text in texts if text.startswith("$.."))
        return [text for text in dict.fromkeys(texts) if text.startswith("$..") or not text.endswith(deep)]

    def excuses(self, flags: Flags, *, reorders: bool = False) -> bool:
        """Whether these rules take the finding away, and leave every other difference that the cases show.

        Rules that `reorder` items can hide nothing but their order, though that shows as differences of every kind.
        """
        rules = with_flags(self.rules, flags)
        ours = {kind for trial, found in self.differences for kind in _kinds(trial, [found])}
        for member in self._own:
            before, after = self._kinds_before_and_after(member.trial, rules)
            if after & ours or not (reorders or before - ours <= after):
                return False
        for member in () if reorders else _affordable(self._others):
            before, after = self._kinds_before_and_after(member.trial, rules)
            if not before - ours <= after:
                return False
        return not all(hollows_out(self.parts(member.trial.subject), rules) for member in self._own)

    def differences_under(self, flags: Flags, trial: Trial) -> list[Difference]:
        verdict = self._judge(trial.subject, trial.reference, with_flags(self.rules, flags))
        return as_explained(verdict.differences)

    def _kinds_before_and_after(self, trial: Trial, rules: Rules) -> tuple[set[tuple[Path, str]], ...]:
        after = self._judge(trial.subject, trial.reference, rules)
        return tuple(_kinds(trial, as_explained(verdict.differences)) for verdict in (trial.verdict, after))


def _kinds(trial: Trial, differences: Iterable[Difference]) -> set[tuple[Path, str]]:
    """Each sort of change with its place, whatever the position in a list and whatever a response's status."""
    return {
        (without_indexes(within_main_part(each.path, trial.subject.main_part)), each.change) for each in differences
    }


def _affordable(members: Iterable[Member]) -> Iterator[Member]:
    room = _MOST_BYTES
    for member in islice(members, _MOST_CASES):
        if member.trial.weight <= room:
            room -= member.trial.weight
            yield member
