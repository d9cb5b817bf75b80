"""Two images that differ, and their difference, as pictures for the report."""

import base64
import io
from typing import TYPE_CHECKING

from oracle.values.node import Node

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_LARGEST = (800, 800)


def pictures(subject: Node, reference: Node) -> dict[str, str]:
    """Base64 PNGs named subject, reference and difference. Empty where Pillow is missing."""
    try:
        from PIL import Image, ImageChops
    except ImportError:  # the sides may have Pillow in an environment of their own
        return {}
    shown = {}
    for role, node in (("subject", subject), ("reference", reference)):
        mode, width, height = node.attrs["frames"][0]
        shown[role] = Image.frombytes(mode, (width, height), node.content).convert("RGBA")
    box = (0, 0, max(image.width for image in shown.values()), max(image.height for image in shown.values()))
    bands = ImageChops.difference(*(image.crop(box) for image in shown.values())).split()
    changed = bands[0]
    for band in bands[1:]:
        changed = ImageChops.lighter(changed, band)
    faded = Image.blend(shown["reference"].crop(box).convert("RGB"), Image.new("RGB", changed.size, "white"), 0.75)
    faded.paste((220, 0, 60), mask=changed.point(lambda level: 255 if level else 0))
    return {role: _png(image) for role, image in {**shown, "difference": faded}.items() if min(image.size)}


def _png(image: "Picture") -> str:
    image.thumbnail(_LARGEST)
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()
