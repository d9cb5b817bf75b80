"""Sets up the triage of one subject, with the known findings that are its own."""

from collections.abc import Sequence

from oracle.inputs.source import Source, Supply
from oracle.plan.comparison import Comparison
from oracle.plan.secrecy import is_named
from oracle.triage.collect import Collector
from oracle.triage.cover import Cover
from oracle.triage.history import History
from oracle.triage.ids import Ids, is_of_another_version
from oracle.triage.known_entry import Entry
from oracle.triage.rerun import Rerunner
from oracle.triage.triage import Triage


def triage_for(
    comparison: Comparison,
    rerunner: Rerunner,
    known: Sequence[Entry],
    history: History,
    apart: set[str],
    source: Source,
    supply: Supply,
) -> Triage:
    """The triage of the rerunner's subject. `known` holds the entries of every comparison."""
    name = comparison.name_of(rerunner.subject)
    own = {entry.id: entry for entry in known if is_named(entry, name)}
    others = {entry.id: entry for entry in known if is_of_another_version(entry, name)}
    entries = list((others | own).values())
    ids = Ids(name, [comparison.name_of(each) for each in comparison.subjects], entries)
    stated = () if comparison.replaying else comparison.known
    cover = Cover(entries, stated, comparison.options.rules, rerunner.criterion, rerunner.describe)
    return Triage(rerunner, Collector(cover, history, apart), source, supply, ids)
