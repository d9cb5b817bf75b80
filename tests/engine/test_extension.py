"""A feature that exists only here joins a run through the registry, as any other does."""

import pytest
from attrs import evolve

from oracle.core.hollow import Hollow
from oracle.engine.extension import Contribution, Extension
from oracle.engine.session import run_all
from oracle.inputs.source import as_source
from oracle.plan import registry
from oracle.plan.comparison import Comparison
from oracle.plan.sides import as_side
from oracle.values.payload import pack, unpack

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("folder")]


class Successors(Extension):
    """Supplies 1 and 2, and then tries a hundred more than each input that it saw."""

    def source(self, source):
        return as_source([1, 2])

    def on_start(self, run):
        self.run, self.seen = run, []

    def on_batch(self, batch):
        self.seen += map(unpack, batch.payloads)

    def after_inputs(self):
        self.run.compare([(f"after-{number}", pack(number + 100)) for number in self.seen])

    def regroup(self, subject, causes, apart):
        for cause in causes[1:]:
            causes[0].absorb(cause)
        return causes[:1]

    def annotate(self, finding):
        return evolve(finding, hints=("found among the successors",))

    def finish(self, ended):
        return Contribution(notes=[f"saw {ended.cases} cases"], hollow=[Hollow("successors", "too few successors")])


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setitem(registry.FEATURES, "successors", f"{__name__}:Successors")

    def entry(subject):
        sides = as_side(subject), as_side(lambda number: number)
        comparison = Comparison(sides=sides, inputs=as_source([]), features={"successors": {}})
        return run_all([comparison]).comparisons[0]

    return entry


def two_bugs(number):
    return {101: None, 102: "102"}.get(number, number)


def test_a_feature_supplies_cases_and_runs_more_after_their_answers(run):
    counts = run(two_bugs).counts
    assert (counts.agreed, counts.disagreed) == (2, 2)


def test_a_feature_regroups_causes_and_changes_their_findings(run):
    [finding] = run(two_bugs).findings
    assert (finding.cases, finding.hints) == (("after-1", "after-2"), ("found among the successors",))


def test_a_feature_adds_notes_and_hollow_reasons(run):
    entry = run(lambda number: number + 0)
    assert (entry.status, [reason.check for reason in entry.hollow]) == ("hollow", ["successors"])
    assert "saw 4 cases" in entry.notes
