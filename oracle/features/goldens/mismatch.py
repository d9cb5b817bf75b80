"""What the `golden` fixture does with a value that is not its golden byte for byte."""

from collections.abc import Sequence
from pathlib import Path

from oracle.core.differences import Difference, as_explained
from oracle.core.equality import compare_values
from oracle.core.paths import show
from oracle.core.rules import STRICT, Rules
from oracle.features.goldens.changes import Changes, diff, unannounced
from oracle.report.escape import visible
from oracle.state import last_run
from oracle.support.current_test import Test
from oracle.support.files import shortened, write_atomically
from oracle.worker.golden.folder import Folder, file_name
from oracle.worker.golden.format import Golden, encode

_PLACES = 5


def settle(new: Golden, old: Golden | None, rules: Rules | None, folder: Folder, test: Test) -> None:
    """Raises AssertionError unless they agree under the rules. Under --oracle-update, records `new` instead."""
    __tracebackhide__ = True
    rules = rules or STRICT
    differences = as_explained(compare_values(new["value"], old.get("value"), rules).differences) if old else ()
    if old and old["outcome"] == "returned" and not differences:
        return
    if not test.options.get("update"):
        path = shortened(folder.path / file_name(new["case"]))
        if old is None:
            raise AssertionError(visible(f"there is no golden {path}\nto record it: pytest --oracle-update"))
        places = ", ".join(show(each.path) for each in differences[:_PLACES])
        heading = f"the value differs from {path} at {places}{', ...' * (len(differences) > _PLACES)}"
        raise AssertionError(visible("\n".join([heading, *_details(new, old, differences, rules, test)])))
    changes = Changes(folder)
    changes.record(new)
    changes.apply(None if test.options.get("take_over") else new["test"])
    unannounced.append(changes.describe())


def _details(new: Golden, old: Golden, differences: Sequence[Difference], rules: Rules, test: Test) -> list[str]:
    from oracle.triage.examples import has_pictures

    lines = [*diff(encode(old)[0], encode(new)[0])]
    for each in differences:
        if has_pictures(each) and last_run.writable(test.root):
            lines.append(f"both pictures and their difference: {shortened(_draw(each, test))}")
            break
    if old["outcome"] == "returned":
        from oracle.features.goldens.hints import hints_between

        lines += [f"hint: {hint}" for hint in hints_between(new["value"], old.get("value"), rules)]
    return [*lines, "if the new value is right: pytest --oracle-update"]


def _draw(difference: Difference, test: Test) -> Path:
    import base64

    from oracle.triage.images import shown_images

    folder = last_run.state_folder(test.root) / last_run.folder_name(test.next_call())
    for role, png in shown_images(difference.subject, difference.reference).pictures.items():
        write_atomically(folder / f"{role}.png", base64.b64decode(png))
    return folder
