"""`golden:DIR`: a side that answers with what was recorded."""

from __future__ import annotations

import os
from pathlib import Path, PurePath
from typing import Any

from oracle.adapter import Adapter, context
from oracle.errors import OracleError
from oracle.golden import digest, hash_of
from oracle.values.freeze import Freezer
from oracle.values.node import OBJECT, SCALARS, Node
from oracle.values.render import render
from oracle.values.wire import dump_frozen
from oracle.worker.answers import Recorded, remarks
from oracle.worker.golden import format as goldens
from oracle.worker.golden.folder import Folder
from oracle.worker.protocol import Fields

MISSING = "MissingGolden"
STALE = "GoldenOfAnotherInput"
"""The errors that this side fails with where it has no answer. No subject's outcome agrees with them."""

_SHOWN_INPUT = 200


class Golden(Adapter):
    """Answers each case with its recorded outcome, or fails where there is none for this input."""

    side_kind = "golden"
    shrinkable = False

    def __init__(self, folder: str = "") -> None:
        if not folder.strip():
            raise OracleError("it names no folder", hint="write golden:DIR")
        self._folder = Folder(Path(context.root, os.path.expanduser(folder)))
        self.name = f"golden:{folder}"

    def identity(self) -> str:
        return f"golden:{self._folder.path.resolve()}"

    def run(self, /, *args: object, **kwargs: object) -> Recorded:
        """Under --unpack, the input comes in pieces."""
        frozen = _identifying(kwargs or (args[0] if len(args) == 1 else list(args)))
        case, input_hash = context.case_id or "", hash_of(frozen)[:16]
        golden = self._folder.read(case)
        if golden and (golden["case"], golden.get("input_sha256")) == (case, input_hash):
            return Recorded(outcome_fields(golden))
        message = f"recorded for {golden.get('input')}" if golden else "nothing is recorded for this case"
        # --update needs to know this of the input, which only a worker may load.
        remarks["unrecorded"] = render(frozen, _SHOWN_INPUT), input_hash
        return Recorded({"kind": "failed", "error": STALE if golden else MISSING, "message": message})


def outcome_fields(golden: goldens.Golden) -> Fields:
    """A golden as the fields of an `Outcome`."""
    fields: Fields = {"kind": golden["outcome"]}
    for text in ("error", "message", "answers_in"):
        if text in golden:
            fields[text] = golden[text]
    if "partial" in golden:
        fields["partial"] = golden["partial"]
    if "observed" in golden:
        fields["observed"] = tuple((name, dump_frozen(part)) for name, part in golden["observed"].items())
    if "value" in golden:
        fields["blob"] = dump_frozen(golden["value"])
    if "argument" in golden:
        fields["argument"] = dump_frozen(golden["argument"])
    return fields


def _identifying(input: Any) -> Any:
    """The input, frozen. A file is known by its content, since its path differs from machine to machine."""
    if type(input) in SCALARS:
        return input
    if isinstance(input, list) and any(isinstance(item, PurePath) for item in input):
        return [_identifying(item) for item in input]
    if isinstance(input, PurePath) and os.path.isfile(input):
        return Node(OBJECT, "File", input.name, digest(input))
    if isinstance(input, PurePath) and context.scratch and input.is_relative_to(context.scratch):
        return Node(OBJECT, "File", input.name)  # the fault `missing`; the scratch folder differs from run to run
    return Freezer().whole(input)
