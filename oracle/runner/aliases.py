"""Spells the folder of a revision's copy as the work tree, so that a path in an answer is no difference."""

import os
from contextlib import suppress
from typing import Any

from oracle.values.node import ARRAY, IMAGE, Node, headroom
from oracle.values.wire import dump_frozen, load_frozen


def respelled(answer: Any, copy: str, original: str) -> Any:
    """A worker's answer, with `original` wherever its texts have `copy`."""

    def value(frozen: Any) -> Any:
        kind = type(frozen)
        if kind is str:
            return frozen.replace(copy, original)
        if kind is bytes:
            return frozen.replace(os.fsencode(copy), os.fsencode(original))
        if kind is dict:
            changed = {value(key): value(item) for key, item in frozen.items()}
            return changed if len(changed) == len(frozen) else frozen
        if kind in (list, tuple, set, frozenset):
            items = kind(map(value, frozen))
            return items if len(items) == len(frozen) else frozen
        if kind is Node and frozen.kind not in (ARRAY, IMAGE):
            return Node(frozen.kind, frozen.type, value(frozen.content), value(frozen.attrs), frozen.home)
        return frozen

    def blob(data: bytes) -> bytes:
        if os.fsencode(copy) in data:
            with headroom(), suppress(RecursionError):
                return dump_frozen(value(load_frozen(data)))
        return data

    if type(answer) is bytes:
        return blob(answer)
    fields = {name: blob(answer[name]) for name in ("blob", "argument") if answer.get(name)}
    others = {"message": value(answer["message"])} if "message" in answer else {}
    if "observed" in answer:
        others["observed"] = tuple((name, blob(part)) for name, part in answer["observed"])
    return {**answer, **fields, **others}
