"""Goldens and known findings of version 1 hold only what `Freezer` sees. This gives that form of any output.

Where `OutputFreezer` says more than `Freezer`, it notes on the node how to get back. `Node.version_1` is then either
the whole earlier value, or a pair: the names of the attributes that were added, and the attributes that were removed.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from oracle.values.node import Frozen, Node, headroom


class Revised(dict):  # type: ignore[type-arg]
    """A dict that is computed from a frozen value, as a digest is, with what it would have been in version 1."""

    __slots__ = ("earlier",)

    def __init__(self, now: dict[str, str], earlier: dict[str, str]) -> None:
        super().__init__(now)
        self.earlier = earlier


class Exact:
    """A database's value that its driver would round. It is frozen as its text, and version 1 holds `rounded`."""

    rounded: object = None


def amend(node: Node, added: Mapping[str, Frozen], removed: Iterable[str] = ()) -> Node:
    """Add and remove attributes of a node, in a way that `as_version_1` can undo."""
    gone = {name: node.attrs.pop(name) for name in removed}
    if (added or gone) and (node.version_1 is None or type(node.version_1) is tuple):
        names, earlier = node.version_1 or ((), {})
        node.version_1 = (*names, *added), earlier | gone
    node.attrs.update(added)
    return node


def as_version_1(frozen: Frozen) -> Frozen:
    with headroom():
        return _earlier(frozen)


def _earlier(frozen: Frozen) -> Frozen:
    if isinstance(frozen, (list, tuple, set, frozenset)):
        return type(frozen)([_earlier(item) for item in frozen])
    if type(frozen) is dict:
        return {_earlier(key): _earlier(item) for key, item in frozen.items()}
    if type(frozen) is not Node:
        return frozen
    if frozen.version_1 is not None and type(frozen.version_1) is not tuple:
        return _earlier(frozen.version_1)
    added, removed = frozen.version_1 or ((), {})
    kept = {name: item for name, item in frozen.attrs.items() if name not in added} | removed
    attrs = {name: _earlier(item) for name, item in kept.items()}
    return Node(frozen.kind, frozen.type, _earlier(frozen.content), attrs, frozen.home)
