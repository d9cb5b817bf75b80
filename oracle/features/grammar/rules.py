"""A grammar as plain productions, with what generating and shrinking must know about them."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oracle.features.grammar.terminals import Terminal

START = "start"
_WORDS_TOUCH = re.compile(r"""\w[\w'"]|['"]\w""")
_LOOKAHEAD = 64


class Production(NamedTuple):
    """One alternative of a rule."""

    symbol: str
    number: int
    """Its place among the rule's alternatives."""
    parts: tuple[str, ...]
    marks: int
    """A bit for each of `Grammar.names` that it uses."""


class Tree(NamedTuple):
    """How a symbol became text."""

    symbol: str
    choice: int | str
    """The number of a rule's alternative, or a terminal's text."""
    children: tuple["Tree", ...] = ()


Path = tuple[int, ...]
Route = dict[str, tuple[Production, int]]
"""For each symbol, the alternative and the part of it by which the shortest text reaches some other symbol."""


class Grammar:
    """Only alternatives that can end in text are kept, so `START` is in `smallest` only if the grammar has a text."""

    def __init__(
        self,
        alternatives: Sequence[tuple[str, tuple[str, ...], Sequence[str]]],
        terminals: Mapping[str, Terminal],
        ignored: Sequence[str],
        names: Sequence[str],
    ) -> None:
        """An alternative is a symbol, its parts, and the `names` of the user's rules that it stands for."""
        self.names = list(names)
        self.terminals = {name: each for name, each in terminals.items() if each.simplest is not None}
        self.ignored = [self.terminals[name] for name in ignored if name in self.terminals]
        self._heights = _heights(alternatives, self.terminals)
        self.rules: dict[str, list[Production]] = {}
        self._users: dict[str, list[tuple[Production, int]]] = defaultdict(list)
        bits = {name: 1 << place for place, name in enumerate(names)}
        for symbol, parts, used in alternatives:
            if all(part in self._heights for part in parts):
                rule = self.rules.setdefault(symbol, [])
                rule.append(Production(symbol, len(rule), parts, sum(bits.get(name, 0) for name in set(used))))
                for place, part in enumerate(parts):
                    self._users[part].append((rule[-1], place))
        self.smallest: dict[str, Tree] = {}
        self.lengths: dict[str, int] = {}
        """The length of each symbol's shortest text."""
        self._find_smallest()
        self.finite = self._finite()
        """The symbols whose trees cannot grow without end."""
        self._routes: dict[str, Route] = {}
        self._separators = [text for text in " \n\t" if any(each.matches(text) for each in self.ignored)]
        self._separators += [each.simplest for each in self.ignored if each.simplest]
        self._patterns = [each.regex.match for each in self.terminals.values() if each.literal is None]
        self._literals = tuple(each.literal for each in self.terminals.values() if each.literal)
        self._beginnings = {text[:end] for text in self._literals for end in range(1, len(text))}

    def closes(self, production: Production) -> bool:
        """Whether it brings a tree nearer its end. A tree made only of such alternatives always ends."""
        height = self._heights[production.symbol]
        return all(part in self.finite or self._heights[part] < height for part in production.parts)

    def length(self, production: Production) -> int:
        """The length of its shortest text."""
        return sum(self.lengths[part] for part in production.parts)

    def route(self, target: str) -> Route:
        """How each symbol that can hold `target` gets there with the least other text."""
        if target not in self._routes:
            route: Route = {}
            queue: list[tuple[int, int, Production, int]] = []
            symbol, cost, steps = target, 0, 0
            while True:
                for user, place in self._users.get(symbol, ()):
                    heapq.heappush(queue, (cost + self.length(user) - self.lengths[symbol], steps + 1, user, place))
                while queue and (queue[0][2].symbol in route or queue[0][2].symbol == target):
                    heapq.heappop(queue)
                if not queue:
                    break
                cost, steps, user, place = heapq.heappop(queue)
                symbol = user.symbol
                route[symbol] = user, place
            self._routes[target] = route
        return self._routes[target]

    def around(self, inner: Tree, symbol: str) -> Tree | None:
        """The smallest tree of `symbol` that holds `inner`, if there is one."""
        if symbol == inner.symbol:
            return inner
        if not (step := self.route(inner.symbol).get(symbol)):
            return None
        production, place = step
        children = [self.smallest[part] for part in production.parts]
        children[place] = self.around(inner, production.parts[place]) or inner
        return Tree(symbol, production.number, tuple(children))

    def twins(self, symbol: str) -> list[str]:
        """The other rules that were made from the same template."""
        return (
            [other for other in self.rules if other != symbol and stem(other) == stem(symbol)] if "{" in symbol else []
        )

    def spell(self, tree: Tree, gap: str) -> tuple[str, list[int | str], int]:
        """A tree's text, choices and marks. `gap` is ignored text, which stands around every token."""
        tokens: list[str] = []
        choices: list[int | str] = []
        marks, pending = 0, [tree]
        while pending:
            symbol, choice, children = pending.pop()
            if isinstance(choice, str):
                tokens.append(choice)
                if self.terminals[symbol].literal is None:
                    choices.append(choice)
                continue
            rule = self.rules[symbol]
            marks |= rule[choice].marks
            if len(rule) > 1:
                choices.append(choice)
            pending += children[::-1]
        if gap:
            tokens = [gap, *(text for token in tokens for text in (token, gap))]
        return self._joined(tokens) if self.ignored else "".join(tokens), choices, marks

    def _joined(self, tokens: Sequence[str]) -> str:
        """The tokens, with ignored text between any two that a lexer would read as one."""
        pieces, rest = [], ""
        for token in reversed(tokens):
            if token and rest and self._runs_into(token, rest):
                token += next((each for each in self._separators if not self._runs_into(token, each + rest)), "")
            pieces.append(token)
            rest = (token + rest)[:_LOOKAHEAD]
        return "".join(reversed(pieces))

    def _runs_into(self, token: str, rest: str) -> bool:
        text, end = token + rest, len(token)
        if _WORDS_TOUCH.match(text, end - 1):
            return True
        if token in self._beginnings and any(len(each) > end and text.startswith(each) for each in self._literals):
            return True
        return any(found.end() > end for match in self._patterns if (found := match(text)))

    def _find_smallest(self) -> None:
        """As in Dijkstra's algorithm, a symbol is settled by its shortest alternative of settled parts."""
        queue = [(len(each.simplest or ""), -1, name) for name, each in self.terminals.items()]
        queue += [(0, each.number, each.symbol) for rule in self.rules.values() for each in rule if not each.parts]
        heapq.heapify(queue)
        while queue:
            length, number, symbol = heapq.heappop(queue)
            if symbol in self.smallest:
                continue
            self.lengths[symbol] = length
            if number < 0:
                self.smallest[symbol] = Tree(symbol, self.terminals[symbol].simplest or "")
            else:
                parts = self.rules[symbol][number].parts
                self.smallest[symbol] = Tree(symbol, number, tuple(self.smallest[part] for part in parts))
            for user, _ in self._users.get(symbol, ()):
                if user.symbol not in self.smallest and all(part in self.smallest for part in user.parts):
                    heapq.heappush(queue, (self.length(user), user.number, user.symbol))

    def _finite(self) -> set[str]:
        finite = set(self.terminals)
        while more := [
            symbol
            for symbol, rule in self.rules.items()
            if symbol not in finite and all(finite.issuperset(each.parts) for each in rule)
        ]:
            finite.update(more)
        return finite


