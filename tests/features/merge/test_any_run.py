"""Whatever the bugs, the inputs, the options and the known findings, merged shards give the verdict of one run."""

import json
from random import Random

import pytest
from attrs import evolve

from oracle import Unsupported, compare
from oracle.core.results import Report
from oracle.features.merge.reports import merge
from oracle.state.known_findings import save_baseline
from oracle.support.json_records import from_json
from oracle.triage.known_entry import entry_from

pytestmark = pytest.mark.usefixtures("folder")


def reference(x):
    if x % 11 == 10:
        raise ValueError("no")
    if x % 13 == 12:
        raise Unsupported("not here")
    return {"double": 2 * x, "text": str(x), "half": x / 2}


def raises(output):
    raise KeyError("lost")


def rejects(output):
    raise ValueError("refused")


BUGS = (
    raises,
    rejects,
    lambda output: None,
    lambda output: output | {"double": float(output["double"])},
    lambda output: output | {"text": output["text"] + " "},
    lambda output: output | {"extra": 1},
    lambda output: output | {"half": output["half"] + 0.25},
)


def subject_with(bugs):
    def subject(x):
        output = reference(x)
        for bug, step, rest in bugs:
            output = BUGS[bug](output) if output and x % step == rest else output
        return output

    return subject


def size(output):
    return "large" if output and output["double"] > 50 else "small"


def some_bugs(chance, most):
    chosen = chance.sample(range(len(BUGS)), chance.randint(0, most))
    return [(bug, step := chance.randint(2, 12), chance.randrange(step)) for bug in chosen]


def gist(report, *, tangled):
    [entry] = report["comparisons"]
    findings = {
        key: sorted((f["kind"], f["title"], sorted(f["cases"])) for f in entry[key]) for key in ("findings", "known")
    }
    if tangled:
        # Two bugs that always come together in one shard are one finding there.
        findings = {key: {case for _, _, cases in found for case in cases} for key, found in findings.items()}
    return report["status"], entry["counts"], entry["hollow"], entry.get("labels"), findings


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(6, 150))])
def test_merged_shards_give_the_findings_and_status_of_the_whole_run(seed, folder):
    chance = Random(seed)
    bugs, inputs = some_bugs(chance, 3), chance.sample(range(60), chance.randint(1, 30))
    choices = [
        {"min_cases": chance.randint(1, 20)},
        {"min_values": chance.randint(70, 100)},
        {"sample": chance.randint(1, 20)},
        {"labels": size, "require_label": chance.choice([["small", "large"], ["small"]])},
        {"ignore": "root['text']"},
        {"abs_tol": 0.5},
        {"no_shrink": True},
    ]
    options = {"in_process": True} | {k: v for each in choices if chance.random() < 0.25 for k, v in each.items()}

    def run(**more):
        return json.loads(compare(subject_with(bugs), reference, inputs=inputs, **options, **more).to_json())

    if chance.random() < 0.6:
        [entry] = from_json(Report, run()).comparisons
        accepted = [finding for finding in entry.findings if chance.random() < 0.9]
        entries = [evolve(entry_from(finding, entry, "fine"), alike=chance.random() < 0.5) for finding in accepted]
        save_baseline(folder / "oracle-known.json", entries)
        # Since then a bug may have been mended, one may have come or spread, and the inputs may have grown.
        bugs = [bug for bug in bugs if chance.random() < 0.85] + some_bugs(chance, 1)
        bugs += [(bug, 7, 3) for bug, _, _ in bugs[:1] if chance.random() < 0.3]
        inputs += range(60, 60 + chance.choice((0, 0, 10)))
    count = chance.randint(2, 4)
    shards = [(f"{n}.json", run(shard=f"{n}/{count}")) for n in chance.sample(range(1, count + 1), count)]
    tangled = any(sum(x % step == rest for _, step, rest in bugs) > 1 for x in inputs)
    assert gist(merge([(file, from_json(Report, shard)) for file, shard in shards]).report, tangled=tangled) == gist(
        run(), tangled=tangled
    )
