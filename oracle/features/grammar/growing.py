"""Grows a grammar's trees: by chance, from a list of choices, or from another tree."""

from collections.abc import Iterator, Sequence
from random import Random

from oracle.features.grammar.rules import START, Grammar, Production, Tree, replaced, walk
from oracle.worker.drawing.language import Choice

_FUEL = (0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 10, 14, 20, 40)
"""How many times a tree may take an alternative that leads away from its end. Small inputs show one bug each."""
_KEEPS_GROWING = 0.85
_AIMED_SHARE = 0.25
_ECHO_SHARE = 0.2
_GAP_SHARE = 0.2
_MOST_CHOICES = 20_000


class Overgrown(Exception):
    """A tree has become too large to be of use."""


class Grower:
    """Grows the trees of one grammar."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        rules, finite = grammar.rules, grammar.finite
        self._closing = {symbol: list(filter(grammar.closes, rule)) for symbol, rule in rules.items()}
        self._growing = {
            symbol: [each for each in rule if not finite.issuperset(each.parts)] for symbol, rule in rules.items()
        }
        self._targets = [each for rule in rules.values() for each in rule]
        self._said: dict[str, list[str]] = {}
        self._room = 0

    def tree(self, random: Random) -> Tree:
        """A tree by chance. Some are aimed at one alternative, since chance alone would seldom reach the deep ones."""
        self._begin()
        aim = random.choice(self._targets) if random.random() < _AIMED_SHARE else None
        return self._grow(START, random.choice(_FUEL), random, aim)

    def gap(self, random: Random) -> str:
        """Ignored text to put around the tokens, or mostly none."""
        ignored = self._grammar.ignored
        return random.choice(ignored).draw(random) if ignored and random.random() < _GAP_SHARE else ""

    def replayed(self, choices: Iterator[Choice | None], random: Random) -> Tree:
        """The tree of these choices, which `Grammar.spell` gives. Chance stands in for one that does not fit."""
        self._begin()
        return self._replayed(START, choices, random)

    def varied(self, tree: Tree, donor: Tree, random: Random) -> Tree:
        """The tree with one part grown anew, taken from elsewhere, or put inside a new part."""
        self._begin()
        grammar, edit = self._grammar, random.randrange(5)
        places = [(path, node) for path, node in walk(tree) if not self._is_fixed(node.symbol)]
        path, old = random.choice(places or [((), tree)])
        for _, node in places:
            if isinstance(node.choice, str):
                self._said.setdefault(node.symbol, []).append(node.choice)
        if edit < 2:
            others = [node for _, node in walk(random.choice((donor, tree, old))) if node.symbol == old.symbol]
            if others and (other := random.choice(others)) != old:
                return replaced(tree, path, other)
        new = self._grow(old.symbol, random.choice(_FUEL[:8]) + (edit == 2), random)
        if edit == 2 and (holes := [at for at, node in walk(new) if at and node.symbol == old.symbol]):
            new = replaced(new, random.choice(holes), old)
        elif edit == 3 and old.symbol in grammar.rules:
            new = with_parts_of(old.children, new)
        return replaced(tree, path, new)

    def _is_fixed(self, symbol: str) -> bool:
        terminal = self._grammar.terminals.get(symbol)
        return terminal is not None and terminal.literal is not None

    def _begin(self) -> None:
        self._said, self._room = {}, _MOST_CHOICES

    def _grow(self, symbol: str, fuel: int, random: Random, aim: Production | None = None) -> Tree:
        grammar = self._grammar
        if symbol not in grammar.rules:
            return self._token(symbol, random)
        self._room -= 1
        if self._room < 0:
            raise Overgrown
        onward = -1
        if aim and aim.symbol == symbol:
            production = aim
        elif aim and (step := grammar.route(aim.symbol).get(symbol)):
            production, onward = step
        elif fuel <= 0:
            production = random.choice(self._closing[symbol])
        else:
            growing = random.random() < _KEEPS_GROWING and self._growing[symbol]
            production = random.choice(growing or grammar.rules[symbol])
            fuel -= production not in self._closing[symbol]
        parts = production.parts
        shares = [0] * len(parts)
        if fuel > 0 and (open_ended := [place for place, part in enumerate(parts) if part not in grammar.finite]):
            for place in random.choices(open_ended, k=fuel):
                shares[place] += 1
        children = [
            self._grow(part, shares[at], random, aim if at == onward else None) for at, part in enumerate(parts)
        ]
        return Tree(symbol, production.number, tuple(children))

    def _token(self, symbol: str, random: Random) -> Tree:
        terminal = self._grammar.terminals[symbol]
        if terminal.literal is not None:
            return self._grammar.smallest[symbol]
        # The same name or number twice, as in a repeated key or x - x, would hardly ever come about by chance.
        said = self._said.setdefault(symbol, [])
        said.append(random.choice(said) if said and random.random() < _ECHO_SHARE else terminal.draw(random))
        return Tree(symbol, said[-1])

    def _replayed(self, symbol: str, choices: Iterator[Choice | None], random: Random) -> Tree:
        grammar = self._grammar
        if self._is_fixed(symbol):
            return grammar.smallest[symbol]
        if symbol not in grammar.rules:
            text = next(choices, None)
            fits = isinstance(text, str) and grammar.terminals[symbol].matches(text)
            return Tree(symbol, str(text)) if fits else self._token(symbol, random)
        rule = grammar.rules[symbol]
        number = next(choices, None) if len(rule) > 1 else 0
        if type(number) is not int or not 0 <= number < len(rule):
            return self._grow(symbol, 0, random)
        return Tree(symbol, number, tuple([self._replayed(part, choices, random) for part in rule[number].parts]))


def with_parts_of(parts: Sequence[Tree], tree: Tree) -> Tree:
    """The tree, with each of its children exchanged for the next unused one of `parts` that has the same symbol."""
    unused, children = list(parts), []
    for child in tree.children:
        place = next((place for place, part in enumerate(unused) if part.symbol == child.symbol), None)
        children.append(child if place is None else unused.pop(place))
    return Tree(tree.symbol, tree.choice, tuple(children))
