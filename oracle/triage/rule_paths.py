"""Writes the paths by which a rule would name the places of some differences, and no more than those."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Literal

from oracle.core.equality import as_compared
from oracle.core.members import members
from oracle.core.outcomes import Outcome
from oracle.core.paths import ANY, Path, Step, bare, json_step, show
from oracle.core.places import Place
from oracle.core.rules import STRICT, Rules, within_main_part
from oracle.values.node import Frozen, Node, headroom
from oracle.values.wire import load_frozen
from oracle.worker.sequences.responses import EACH_BODY

MOST_PATHS = 5
_EVERY_ITEM: Step = ("index", ANY)


class Parts:
    """The parts of one outcome as the rules see them, in which to look up what a path leads to."""

    def __init__(self, outcome: Outcome, rules: Rules) -> None:
        blobs = {"root": outcome.blob, "argument": outcome.argument, **dict(outcome.observed)}
        self.main_part = outcome.main_part
        self.raw = {start: load_frozen(blob) for start, blob in blobs.items() if blob}
        with headroom():
            self.values = dict(zip(self.raw, as_compared(self.placed(rules), rules), strict=True))

    def placed(self, rules: Rules) -> list[tuple[Frozen, Place]]:
        return [(value, rules.at(start, self.main_part)) for start, value in self.raw.items()]

    def along(self, path: Path) -> list[Frozen]:
        """What each step leads to, or None. An item whose position does not count is taken to be like the first."""
        found = [self.values.get(path[0][1])]
        for kind, key in path[1:]:
            holder, item = found[-1], None
            if kind == "attr":
                item = holder.attrs.get(key) if type(holder) is Node else None
            elif isinstance(content := content_of(holder), dict):
                item = content.get(key)
            elif isinstance(content, list | tuple):
                index = key if type(key) is int else 0
                item = content[index] if index < len(content) else None
            found.append(item)
        return found

    def general(self, path: Path, last_index: Literal["kept", "any"] = "any") -> Path:
        """The path for any item of each list on the way. A tuple's positions mean different things, so they stay."""
        steps = [path[0]]
        for position, (holder, step) in enumerate(zip(self.along(path), path[1:], strict=False), 2):
            kept = type(content_of(holder)) is tuple or (last_index == "kept" and position == len(path))
            unnamed = step[0] == "index" and not (kept and type(step[1]) is int)
            unnamed |= self.main_part == EACH_BODY and type(step[1]) is int and position <= 3  # the number of a step
            steps.append(_EVERY_ITEM if unnamed or type(bare(step[1])) is Node else step)
        return tuple(steps)

    def within_main_part(self, path: Path) -> Path:
        """The path as `$` sees it, which is the same whatever the status."""
        return within_main_part(path, self.main_part)

    def spelled(self, path: Path) -> str:
        """As JSONPath where that can say it."""
        inner = self.within_main_part(path)
        steps = [json_step(step) for step in inner[1:]]
        if path[0][1] != "root" or None in steps or (self.main_part and inner is path):
            named = takewhile(lambda step: step[0] != "attr" or step[1].removesuffix("()").isidentifier(), path)
            return show(("index", ANY) if step[1] is ANY else step for step in named)
        return "$" + "".join(filter(None, steps))

    def to_loosen(self, paths: Sequence[Path]) -> list[str]:
        """The paths for a tolerance or an order, which hold for every item of a list."""
        return self._named(map(self.general, paths))

    def to_ignore(self, paths: Sequence[Path]) -> list[str]:
        """The paths to ignore. An item of a list is named by its index, unless many are."""
        exact = self._named(self.general(path, "kept") for path in paths)
        return exact if len(exact) <= MOST_PATHS else self.to_loosen(paths)

    def _named(self, paths: Iterable[Path]) -> list[str]:
        """Few paths for these general ones. A name at several depths becomes `$..name`, if it is nowhere else."""
        left = list(dict.fromkeys(paths))
        texts = []
        for last in dict.fromkeys(path[-1] for path in left if path[0][1] == "root" and type(path[-1][1]) is str):
            alike = [path for path in left if path[0][1] == "root" and path[-1] == last]
            if len(alike) > 1 and all(self.general(path) in alike for path in self._places_of(last)):
                texts.append(f"$.{step}" if (step := json_step(last) or "").startswith(".") else f"$..{step}")
                left = [path for path in left if path not in alike]
        return list(dict.fromkeys([*texts, *map(self.spelled, left)]))

    def _places_of(self, last: Step) -> Iterator[Path]:
        waiting: list[tuple[Path, Frozen]] = [((("start", "root"),), self.values.get("root"))]
        while waiting:
            path, value = waiting.pop()
            for step, item, _ in members(value, STRICT.at()):
                if step and step[1] == last[1]:
                    yield (*path, step)
                waiting.append(((*path, step) if step else path, item))


def content_of(value: Frozen) -> Frozen:
    """What a node holds, or any other value as it is."""
    while type(value) is Node:
        value = value.content
    return value


def enclosing_lists(paths: Sequence[Path]) -> list[Path]:
    """The lists in which the first of these paths and another one lie in different items, innermost first."""
    first = paths[0]
    return [
        first[:end]
        for end in reversed(range(1, len(first)))
        if first[end][0] == "index"
        and type(first[end][1]) is int
        and any(path[:end] == first[:end] and path[end : end + 1] not in ((), (first[end],)) for path in paths)
    ]
