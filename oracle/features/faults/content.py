"""Faults of any bytes or text."""

from operator import add, getitem

from oracle.features.faults.good import Content, Good, Variants
from oracle.worker.faults.archive import Inapplicable

_FLIPS = 8
_JUNK = 16


def _something(good: Good) -> Content:
    if not good.content:
        raise Inapplicable("the input is empty")
    return good.content


def truncate(good: Good) -> Variants:
    """The first 10%, 20% and so on of the content."""
    content = _something(good)
    # A short input gives each of its cuts once.
    cuts = {len(content) * percent // 100: percent for percent in range(90, 0, -10)}
    for length, percent in sorted(cuts.items()):
        yield f"-{percent}%", good.holding(getitem, content, slice(length))


def flip(good: Good) -> Variants:
    """The content with one bit flipped, in several places."""
    content = _something(good)
    # Changing only a character's low bits never makes it a surrogate, or no character at all.
    width = 7 if isinstance(content, str) else 8
    bits = good.random("flip").sample(range(len(content) * width), min(_FLIPS, len(content) * width))
    for bit in sorted(bits):
        position, shift = divmod(bit, width)
        yield f"-{position}.{shift}", good.holding(_flipped, content, position, 1 << shift)


def _flipped(content: Content, position: int, mask: int) -> Content:
    if isinstance(content, str):
        return content[:position] + chr(ord(content[position]) ^ mask) + content[position + 1 :]
    return content[:position] + bytes([content[position] ^ mask]) + content[position + 1 :]


def empty(good: Good) -> Variants:
    """No content at all."""
    yield "", good.holding(getitem, _something(good), slice(0))


def junk(good: Good) -> Variants:
    """The content with random bytes, zeros or text after it."""
    content = good.content
    tails = {"random": good.random("junk").randbytes(_JUNK), "zeros": bytes(_JUNK), "text": b"\njunk\n"}
    for name, tail in tails.items():
        yield f"-{name}", good.holding(add, content, tail.decode("latin-1") if isinstance(content, str) else tail)
