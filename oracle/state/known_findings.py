"""Reads and writes oracle-known.json, the file of findings that someone has accepted."""

import json
from collections.abc import Iterable
from pathlib import Path

from attrs import fields_dict

from oracle.errors import OracleError
from oracle.support.files import write_atomically
from oracle.support.json_records import as_json, from_json
from oracle.triage.known_entry import Entry
from oracle.triage.symptoms import digest

VERSION = 2


def load_baseline(path: Path) -> list[Entry]:
    """The entries of the file, or none where there is no file."""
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
        findings = [{**entry, "agreed": agreed[entry.get("agreed", "")]} for entry in data["findings"]]
        # A misspelled key, such as one meant as `expires`, must not pass unnoticed.
        if unknown := {key for entry in findings for key in entry} - fields_dict(Entry).keys():
            raise ValueError(f"an entry has the unknown key {min(unknown)!r}")
        return from_json(list[Entry], findings)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise OracleError(f"cannot read {path}: {error.strerror}", hint="name another file with --baseline") from None
    except KeyError as error:
        raise OracleError(f"{path} is damaged: it has no key {error}", hint=hint) from None
    except (ValueError, TypeError, RecursionError) as error:
        raise OracleError(f"{path} is damaged: {error}", hint=hint) from None


def save_baseline(path: Path, entries: Iterable[Entry]) -> None:
    """Replace the file with these entries, in an order that keeps its diffs small."""
    ordered = sorted(entries, key=lambda entry: (entry.comparison, entry.id))
    findings = as_json(ordered)
    agreed = {digest(entry.agreed): entry.agreed for entry in ordered if entry.agreed}
    for finding in findings:
        finding["agreed"] = digest(finding["agreed"]) if "agreed" in finding else ""
        for key in ("kinds", "cases", "covers"):
            if not finding[key]:
                del finding[key]
    data = {"oracle-known": VERSION, "findings": findings} | ({"agreed": agreed} if agreed else {})
    write_atomically(path, json.dumps(data, indent=2) + "\n")
