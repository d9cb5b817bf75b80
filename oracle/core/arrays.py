"""Compares the elements of two arrays, and the pixels of two images."""

from typing import TYPE_CHECKING

from oracle.core.differences import VALUE, Trail
from oracle.core.places import Place
from oracle.values.node import Node, element, elements

if TYPE_CHECKING:
    from oracle.core.walk import Walk

_LONG_ARRAY_BYTES = 256


def numeric(*arrays: Node) -> bool:
    return all(array.attrs["dtype"].lower().startswith(("bool", "int", "uint", "float")) for array in arrays)


def compare_arrays(walk: "Walk", a: Node, b: Node, trail: Trail, place: Place, *, comparable: bool) -> None:
    """`comparable` is False where their dtypes differ, and `--loose-types` does not excuse that."""
    same_layout = (a.attrs["dtype"], a.attrs["shape"]) == (b.attrs["dtype"], b.attrs["shape"])
    if same_layout and type(a.content) is bytes and a.content == b.content and not place.checks_keys:
        return
    # Two dtypes differ in every element, which adds nothing, unless a rule could excuse the dtype itself.
    if comparable or not place.plain or place.attribute(a, "dtype").ignore:
        walk.single_precision = bool({a.attrs["dtype"], b.attrs["dtype"]} & {"float32", "float16", "complex64"})
        raw = same_layout and type(a.content) is type(b.content) is bytes and len(a.content) >= _LONG_ARRAY_BYTES
        if not (raw and _compared_as_bytes(walk, a, b, trail, place)):
            walk.values(elements(a), elements(b), trail, place)
        walk.single_precision = False


def _compared_as_bytes(walk: "Walk", a: Node, b: Node, trail: Trail, place: Place) -> bool:
    """Compare them without a Python number for each element, unless the rules or their order need a closer look."""
    from oracle.core.columns import sift_arrays

    for _ in a.attrs["shape"]:
        if not place.plain or place.item.ignore:
            return False
        place = place.item
    if place.ruled and a.attrs["dtype"].startswith("complex"):  # a rule may name the real or the imaginary part
        return False
    sifted = sift_arrays(a, b, place, single=walk.single_precision)
    if sifted is None or (sifted.shuffled and sifted.places):
        return False
    for position in walk.accept(sifted):
        (indexes, x), (_, y), inner = element(a, position), element(b, position), trail
        for index in indexes:
            inner = inner, ("index", index)
        walk.values(x, y, inner, place)
    return True


def compare_images(walk: "Walk", a: Node, b: Node, trail: Trail, place: Place) -> None:
    if a.attrs["frames"] != b.attrs["frames"]:
        walk.report(trail, VALUE, a, b)
    elif a.content != b.content:
        limit = place.pixel_tol
        eight_bit = not any(mode.startswith(("I", "F")) for mode, _, _ in a.attrs["frames"])
        if limit and eight_bit and max(map(abs, map(int.__sub__, a.content, b.content))) <= limit:
            walk.used.add(f"--pixel-tol {limit:g}")
        else:
            walk.report(trail, VALUE, a, b)
