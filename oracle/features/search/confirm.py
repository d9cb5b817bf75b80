"""Hands what a search found to the real sides, which have no probes, to be judged and counted as any case is."""

from collections.abc import Iterable, Sequence

from oracle.core.outcomes import Answer, Kind, outcome_of
from oracle.engine.extension import Batch, Running
from oracle.features.search.manners import alike
from oracle.features.search.population import Input
from oracle.features.search.sides import Sides, branches_of
from oracle.features.search.source import Keeps, Searched
from oracle.features.search.witnesses import Witness, Witnesses

_MOST_RETRIES = 8


class Confirmer:
    """Runs the search's finds on the real sides, and keeps track of those that did not disagree there."""

    def __init__(self, run: Running, source: Searched, sides: Sides, witnesses: Witnesses) -> None:
        self._run, self._source, self._sides, self._witnesses = run, source, sides, witnesses
        self._judged: set[bytes] = set()
        self._passed: set[bytes] = set()
        self._doubted: list[Witness] = []

    def see(self, payload: bytes, row: Sequence[Answer]) -> None:
        """The real sides' answers to an input that the search starts from or has found."""
        self._judged.add(payload)
        if not self._sides.symptoms(payload, list(map(outcome_of, row))):
            self._passed.add(payload)

    def compare(self, inputs: Iterable[Input], *, apart: bool = False) -> None:
        """With `apart`, each is shrunk by itself, whatever shares its symptom."""
        admit = self._source.admit
        cases = {case: each.payload for each in inputs if each.payload not in self._judged and (case := admit(each))}
        self._run.compare(cases.items(), apart=cases if apart else ())

    def confirm(self, witnesses: Sequence[Witness]) -> None:
        self.compare((each.input for each in witnesses), apart=True)
        for witness in witnesses:
            if witness.input.payload in self._passed and witness not in self._doubted:
                self._doubted.append(witness)
                if sum(each.symptom == witness.symptom for each in self._doubted) <= _MOST_RETRIES:
                    self._witnesses.forget(witness.symptom)

    def settle_doubts(self) -> int:
        """Report what the real sides did not repeat, unless the probes cause it. Returns how often they do."""
        first = {each.symptom: each for each in reversed(self._doubted) if not _timed_out(each)}
        artefacts = 0
        for witness in list(first.values())[:_MOST_RETRIES]:
            payload, case = witness.input.payload, self._source.name(witness.input, "unsteady")
            self._sides.restart()
            if self._sides.symptoms(payload, *self._sides.rows(case, [payload])):
                artefacts += 1
            else:
                # It depends on chance or on earlier cases, and triage has a finding for that.
                self._run.count(Batch([case], [payload], [[outcome] for outcome in witness.row]))
        return artefacts

    def hold(self, case: str, payload: bytes, keeps: Keeps) -> Keeps:
        """Lest a smaller input slide to another bug, it keeps a blamed branch or its manner, and gains no suspect."""
        sides, witnesses = self._sides, self._witnesses
        [first] = sides.rows(case, [payload])
        path, manner = branches_of(first), sides.manner(payload, first)
        blame = witnesses.blame(path)

        def holds(smaller: bytes) -> bool:
            [row] = sides.rows(case, [smaller])
            taken = branches_of(row)
            same = blame & taken if blame else alike(sides.manner(smaller, row), manner)
            return bool(same) and not witnesses.suspects(taken - path) and keeps(smaller)

        return holds if path else keeps


def _timed_out(witness: Witness) -> bool:
    """The search has less patience than --timeout, so an input that was only slow is no finding."""
    return any(outcome.kind is Kind.TIMED_OUT for outcome in witness.row)
