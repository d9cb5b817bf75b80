"""The goldens of a `golden:DIR` side that no case asks for."""

from collections.abc import Collection, Sequence

from oracle.features.goldens.changes import flag
from oracle.support.files import shortened
from oracle.triage.findings import Draft, plain_finding
from oracle.worker.golden.folder import Folder, file_name

_KIND = "orphan-golden"


def orphan_finding(folder: Folder, cases: Collection[str], include: Sequence[str]) -> Draft | None:
    """The finding, if any, for the goldens that --include covers and whose ids are not among `cases`."""
    orphans = [golden["case"] for golden in folder.others(set(map(file_name, cases))) if "input" in golden]
    if include:
        from oracle.inputs.listing import matcher

        orphans = list(filter(matcher(include), orphans))
    title = f"has no case for an orphan golden in {shortened(folder.path)}"
    return plain_finding(_KIND, _KIND, title, orphans, f"to remove it, add {flag('update')}") if orphans else None
