"""Shrinks a text by editing its tree, so that every candidate is a text of the grammar."""

from collections.abc import Callable, Iterator

from oracle.features.grammar.growing import with_parts_of
from oracle.features.grammar.rules import START, Grammar, Tree, replaced, walk

_MOST_ALTERNATIVES = 24
_LONGEST_ESCAPE = 12
_MOST_SIMPLIFIED = 12
_PLAINEST = "0a1"


class TreeShrinker:
    """Keeps the simplest tree whose text `keeps` accepts. Shorter is simpler, and then an earlier alternative."""

    def __init__(self, grammar: Grammar, tree: Tree, gap: str, keeps: Callable[[str], bool]) -> None:
        self.tree, self.gap = tree, gap
        self._grammar, self._keeps = grammar, keeps
        self._text, self._rank = self._ranked(tree, gap)
        self._refused: set[str] = set()

    def shrink(self) -> None:
        """Cheap edits that take away much come first, since each try runs both sides."""
        self._try(self.tree, "")
        while (
            any(self._pass(edits) for edits in (self._parts_alone, self._alternatives))
            or self._tokens()
            or self._twins()
        ):
            pass
        self._try(self.tree, "")

    def _ranked(self, tree: Tree, gap: str) -> tuple[str, tuple[object, ...]]:
        text, choices, _ = self._grammar.spell(tree, gap)
        return text, (len(text), len(choices), [each for each in choices if isinstance(each, int)])

    def _try(self, tree: Tree, gap: str, *, simpler_token: bool = False) -> bool:
        text, rank = self._ranked(tree, gap)
        if text in self._refused or not (rank < self._rank or (simpler_token and rank == self._rank)):
            return False
        if text != self._text and not self._keeps(text):
            self._refused.add(text)
            return False
        self.tree, self.gap, self._text, self._rank = tree, gap, text, rank
        return True

    def _pass(self, edits: Callable[[Tree], Iterator[Tree]]) -> bool:
        """Try the edits on each subtree, from the top down. Returns whether any was kept."""
        before, place, nodes = self.tree, 0, list(walk(self.tree))
        while place < len(nodes):
            path, node = nodes[place]
            if any(self._try(replaced(self.tree, path, new), self.gap) for new in edits(node)):
                nodes = list(walk(self.tree))
            else:
                place += 1
        return self.tree is not before

    def _parts_alone(self, node: Tree) -> Iterator[Tree]:
        """The symbol's smallest tree, and then each of its nearest parts with as little as possible around it."""
        grammar = self._grammar
        if node == grammar.smallest[node.symbol]:
            return
        yield grammar.smallest[node.symbol]
        length, level = len(grammar.spell(node, "")[0]), list(node.children)
        while level:
            deeper: list[Tree] = []
            for part in level:
                if part == grammar.smallest[part.symbol] or not (alone := grammar.around(part, node.symbol)):
                    continue
                yield alone
                # What lies inside a part that has been tried alone is tried once the rest is small.
                if part.symbol != node.symbol or len(grammar.spell(alone, "")[0]) >= length or length < 80:
                    deeper += part.children
            level = deeper

    def _alternatives(self, node: Tree) -> Iterator[Tree]:
        """Other alternatives, with the parts that they have in common with this one."""
        grammar, inner = self._grammar, node
        while len(inner.children) == 1 and inner.children[0].children:
            inner = inner.children[0]
        parts, own = inner.children, self._ranked(node, "")[1]
        symbols = [part.symbol for part in parts]
        # Where two parts have one symbol, either may be the one to keep.
        spares = [
            parts,
            *(parts[:at] + parts[at + 1 :] for at, each in enumerate(symbols) if each in symbols[at + 1 :]),
        ]
        filled = [
            grammar.around(with_parts_of(spare, bare), node.symbol)
            for bare in self._bare(node.symbol)
            for spare in spares
        ]
        ranked = [(rank, tree) for tree in dict.fromkeys(filled) if tree and (rank := self._ranked(tree, "")[1]) < own]
        ranked.sort(key=lambda pair: pair[0])
        # The longest drop one optional part, and the shortest are the plainest.
        half = _MOST_ALTERNATIVES // 2
        yield from (tree for _, tree in ranked[:half] + ranked[half:][-half:])

    def _bare(self, symbol: str) -> Iterator[Tree]:
        """The smallest tree of each alternative. One that only names another rule stands for that rule's."""
        grammar, symbols = self._grammar, [symbol]
        for each in symbols:
            for _, number, parts, _ in grammar.rules.get(each, ()):
                if len(parts) != 1 or parts[0] not in grammar.rules:
                    yield Tree(each, number, tuple(grammar.smallest[part] for part in parts))
                elif parts[0] not in symbols:
                    symbols.append(parts[0])

    def _twins(self) -> bool:
        """Move a part to another use of its template, as a query moves to another table. Returns whether one did."""
        grammar = self._grammar
        moved = {
            whole: self._ranked(whole, self.gap)[1]
            for _, node in walk(self.tree)
            for twin in grammar.twins(node.symbol)
            if (whole := grammar.around(self._as(node, twin), START))
        }
        # The larger the part, the likelier it holds the bug.
        simpler = sorted((tree for tree in moved if moved[tree] < self._rank), key=moved.__getitem__)
        return any(self._try(tree, self.gap) for tree in simpler[-_MOST_ALTERNATIVES:])

    def _as(self, node: Tree, symbol: str) -> Tree:
        """The tree of `symbol` that makes the same choices as `node`, as far as it has them."""
        rule = self._grammar.rules.get(symbol, ())
        if node.symbol == symbol:
            return node
        if (
            not isinstance(node.choice, int)
            or node.choice >= len(rule)
            or len(rule[node.choice].parts) != len(node.children)
        ):
            return self._grammar.smallest[symbol]
        return Tree(symbol, node.choice, tuple(map(self._as, node.children, rule[node.choice].parts)))

    def _tokens(self) -> bool:
        """Shrink the text of each token, together with its repeats and then alone. Returns whether any changed."""
        before = self._text
        for together in (True, False):
            for path, _ in [(path, node) for path, node in walk(self.tree) if isinstance(node.choice, str)]:
                nodes = dict(walk(self.tree))
                paths = [at for at, node in nodes.items() if node == nodes[path]]
                if nodes[path] != self._grammar.smallest[nodes[path].symbol] and (len(paths) > 1 or not together):
                    self._token(nodes[path], paths if together else [path])
        return self._text != before

    def _token(self, node: Tree, paths: list[tuple[int, ...]]) -> None:
        terminal = self._grammar.terminals[node.symbol]

        def kept(text: str) -> bool:
            tree = self.tree
            for path in paths:
                tree = replaced(tree, path, Tree(node.symbol, text))
            return terminal.matches(text) and self._try(tree, self.gap, simpler_token=True)

        if not kept(terminal.simplest or ""):
            _simplify(_shortened(str(node.choice), terminal.matches, kept), kept)


def _shortened(text: str, matches: Callable[[str], bool], kept: Callable[[str], bool]) -> str:
    """Take out halves, then quarters, and so on. A cut grows until what is left is a token, as for a whole escape."""
    size = len(text)
    while size > 1:
        size, start = min(size + 1, len(text) + 1) // 2, 0
        while start < len(text):
            cuts = (text[:start] + text[start + size + more :] for more in range(_LONGEST_ESCAPE))
            shorter = next(filter(matches, cuts), None)
            if shorter is not None and kept(shorter):
                text = shorter
            else:
                start += size if shorter is not None else 1
    return text


def _simplify(text: str, kept: Callable[[str], bool]) -> None:
    """Put an earlier one of the plainest characters in place of each character."""
    for at in range(min(len(text), _MOST_SIMPLIFIED)):
        plainer = _PLAINEST.partition(text[at])[0]
        text = next(filter(kept, (text[:at] + each + text[at + 1 :] for each in plainer)), text)
