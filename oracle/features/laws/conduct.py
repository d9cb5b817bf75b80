"""The laws about how a side behaves, whatever it answers."""

import re
from collections.abc import Iterator

from attrs import evolve

from oracle.core.differences import Difference
from oracle.core.hollow import Hollow
from oracle.core.outcomes import Kind, Outcome
from oracle.core.results import Counts
from oracle.core.rules import Rules
from oracle.core.verdict import Standing, Verdict
from oracle.features.laws.law import Law, broken
from oracle.triage.criterion import Trial
from oracle.triage.symptoms import masked, without_places
from oracle.values.wire import load_frozen
from oracle.worker.copies import BESIDE_INPUT
from oracle.worker.laws.watchers import WRITES_OUTSIDE

_STACK_TRACE = re.compile(
    r"""Traceback\ \(most\ recent\ call\ last\)
    | ^\s+File\ "[^"\n]+",\ line\ \d+,\ in\ \S
    | ^\s+at\ [\w.$/@<>-]+\((?:[\w$]+\.\w+(?::\d+)?|Native\ Method|Unknown\ Source)\)  # the JVM
    | ^\s+at\ .*\.[cm]?[jt]s:\d+:\d+\)?$
    | ^goroutine\ \d+\ .*\]:$
    | ^thread\ '.*panicked\ at\ """,
    re.MULTILINE | re.VERBOSE,
)


def _exit_status(outcome: Outcome) -> int | None:
    if outcome.kind is Kind.RETURNED:
        return 0
    return int(outcome.error[5:]) if re.fullmatch(r"exit \d+", outcome.error) else None


def _said_with_refusal(outcome: Outcome) -> str:
    """The stdout or body that came with a rejection."""
    value = outcome.value if outcome.kind is Kind.REJECTED else None
    said = value.get(outcome.answers_in) if outcome.answers_in and isinstance(value, dict) else value
    return said.decode(errors="replace") if isinstance(said, bytes) else str(said or "")


class FailsCleanly(Law):
    """Each case must give a value or a rejection with a message, with no stack trace and no stray file."""

    needs_values = False
    detailed = True

    def __init__(self, name: str, *, compares_files: bool) -> None:
        super().__init__(name)
        self.compares_files = compares_files

    def breaches(self, subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Difference]:
        if self.compares_files and (files := dict(subject.observed).get("files")):
            outside = (name for name in load_frozen(files) if not name.startswith(BESIDE_INPUT))
            if name := next(outside, None):
                yield broken(WRITES_OUTSIDE, name)
        said = _said_with_refusal(subject)
        places = {
            "stderr": subject.stderr,
            "stdout": subject.stdout,
            "its message": subject.message,
            "its output": said,
        }
        if place := next((place for place, text in places.items() if _STACK_TRACE.search(text)), None):
            yield broken(f"shows a stack trace in {place}")
        elif subject.kind is Kind.REJECTED and not (subject.message.strip() or said.strip()):
            yield broken(f"rejects without a message: {subject.error}")


class Silent(Law):
    """No case may print, warn or log."""

    needs_values = False
    detailed = True

    def breaches(self, subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Difference]:
        warned, logged = subject.remarks.get("warned", []), subject.remarks.get("logged", [])
        for verb, said in (("warns", warned), ("logs", logged)):
            for category, message in said:
                yield broken(f"{verb} {category}: {_gist(message)}", f"{category}: {message}")
        for stream in ("stdout", "stderr"):
            if stream == "stderr" and _exit_status(subject):
                continue  # that is how a command says why it refuses
            lines = getattr(subject, stream).splitlines()
            stray = [
                line for line in lines if not any(line and (line in text or text in line) for _, text in logged if text)
            ]
            if stray:
                yield broken(f"prints to {stream}", next(filter(None, stray), "an empty line"))


def _gist(message: str) -> str:
    """The start of a side's message, which seldom quotes the input yet."""
    return " ".join(masked(message).partition(": ")[0].split()[:6])


class ExitCodes(Law):
    """Each case must end with one of the allowed exit statuses."""

    needs_values = False

    def __init__(self, name: str, allowed: str) -> None:
        super().__init__(name)
        self._allowed = allowed

    def breaches(self, subject: Outcome, reference: Outcome, rules: Rules) -> Iterator[Difference]:
        status = _exit_status(subject)
        if status is None:
            yield broken(f"raises {subject.error} instead of exiting")
        elif status not in map(int, self._allowed.split(",")):
            yield broken(f"exits with status {status}, which is not one of {self._allowed}")


class Must(Law):
    """Each case must be accepted, or each must be rejected."""

    needs_values = False

    def __init__(self, name: str, kind: Kind, glob: str) -> None:
        super().__init__(name)
        self._kind, self._glob = kind, glob

    def otherwise(self, subject: Outcome, reference: Outcome, rules: Rules) -> Verdict:
        return Verdict(Standing.AGREED if subject.kind is self._kind else Standing.DISAGREED)

    def title(self, trial: Trial, usual: str) -> str:
        subject = trial.subject
        if subject.kind is Kind.RETURNED:
            return "accepts what it must reject"
        if subject.kind is Kind.REJECTED:
            return f"rejects what it must accept: {without_places(subject.message)[:100] or subject.error}"
        return super().title(trial, usual)

    def hollow(self, usual: Hollow, counts: Counts) -> Hollow:
        if counts.cases or usual.check != "min-cases":
            return super().hollow(usual, counts)
        hint = "a case's id is its path inside the corpus, such as valid/a.toml"
        return evolve(usual, message=f"no case matches {self._glob}", hint=hint)


class Documented(Law):
    """Each flag must be in both a command's help and a document. The worker says where one is not."""

    needs_values = False
