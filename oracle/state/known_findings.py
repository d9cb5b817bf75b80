"""oracle-known.json: the findings that someone has accepted."""

import datetime
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import Factory, asdict, evolve, field, frozen
from attrs.validators import and_, deep_iterable, deep_mapping, instance_of, matches_re, min_len, optional

from oracle.errors import OracleError
from oracle.support.files import write_atomically
from oracle.triage.agreed import Agreed
from oracle.triage.conditions import parse_condition
from oracle.triage.likeness import Likeness, Traits, likeness_of
from oracle.triage.symptoms import digest
from oracle.triage.witness import PATTERN
from oracle.values.tagged import from_tagged

VERSION = 2

_TEXT = instance_of(str)


def _date(_: object, __: object, value: str) -> None:
    datetime.date.fromisoformat(value)


def _example(_: object, __: object, value: Any) -> None:
    if not isinstance(value, dict) or not isinstance(value.get("case"), str):
        raise ValueError("an example needs a case")
    from_tagged(value.get("stored"))


def _checksums(_: object, __: object, value: str) -> None:
    Agreed(value)


def _condition(_: object, __: object, value: str) -> None:
    parse_condition(value)


def _likeness(value: Likeness | dict[str, list[str]] | None) -> Likeness | None:
    return value if value is None or isinstance(value, Likeness) else Likeness(**value)


@frozen(kw_only=True)
class Entry:
    id: str = field(validator=matches_re("[0-9a-f]{8}"))
    comparison: str = field(validator=_TEXT)
    title: str = field(validator=_TEXT)
    reason: str = field(validator=and_(_TEXT, min_len(1)))
    link: str | None = field(default=None, validator=optional(_TEXT))
    expires: str | None = field(default=None, validator=optional(_date))
    when: str | None = field(default=None, validator=optional(and_(_TEXT, _condition)))
    """A condition under which it covers any case whose outcomes are of one of its `kinds`."""
    kinds: list[str] = field(default=Factory(list), validator=deep_iterable(_TEXT, instance_of(list)))
    alike: bool = field(default=False, validator=instance_of(bool))
    """It covers the new cases that fit its `likeness` and shrink to one of its `causes`."""
    likeness: Likeness | None = field(default=None, converter=_likeness)
    example: dict[str, Any] | None = field(default=None, validator=optional(_example))
    """Its case, its input as tagged JSON under "stored", and under "shows" digests of how it differed."""
    causes: list[str] = field(default=Factory(list), validator=deep_iterable(_TEXT, instance_of(list)))
    count: int = field(default=0, validator=instance_of(int))
    inputs: str = field(default="", validator=_TEXT)
    """A digest of all inputs of the run that it was accepted from."""
    agreed: str = field(default="", validator=_checksums, repr=False)
    """The inputs that agreed in that run. Entries share them, so the file holds them apart."""
    cases: dict[str, str] = field(
        default=Factory(dict), validator=deep_mapping(_TEXT, matches_re("[0-9a-f]+( [0-9a-f]+)*"), instance_of(dict))
    )
    """The ids that a finding without inputs covers. In format 1, up to 1,000 cases of any finding, with digests."""
    covers: list[str] = field(default=Factory(list), validator=deep_iterable(matches_re(PATTERN), instance_of(list)))
    """A `Witness` for every accepted case."""

    @property
    def unlisted(self) -> int:
        """How many cases of the run that it was accepted from are not on record, as in format 1."""
        return 0 if self.covers else self.count - len(self.cases)

    def joined(self, other: "Entry") -> "Entry":
        """This entry, with the cases and causes of one from a later run."""
        likeness = self.likeness.joined(other.likeness) if self.likeness and other.likeness else None
        return evolve(
            self,
            likeness=likeness or self.likeness or other.likeness,
            kinds=sorted({*self.kinds, *other.kinds}),
            causes=list(dict.fromkeys([*self.causes, *other.causes])),
            covers=sorted({*self.covers, *other.covers}),
        )

    @property
    def expired(self) -> bool:
        return self.expires is not None and datetime.date.fromisoformat(self.expires) < datetime.date.today()


def entry_from(finding: Mapping[str, Any], comparison: Mapping[str, Any], reason: str, **more: Any) -> Entry:
    """An entry for a finding of one of a report's comparisons."""
    evidence, example = dict(finding.get("evidence", {})), finding.get("example")
    if example:
        example = {key: example[key] for key in ("case", "stored") if key in example} | {
            "shows": evidence.get("shows", [])
        }
    kept = {key: evidence[key] for key in ("causes", "inputs", "cases") if key in evidence}
    of_example = evidence.get("example", {})
    kept["covers"] = sorted({*evidence.get("covers", ()), *of_example.get("covers", ())})
    if traits := [Traits(**each) for each in (of_example.get("traits"), *evidence.get("traits", ())) if each]:
        kept |= {"likeness": likeness_of(traits), "kinds": sorted({each.kind for each in traits})}
    fields = {"id": finding["id"], "title": finding["title"], "count": finding["count"], **kept, **more}
    agreed = comparison.get("agreed_inputs", "") if "causes" in evidence else ""
    return Entry(comparison=comparison["name"], reason=reason, example=example, agreed=agreed, **fields)


def earlier_findings(report: Mapping[str, Any]) -> list[Entry]:
    """The findings of a report whose inputs can run again, each with its run's inputs described in `reason`."""
    return [
        entry_from(finding, {"name": entry["name"]}, entry["recipe"]["source"])
        for entry in report["comparisons"]
        for finding in entry["findings"]
        if finding.get("kind") == "disagreement"
        and "stored" in finding["example"]
        and entry.get("recipe", {}).get("source")
    ]


def load_baseline(path: Path) -> list[Entry]:
    hint = "restore it from version control; oracle will not overwrite it"
    try:
        data = json.loads(path.read_text(encoding="utf-8-sig"))
        if type(data["oracle-known"]) is int and data["oracle-known"] > VERSION:
            raise OracleError(
                f"{path} was written by a newer oracle (format {data['oracle-known']})", hint="upgrade oracle"
            )
        if data["oracle-known"] not in (1, VERSION) or not isinstance(data["findings"], list):
            raise ValueError("it is not a file of known findings")
        agreed = {"": "", **data.get("agreed", {})}
        return [Entry(**{**entry, "agreed": agreed[entry.get("agreed", "")]}) for entry in data["findings"]]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise OracleError(f"cannot read {path}: {error.strerror}", hint="name another file with --baseline") from None
    except KeyError as error:
        raise OracleError(f"{path} is damaged: it has no key {error}", hint=hint) from None
    except (ValueError, TypeError, RecursionError) as error:
        why = error if isinstance(error, UnicodeError) else str(error.args[0]).replace("Entry.__init__()", "an entry")
        raise OracleError(f"{path} is damaged: {why}", hint=hint) from None


def save_baseline(path: Path, entries: Iterable[Entry]) -> None:
    ordered = sorted(entries, key=lambda entry: (entry.comparison, entry.id))
    findings = [asdict(entry, filter=lambda _, value: value is not None) for entry in ordered]
    agreed = {digest(entry.agreed): entry.agreed for entry in ordered if entry.agreed}
    for finding in findings:
        finding["agreed"] = finding["agreed"] and digest(finding["agreed"])
        for key in ("kinds", "alike", "cases", "covers"):
            if not finding[key]:
                del finding[key]
    data = {"oracle-known": VERSION, "findings": findings} | ({"agreed": agreed} if agreed else {})
    write_atomically(path, json.dumps(data, indent=2) + "\n")
