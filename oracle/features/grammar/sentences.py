"""The cases that grammars give: one text, or a dict in which each grammar fills one key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from random import Random
from typing import NamedTuple

from oracle.features.grammar.growing import Grower, Overgrown
from oracle.features.grammar.rules import START, Grammar, Tree
from oracle.features.grammar.shrinking import TreeShrinker
from oracle.worker.drawing.language import Choice, Drawn, Language

WHOLE = ""
"""Stands for the key of a grammar whose text is the whole case."""
_PLAINER_RECORDS = 20


class _Sentence(NamedTuple):
    tree: Tree
    gap: str


class _Case(NamedTuple):
    record: int
    sentences: tuple[_Sentence, ...]

    def having(self, place: int, sentence: _Sentence) -> "_Case":
        return _Case(self.record, (*self.sentences[:place], sentence, *self.sentences[place + 1 :]))


class _Enough(Exception):
    """The shrinker has been told to stop."""


class Sentences(Language):
    """A case takes its other keys from one of `records`. Its marks are each grammar's, and then the record's."""

    shaping = (int,)
    reshaping = 0.8

    def __init__(self, grammars: Mapping[str, Grammar], records: Sequence[Mapping[str, object]] = ()) -> None:
        self._keys, self._grammars = list(grammars), list(grammars.values())
        self._growers = list(map(Grower, self._grammars))
        self._records = records or [{}]

    def favour(self, literals: Sequence[Choice]) -> None:
        texts = [str(each) for each in literals if not isinstance(each, bytes)]
        for grammar in self._grammars:
            for terminal in grammar.terminals.values():
                terminal.favour([*texts, *(f"{quote}{text}{quote}" for text in texts for quote in "'\"")])

    def draw(self, random: Random) -> Drawn | None:
        with suppress(Overgrown, RecursionError):
            sentences = tuple([_Sentence(grower.tree(random), grower.gap(random)) for grower in self._growers])
            return self._drawn(_Case(int(len(self._records) * random.random()), sentences))
        return None

    def replay(self, choices: Sequence[Choice | None], random: Random) -> Drawn | None:
        with suppress(Overgrown, RecursionError):
            return self._drawn(self._case(choices, random))
        return None

    def mutate(self, choices: Sequence[Choice], random: Random, donor: Sequence[Choice] = ()) -> Drawn | None:
        with suppress(Overgrown, RecursionError):
            case, place, roll = self._case(choices, random), random.randrange(len(self._keys)), random.random()
            (tree, gap), grower = case.sentences[place], self._growers[place]
            if roll < 0.15 and len(self._records) > 1:
                return self._drawn(_Case(random.randrange(len(self._records)), case.sentences))
            other = self._case(donor or choices, random).sentences[place].tree
            varied = _Sentence(grower.varied(tree, other, random), grower.gap(random) if roll > 0.9 else gap)
            return self._drawn(case.having(place, varied))
        return None

    def each(self) -> Iterator[Drawn | None]:
        """Only the simplest is listed. The rest are drawn, so that a small grammar is never wrongly called used up."""
        yield self._drawn(_Case(0, tuple(_Sentence(grammar.smallest[START], "") for grammar in self._grammars)))
        random = Random(0)
        while True:
            yield self.draw(random)

    def shrink(self, start: Drawn, keeps: Callable[[object], bool | None]) -> None:
        case = self._case(start.choices, Random(0))

        def kept(record: int, texts: Sequence[str]) -> bool:
            verdict = keeps(self._value(record, texts))
            if verdict is None:
                raise _Enough
            return verdict

        def kept_at(place: int, text: str) -> bool:
            return kept(case.record, [text if at == place else old for at, old in enumerate(self._texts(case))])

        with suppress(_Enough):
            before = None
            while before != case:
                before = case
                for place, grammar in enumerate(self._grammars):
                    shrinker = TreeShrinker(grammar, *case.sentences[place], partial(kept_at, place))
                    shrinker.shrink()
                    case = case.having(place, _Sentence(shrinker.tree, shrinker.gap))
                plainer = islice(range(case.record), _PLAINER_RECORDS)
                record = next((each for each in plainer if kept(each, self._texts(case))), case.record)
                case = _Case(record, case.sentences)

    def _case(self, choices: Sequence[Choice | None], random: Random) -> _Case:
        rest, sentences = iter(choices), []
        record = next(rest, None)
        for grammar, grower in zip(self._grammars, self._growers, strict=True):
            gap = next(rest, None) if grammar.ignored else ""
            fits = isinstance(gap, str) and any(each.matches(gap) for each in grammar.ignored)
            sentences.append(_Sentence(grower.replayed(rest, random), str(gap) if fits else ""))
        return _Case(record if type(record) is int and 0 <= record < len(self._records) else 0, tuple(sentences))

    def _texts(self, case: _Case) -> list[str]:
        return [grammar.spell(*each)[0] for grammar, each in zip(self._grammars, case.sentences, strict=True)]

    def _value(self, record: int, texts: Sequence[str]) -> object:
        if self._keys == [WHOLE]:
            return texts[0]
        return {**dict(zip(self._keys, texts, strict=True)), **self._records[record]}

    def _drawn(self, case: _Case) -> Drawn | None:
        choices: list[Choice] = [case.record]
        texts, marks, offset = [], 0, 0
        for grammar, (tree, gap) in zip(self._grammars, case.sentences, strict=True):
            text, own_choices, own_marks = grammar.spell(tree, gap)
            texts.append(text)
            choices += [gap, *own_choices] if grammar.ignored else own_choices
            marks |= own_marks << offset
            offset += len(grammar.names)
        return Drawn(self._value(case.record, texts), choices, marks | 1 << offset + case.record)
