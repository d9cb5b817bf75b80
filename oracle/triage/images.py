"""Two images that differ: which pixels do and by how much, and pictures of that for the report."""

import base64
import io
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from oracle.core.findings import ChangedPixels
from oracle.values.node import Node

Pixels = NDArray[np.float64]
"""By row, column and channel."""

_LARGEST = 800
_ZOOMED = 240
"""The longer edge of a close-up, in the picture's pixels."""
_CLOSE_UP = (16, 60)
"""The least and the most pixels of the image that a close-up spans."""
_MARK = (220, 0, 60)


class Shown(NamedTuple):
    pixels: ChangedPixels | None
    """None where the images differ only in their modes or in their number of frames."""
    pictures: dict[str, str]
    """Base64 PNGs named subject, reference and difference, and a close-up of each."""


def shown_images(subject: Node, reference: Node) -> Shown:
    """The first frame that differs. A pixel that only one image has counts as changed."""
    pairs = list(zip(_frames(subject), _frames(reference), strict=False))
    number = next((number for number, pair in enumerate(pairs) if not _same(*pair)), 0)
    frames = pairs[number]
    if not all(min(frame.size) for frame in frames):
        return Shown(None, {})
    ours, theirs = _comparable(*frames)
    changed, gaps = _changes(ours, theirs)
    views = dict(zip(("subject", "reference"), _viewable(*frames), strict=True))
    pictures = dict(views)
    if not changed.any():
        return Shown(None, {name: _png(picture) for name, picture in pictures.items()})
    rows, columns = (np.flatnonzero(changed.any(axis=axis)) for axis in (1, 0))
    y, x = map(int, np.unravel_index(np.where(changed, gaps, -1).argmax(), changed.shape))
    pixels = ChangedPixels(
        count=int(changed.sum()),
        total=changed.size,
        box=(int(columns[0]), int(rows[0]), int(columns[-1]), int(rows[-1])),
        largest=float(gaps[y, x]) or None,
        at=(x, y),
        frame=number if len(pairs) > 1 else None,
    )
    views["difference"] = _marked(views["reference"], changed)
    pictures["difference"] = _framed(views["difference"], pixels.box)
    if max(changed.shape) > _CLOSE_UP[0]:
        pictures |= {f"{name}-close-up": _close_up(view, pixels, changed.shape) for name, view in views.items()}
    return Shown(pixels, {name: _png(picture) for name, picture in pictures.items()})


def _frames(image: Node) -> Iterator[Image.Image]:
    rest = memoryview(image.content)
    for mode, width, height in image.attrs["frames"]:
        size = len(Image.new(mode, (width, 1)).tobytes()) * height
        yield Image.frombytes(mode, (width, height), bytes(rest[:size]))
        rest = rest[size:]


def _same(a: Image.Image, b: Image.Image) -> bool:
    return (a.mode, a.size, a.tobytes()) == (b.mode, b.size, b.tobytes())


def _is_deep(frame: Image.Image) -> bool:
    """Whether it has more than eight bits a channel, which Pillow's conversions would clip."""
    return frame.mode.startswith(("I", "F"))


def _comparable(*frames: Image.Image) -> list[Pixels]:
    if len({frame.mode for frame in frames}) > 1:
        deep = any(map(_is_deep, frames))
        frames = tuple(frame if _is_deep(frame) else frame.convert("L" if deep else "RGBA") for frame in frames)
    return [np.atleast_3d(np.asarray(frame)) for frame in frames]


def _changes(ours: Pixels, theirs: Pixels) -> tuple[NDArray[np.bool_], Pixels]:
    """For each pixel of either image: whether it differs, and its largest finite gap in any channel."""
    sizes = ours.shape[:2], theirs.shape[:2]
    changed = np.zeros(tuple(map(max, *sizes)), bool)
    gaps = np.zeros(changed.shape)
    for height, width in sizes:
        changed[:height, :width] = True
    shared = tuple(slice(size) for size in map(min, *sizes))
    changed[shared] = False
    for channel in range(ours.shape[2]):
        a, b = (side[shared][..., channel].astype(float) for side in (ours, theirs))
        with np.errstate(invalid="ignore"):
            changed[shared] |= ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))
            gaps[shared] = np.maximum(gaps[shared], np.nan_to_num(abs(a - b), posinf=0))
    return changed, gaps


def _viewable(*frames: Image.Image) -> Iterator[Image.Image]:
    """In RGBA. Deep images are stretched alike, from the darkest value in either to the lightest."""
    deep = [np.asarray(frame, float) if _is_deep(frame) else None for frame in frames]
    finite = np.concatenate([[], *(levels[np.isfinite(levels)] for levels in deep if levels is not None)])
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    for frame, levels in zip_longest(frames, deep):
        if levels is not None:
            stretched = (np.nan_to_num(levels, nan=low).clip(low, high) - low) * 255 / (high - low or 1)
            frame = Image.fromarray(stretched.round().astype(np.uint8))
        yield frame.convert("RGBA")


def _marked(view: Image.Image, changed: NDArray[np.bool_]) -> Image.Image:
    """The faded image with the changed pixels in red."""
    height, width = changed.shape
    whole = view.crop((0, 0, width, height)).convert("RGB")
    faded = Image.blend(whole, Image.new("RGB", whole.size, "white"), 0.75)
    faded.paste(_MARK, mask=Image.fromarray(changed))
    return faded


def _framed(marked: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    """With a frame around the changed pixels, where the image is so large that a few would not be seen."""
    framed, (left, top, right, bottom) = marked.copy(), box
    if width := max(marked.size) // 200:
        gap = 5 * width
        ImageDraw.Draw(framed).rectangle((left - gap, top - gap, right + gap, bottom + gap), outline=_MARK, width=width)
    return framed


def _close_up(view: Image.Image, pixels: ChangedPixels, shape: tuple[int, ...]) -> Image.Image:
    """Around all changed pixels where they lie close together, and otherwise around the one that differs most."""
    left, top, right, bottom = pixels.box
    span = max(right - left, bottom - top, _CLOSE_UP[0] - 8) + 8
    centre = ((left + right + 1) // 2, (top + bottom + 1) // 2) if span <= _CLOSE_UP[1] else pixels.at
    span = min(span, _CLOSE_UP[1])
    width, height = (min(span, size) for size in shape[::-1])
    x, y = (
        max(0, min(at - size // 2, end - size))
        for at, size, end in zip(centre, (width, height), shape[::-1], strict=True)
    )
    scale = _ZOOMED // span
    return view.crop((x, y, x + width, y + height)).resize((width * scale, height * scale), Image.Resampling.NEAREST)


def _png(image: Image.Image) -> str:
    buffer, small = io.BytesIO(), image.copy()
    small.thumbnail((_LARGEST, _LARGEST))
    small.save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()
