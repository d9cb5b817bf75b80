"""Puts a label in the place of each id that a side made, so that two sides' ids compare by where they came from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote

from oracle.worker.cache import Cache
from oracle.worker.sequences.naming import LONG, is_url, last_word, names_an_id, owner_of, resource_of

OPEN, CLOSE = "\N{MATHEMATICAL LEFT ANGLE BRACKET}", "\N{MATHEMATICAL RIGHT ANGLE BRACKET}"

Kind = tuple[str, str]
"""What a short id names, and the word for it, such as ("item", "id"). In a URL's path there is no word."""

_TOKEN = re.compile(rf"(?<![\w-])(?=[\w-]*\d)[\w-]{{{LONG},}}")
_SEGMENT = re.compile(rf"(?<=/)[^/?#>]{{1,{LONG - 1}}}(?=[/?#>]|$)")
_MOST_LOOKED_UP = 2_000


class EarlierIds:
    """The ids that a server made in earlier sequences, and may still list. Long ones are kept for later runs too."""

    def __init__(self, server: str | None) -> None:
        self.short: dict[tuple[Kind, str], str] = {}
        self.long: dict[str, str | None] = {}
        """None for a text that is known not to be one."""
        self._store = Cache("ids", server) if server else None

    def forget(self) -> None:
        """The server has been reset, and will use its short ids again."""
        self.short.clear()

    def add(self, long: Mapping[str, str], short: Mapping[tuple[Kind, str], str]) -> None:
        self.long.update(long)
        self.short.update(short)
        if self._store and long:
            self._store.put(long)

    def look_up(self, texts: Iterable[str]) -> None:
        """Find out which of the ids in these texts an earlier run has kept."""
        if self._store:
            new = {token for text in texts for token in (text, *_TOKEN.findall(text)) if token not in self.long}
            asked = sorted(token for token in new if len(token) >= LONG and " " not in token)[:_MOST_LOOKED_UP]
            self.long.update(dict.fromkeys(asked) | self._store.get(asked))


class Labels:
    """The ids of one sequence on one side. A long one is replaced anywhere, and a short one where its kind is named."""

    def __init__(self, earlier: EarlierIds) -> None:
        self._earlier = earlier
        self._long: dict[str, str] = {}
        self._short: dict[tuple[Kind, str], str] = {}
        self._words: set[str] = set()
        self._made: set[str] = set()

    def of(self, text: str, kind: Kind, *, earlier: bool = True) -> str | None:
        """The label of an id, if it has one."""
        if len(text) >= LONG:
            return self._long.get(text) or (self._earlier.long.get(text) if earlier else None)
        return self._short.get((kind, text)) or (self._earlier.short.get((kind, text)) if earlier else None)

    def add(self, text: str, label: str, kinds: Iterable[Kind], *, made: bool) -> None:
        """`made` is True for the id of something new, which later sequences may meet."""
        if len(text) >= LONG:
            self._long |= dict.fromkeys((text, quote(text, safe="")), label)
        else:
            for owner, word in kinds:
                self._short |= dict.fromkeys([((owner, word), text), ((owner, ""), text)], label)
                self._words.add(word)
        if made:
            self._made.add(label)

    def hand_on(self, case: str | None) -> None:
        """Tell later sequences of the ids that this one made."""
        renamed = {label: f"{label} of case {case}" for label in self._made}
        self._earlier.add(
            {text: renamed[label] for text, label in self._long.items() if label in renamed},
            {key: renamed[label] for key, label in self._short.items() if label in renamed},
        )

    def applied(self, value: object, path: str, at_hand: Mapping[str, str], *, in_prose: bool = False) -> object:
        """A copy of a response's part with labels for ids. `path` is the request's.

        `at_hand` holds the short ids that the request carried or the response made. With `in_prose` they are
        replaced in any text, since an error's message may quote them.
        """
        resource = resource_of(path)

        def walk(item: object, field: tuple[str, ...]) -> object:
            if isinstance(item, dict):
                return {self.in_text(key): walk(each, (*field, key)) for key, each in item.items()}
            if isinstance(item, list):
                return [walk(each, field) for each in item]
            if type(item) is not str and type(item) is not int:
                return item
            if label := self._of_field(str(item), field, resource, at_hand):
                return f"{OPEN}{label}{', a number' * (type(item) is int)}{CLOSE}"
            if not isinstance(item, str):
                return item
            return self.in_text(item, at_hand, url=is_url(item), in_prose=in_prose)

        return walk(value, ())

    def _of_field(self, text: str, field: Sequence[str], resource: str, at_hand: Mapping[str, str]) -> str | None:
        if len(text) >= LONG:
            return self.of(text, ("", ""))
        if not (self._short or self._earlier.short):
            return None
        word, owner = last_word(field), owner_of(field, resource)
        if not names_an_id(field) and word not in self._words:
            return None
        # An action such as POST /items/7/restore answers with the item, whatever its path ends in.
        return self.of(text, (owner, word)) or (at_hand.get(text) if tuple(field) == ("id",) else None)

    def in_text(
        self, text: str, at_hand: Mapping[str, str] | None = None, *, url: bool = False, in_prose: bool = False
    ) -> str:
        """A text with labels for the ids inside it."""
        text = text.replace(OPEN, OPEN * 2)  # so that no text of the server's can pass for a label
        short = at_hand or {}
        if url:
            text = _SEGMENT.sub(lambda found: self._of_segment(found, short), text)
        elif in_prose and short:
            alone = rf"(?<![\w.{OPEN}-])(?:{'|'.join(map(re.escape, short))})(?![\w-]|\.\w)"
            text = re.sub(alone, lambda found: f"{OPEN}{short[found[0]]}{CLOSE}", text)
        if len(text) < LONG:
            return text
        for found in sorted((each for each in self._long if each in text), key=len, reverse=True):
            text = text.replace(found, f"{OPEN}{self._long[found]}{CLOSE}")
        return _TOKEN.sub(lambda found: _or_as_it_is(self._earlier.long.get(found[0]), found[0]), text)

    def _of_segment(self, found: re.Match[str], at_hand: Mapping[str, str]) -> str:
        label = self.of(found[0], (resource_of(found.string[: found.start()]), ""))
        return _or_as_it_is(label or (at_hand.get(found[0]) if found.end() == len(found.string) else None), found[0])


def _or_as_it_is(label: str | None, text: str) -> str:
    return f"{OPEN}{label}{CLOSE}" if label else text