def _heights(
    alternatives: Sequence[tuple[str, tuple[str, ...], Sequence[str]]], terminals: Mapping[str, Terminal]
) -> dict[str, int]:
    """The height of the lowest tree of each symbol that has one."""
    heights, level = dict.fromkeys(terminals, 0), 0
    while reached := [
        symbol for symbol, parts, _ in alternatives if symbol not in heights and all(part in heights for part in parts)
    ]:
        heights |= dict.fromkeys(reached, level := level + 1)
    return heights


def stem(symbol: str) -> str:
    """A rule's name without a template's arguments."""
    return symbol.partition("{")[0]


def walk(tree: Tree) -> Iterator[tuple[Path, Tree]]:
    """Every subtree with its path, in the order of the text, each before its own parts."""
    pending: list[tuple[Path, Tree]] = [((), tree)]
    while pending:
        path, node = pending.pop()
        yield path, node
        pending += [((*path, place), child) for place, child in enumerate(node.children)][::-1]


def replaced(tree: Tree, path: Path, new: Tree) -> Tree:
    """The tree with `new` at `path`."""
    holders = []
    for place in path:
        holders.append((tree, place))
        tree = tree.children[place]
    for (symbol, choice, children), place in reversed(holders):
        new = Tree(symbol, choice, (*children[:place], new, *children[place + 1 :]))
    return new
